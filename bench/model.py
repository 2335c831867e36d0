"""A Chat Completions server that parses nothing, so that what is timed is Covey."""

import asyncio
import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"


@dataclass
class Exchange:
    """One request. Its times are of `time.perf_counter`."""

    body: bytes
    writer: asyncio.StreamWriter
    arrived: float
    """When its headers came, which leaves out the sending of its body."""

    def stream(self, text):
        self.writer.write(_chunk(_event({"content": text})))

    def say(self, text):
        """End the reply, and return the time."""
        return self._end({"content": text}, "stop")

    def call(self, name, **arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": f"call_{time.time_ns()}", "function": function}
        return self._end({"tool_calls": [call]}, "tool_calls")

    def _end(self, delta, reason):
        ended = time.perf_counter()
        self.writer.write(_chunk(_event(delta, reason) + b"data: [DONE]\n\n") + _chunk(b""))
        return ended


class Model:
    """`await model.next()` gives each request in turn, for the benchmark to answer."""

    async def __aenter__(self):
        self._requests = asyncio.Queue()
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=2048)
        self.base_url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/v1"
        return self

    async def __aexit__(self, *_):
        self._server.close()

    async def next(self, seconds=60):
        return await asyncio.wait_for(self._requests.get(), seconds)

    async def _serve(self, reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                arrived = time.perf_counter()
                if not head.startswith(b"POST"):
                    writer.write(NOT_FOUND)
                    continue
                body = await reader.readexactly(int(re.search(rb"(?i)length: (\d+)", head)[1]))
                writer.write(HEAD)
                self._requests.put_nowait(Exchange(body, writer, arrived))
        writer.close()


def _event(delta, reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": reason}
    return b"data: %s\n\n" % json.dumps({"choices": [choice]}).encode()


def _chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)
