"""Real outside components. Each is a session fixture, installed when a test first asks for it."""

import os
import re
from pathlib import Path

import pytest

from tests.real.components import Components
from tests.support import Process, until

CHAT_TEMPLATE = Path(__file__).with_name("chat_template.jinja")
THREADS = max(1, os.cpu_count() // 2)
"""llama.cpp's threads spin while they wait for each other, so it crawls if it takes every core."""


@pytest.fixture(scope="session")
def components():
    return Components()


@pytest.fixture(scope="session")
def llama_url(components, tmp_path_factory):
    """The origin of a llama-server with a tiny model and a window of 8,192 tokens."""
    if given := os.environ.get("COVEY_TEST_LLAMA_URL"):
        yield given.rstrip("/").removesuffix("/v1")
        return
    folder = tmp_path_factory.mktemp("llama")
    command = [
        components.llama_server(),
        *("--model", components.tiny_model(), "--alias", "tiny"),
        *("--jinja", "--chat-template-file", CHAT_TEMPLATE),
        *("--host", "127.0.0.1", "--port", "0", "--threads", str(THREADS)),
        *("--ctx-size", "8192", "--parallel", "1", "--temp", "0", "--predict", "200"),
    ]
    server = Process(command, folder / "output", env={"HOME": str(folder)})

    def address():
        assert server.poll() is None, server.err
        return re.search(r"listening on (http://\S+)", server.out + server.err)

    try:
        yield until(address, timeout=120)[1]
    finally:
        server.destroy()


@pytest.fixture
def npm_tool(components, environment):
    """`npm_tool("acpx@1.2.3")` puts that package's commands, and Node 24, on the test's PATH."""

    def provide(package):
        folders = components.npm_folders(package)
        environment["PATH"] = os.pathsep.join([*map(str, folders), environment["PATH"]])

    return provide
