# `make run` and `make test` do all set-up themselves.

PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test lint format pin

run: $(INSTALLED)
	$(BIN)/covey $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest -n auto $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# Rewrites requirements.txt after a change of dependencies in pyproject.toml. Needs uv.
pin:
	uv pip compile --quiet --universal --python-version 3.11 --no-header \
		pyproject.toml --group dev --output-file requirements.txt

$(INSTALLED): requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
