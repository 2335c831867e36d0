# Tests against real outside components. Needs micromamba. The first run downloads them into
# COVEY_TEST_CACHE (default: `covey-tests` in the user's cache folder). With COVEY_TEST_LLAMA_URL,
# such as http://127.0.0.1:8080, the tests use that llama-server instead of starting one.

.PHONY: test-real

test-real: $(INSTALLED)
	$(BIN)/pytest -m real --timeout 1800 $(ARGS)
