"""`covey chat` on a pseudo-terminal: how soon it takes input, and how soon it echoes a key."""

import asyncio
import fcntl
import os
import random
import sys
import termios
import time
from contextlib import asynccontextmanager, suppress
from statistics import median

from bench.rig import milliseconds, open_rig, percentile

STARTS = 7
KEYS = 200
DELTAS_A_SECOND = 200
REPLY = (
    "The **parser** reads each `token` in turn, and it keeps what it has seen so far. " * 4
    + "\n\n- One point of a list\n- And another\n\n```python\n"
    + "total = sum(price * count for price, count in basket)\n" * 30
    + "```\n\n"
)


class Terminal:
    def __init__(self, descriptor):
        self._descriptor = descriptor
        self._received = b""
        self._has_more = asyncio.Event()

    def read(self):
        with suppress(OSError):
            self._received += os.read(self._descriptor, 65_536)
        self._has_more.set()

    async def expect(self, text):
        async with asyncio.timeout(60):
            while text.encode() not in self._received:
                self._has_more.clear()
                await self._has_more.wait()

    def press(self, keys):
        self._received = b""
        os.write(self._descriptor, keys.encode())

    async def echo(self, key):
        self.press(key)
        await self.expect(key)


@asynccontextmanager
async def open_chat(rig):
    master, slave = os.openpty()
    termios.tcsetwinsize(slave, (40, 120))
    terminal, loop = Terminal(master), asyncio.get_running_loop()
    loop.add_reader(master, terminal.read)
    chat = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "covey", "chat"),
        cwd=rig.project,
        env={"PATH": os.environ["PATH"], "COVEY_HOME": str(rig.home), "TERM": "xterm-256color"},
        stdin=slave,
        stdout=slave,
        stderr=slave,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    try:
        await terminal.expect(">")  # Before the editor is drawn, the terminal would echo by itself.
        await terminal.echo("中")
        yield terminal
    finally:
        chat.terminate()
        await chat.wait()
        loop.remove_reader(master)
        os.close(master)
        os.close(slave)


async def stream(exchange):
    words, started = REPLY.split(" "), time.perf_counter()
    for count in range(sys.maxsize):
        exchange.stream(words[count % len(words)] + " ")
        await asyncio.sleep(started + count / DELTAS_A_SECOND - time.perf_counter())


async def measure():
    starts, joins, echoes, pauses = [], [], [], random.Random(0)
    async with open_rig() as rig, rig.host():
        for _ in range(STARTS):
            started = time.perf_counter()
            async with open_chat(rig) as terminal:
                starts.append((time.perf_counter() - started) * 1000)
                await terminal.expect("shows the keys")
                joins.append((time.perf_counter() - started) * 1000)
        async with open_chat(rig) as terminal:
            terminal.press("\r")
            streaming = asyncio.create_task(stream(await rig.model.next()))
            await terminal.expect("parser")
            for count in range(KEYS):
                # Each is a character that is nowhere else on the screen.
                echoes.append(await milliseconds(terminal.echo(chr(0x5000 + count))))
                await asyncio.sleep(pauses.uniform(0.03, 0.12))
            streaming.cancel()
    return {
        "from the start to the first key's echo, median ms": median(starts),
        "from the start until the session is shown, median ms": median(joins),
        "a key's echo at 200 deltas a second, median ms": median(echoes),
        "a key's echo at 200 deltas a second, 95th percentile ms": percentile(echoes, 95),
        "a key's echo at 200 deltas a second, worst ms": max(echoes),
    }
