"""llama.cpp's server with the tiny model, and a window of 8,192 tokens."""

import os
import re
from pathlib import Path

from tests.support import Process, until

CHAT_TEMPLATE = Path(__file__).with_name("chat_template.jinja")
THREADS = max(1, os.cpu_count() // 2)
"""llama.cpp's threads spin while they wait for each other, so it crawls if it takes every core."""


class LlamaServer:
    """It keeps its port when it is started again."""

    def __init__(self, components, folder):
        self._components = components
        self._folder = folder
        self._starts = 0
        self._process = None
        self.port = 0

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        command = [
            self._components.llama_server(),
            *("--model", self._components.tiny_model(), "--alias", "tiny"),
            *("--jinja", "--chat-template-file", CHAT_TEMPLATE),
            *("--host", "127.0.0.1", "--port", str(self.port), "--threads", str(THREADS)),
            *("--ctx-size", "8192", "--parallel", "1", "--temp", "0", "--predict", "200"),
        ]
        self._starts += 1
        output = self._folder / f"output-{self._starts}"
        server = self._process = Process(command, output, env={"HOME": str(self._folder)})

        def address():
            assert server.poll() is None, server.err
            return re.search(r"listening on http://\S+:(\d+)", self.log)

        self.port = int(until(address, timeout=120)[1])

    @property
    def log(self):
        return self._process.out + self._process.err

    def kill(self):
        if self._process:
            self._process.destroy()
        self._process = None
