"""Empties a command's pipe without ever taking over the event loop."""

import asyncio
import fcntl
import os
import sys
from collections.abc import Callable
from contextlib import suppress

from covey.machine.local.commands.output import Output
from covey.machine.secrets.masking import MaskedBytes, Masker

SIP, GULP = 64 << 10, 1 << 20


class Pump:
    """A flood is read in gulps with a rest after each, which costs far less than every drop.

    Secrets are masked here, so no view, file or excerpt of the output ever holds one.
    """

    def __init__(self, pipe: int, output: Output, masker: Masker) -> None:
        self.rest = 0.002
        """Seconds between gulps. The writer waits when it is faster than that."""
        self.on_output: Callable[[], None] | None = None
        self._pipe: int | None = pipe
        self._output = output
        self._masked = MaskedBytes(masker)
        self._read_size = SIP
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        os.set_blocking(pipe, False)
        self._listen(pipe)

    def drain(self) -> None:
        """Take what has been written so far. Whoever still holds the pipe is not waited for."""
        for _ in range(GULP // self._read_size):
            if not self._read():
                return

    def finish(self) -> None:
        """Take the rest, with any end that was held back as the possible start of a secret."""
        self.drain()
        self._close()

    def _close(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._pipe is not None:
            self._loop.remove_reader(self._pipe)
            os.close(self._pipe)
            self._pipe = None
            self._pass_on(self._masked.finish())

    def _listen(self, pipe: int) -> None:
        self._loop.add_reader(pipe, self._on_readable, pipe)

    def _on_readable(self, pipe: int) -> None:
        if not self._read() or self._output.size < GULP:
            return
        if self._read_size < GULP and sys.platform == "linux":
            self._read_size = GULP
            with suppress(OSError):  # the user's allowance for pipes is spent
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, GULP)
        self._loop.remove_reader(pipe)
        self._timer = self._loop.call_later(self.rest, self._listen, pipe)

    def _read(self) -> bool:
        if self._pipe is None:
            return False
        try:
            chunk = os.read(self._pipe, self._read_size)
        except BlockingIOError:
            return False
        if not chunk:
            self._close()
            return False
        self._pass_on(self._masked.feed(chunk))
        return True

    def _pass_on(self, chunk: bytes) -> None:
        if chunk:
            self._output.add(chunk)
            if self.on_output:
                self.on_output()
