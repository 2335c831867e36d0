"""Real outside components. Each is a session fixture, installed when a test first asks for it."""

import os

import pytest

from tests.real.components import Components
from tests.real.llama import LlamaServer


@pytest.fixture(scope="session")
def components():
    return Components()


@pytest.fixture(scope="session")
def llama_url(components, tmp_path_factory):
    """The origin of a llama-server with a tiny model and a window of 8,192 tokens."""
    if given := os.environ.get("COVEY_TEST_LLAMA_URL"):
        yield given.rstrip("/").removesuffix("/v1")
        return
    server = LlamaServer(components, tmp_path_factory.mktemp("llama"))
    try:
        server.start()
        yield server.origin
        # It goes on without one, and then nothing holds a model's calls to their schemas.
        assert "failed to parse grammar" not in server.log
    finally:
        server.kill()


@pytest.fixture
def npm_tool(components, environment):
    """`npm_tool("acpx@1.2.3")` puts that package's commands, and Node 24, on the test's PATH."""

    def provide(package):
        folders = components.npm_folders(package)
        environment["PATH"] = os.pathsep.join([*map(str, folders), environment["PATH"]])

    return provide
