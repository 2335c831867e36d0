# `make run` and `make test` do all set-up themselves.

PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
NODE_MODULES := web/node_modules/.package-lock.json
WEB_APP := src/covey/doors/http/static/index.html
# Folders are listed too, so that removing a file counts as a change.
WEB_SOURCES := $(shell find web/src web/public) web/index.html web/vite.config.ts
# Two more than the cores, as tests spend much of their time waiting for other processes.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 2)

.PHONY: run test test-worker chaos bench lint format generate pin web browser

run: $(INSTALLED) web
	$(BIN)/covey $(ARGS)

test: $(INSTALLED) web browser
	npm --prefix web test
	$(BIN)/pytest -n $(WORKERS) --dist worksteal $(ARGS)

test-worker: $(INSTALLED)
	$(BIN)/pytest -n $(WORKERS) --dist worksteal $(or $(ARGS),--worker) \
		$(addprefix tests/,tools policy shell checkpoints worktrees mcp_client scripts extensions agents setup)

chaos: $(INSTALLED) web
	CHAOS_KILLS=$${CHAOS_KILLS:-200} $(BIN)/pytest -m "real or not real" --capture=no \
		tests/chaos tests/real/test_storms.py $(ARGS)

bench: $(INSTALLED) web browser
	$(BIN)/python -m bench $(ARGS)

lint: $(INSTALLED) $(NODE_MODULES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm --prefix web run lint

format: $(INSTALLED) $(NODE_MODULES)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	npm --prefix web run format

# Rewrites the JSON Schema, the TypeScript types and the API reference from src/covey/protocol.
generate: $(INSTALLED)
	$(BIN)/python -m scripts.generate

web: $(WEB_APP)

browser: $(INSTALLED)
	command -v chromium || command -v chromium-browser || $(BIN)/playwright install chromium

# Rewrites requirements.txt after a change of dependencies in pyproject.toml. Needs uv.
pin:
	uv pip compile --quiet --universal --python-version 3.11 --no-header \
		pyproject.toml --group dev --output-file requirements.txt

$(INSTALLED): requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

$(NODE_MODULES): web/package-lock.json
	npm --prefix web ci

$(WEB_APP): $(NODE_MODULES) $(WEB_SOURCES)
	npm --prefix web run build

-include tests/real/real.mk
