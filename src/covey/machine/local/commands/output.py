"""What a command prints, kept in bounded memory and in a bounded file."""

import asyncio
import codecs
import fcntl
import os
import re
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.excerpt import GAP, WINDOW, Excerpt, excerpt, plain
from covey.machine.secrets.masking import MaskedBytes, Masker

FILE_HEAD = 4 << 20
TAIL = 256 << 10
SESSION_BYTES = 24 << 20
SESSION_FILES = 200

SMALL_READ, LARGE_READ = 64 << 10, 1 << 20

INTERVAL = 0.1
PIECE_BYTES = 16_000

_UNFINISHED_CODE = re.compile(r"\x1b(\[[0-?]{0,40}|\][^\x07\x1b\n]{0,400})?\Z")


class Output:
    """Holds both ends in memory. A file is made only for output that needs one.

    The file holds the first `FILE_HEAD` bytes, and after each `save` the last `TAIL` as well.
    """

    def __init__(self, path: Path, is_in_use: Callable[[Path], bool]) -> None:
        self.path = path
        self.size = 0
        self.file_error: str | None = None
        """Why the file is incomplete. A full disk is no reason to fail a command."""
        self._is_in_use = is_in_use
        self._head = b""
        self._tail = bytearray()
        self._file: int | None = None
        self._saved_size = 0

    def add(self, chunk: bytes) -> None:
        if self._file is None and self.size + len(chunk) > TAIL:
            self._open()
        if self.size < FILE_HEAD:
            self._write(chunk[: FILE_HEAD - self.size], self.size)
        self._head += chunk[: WINDOW - len(self._head)]
        self._tail += chunk[-TAIL:]
        del self._tail[:-TAIL]
        self.size += len(chunk)

    def last(self, count: int) -> bytes:
        return bytes(self._tail[-count:]) if count else b""

    def excerpt(self) -> Excerpt:
        if self.size <= 2 * WINDOW:
            return excerpt(bytes(self._tail))
        return excerpt(self._head, self.last(WINDOW))

    def save(self) -> None:
        """Make the file, or bring it up to date."""
        if self._file is None:
            self._open()
        beyond = self.size - FILE_HEAD
        if beyond > 0 and self._saved_size != self.size:
            gap = f"\n[... {beyond - TAIL:,} bytes were not kept ...]\n" if beyond > TAIL else ""
            self._write(gap.encode() + self.last(beyond), FILE_HEAD)
        self._saved_size = self.size

    async def mask_again(self, masker: Masker) -> None:
        """Mask secrets that were learnt after they were printed. Every offset stays as it is."""
        self._head = masker.mask_in_place(self._head)
        self._tail[:] = masker.mask_in_place(bytes(self._tail))
        await in_thread(_mask_file, self.path, masker)

    def close(self) -> None:
        if self._file is not None:
            self.save()
            os.close(self._file)
            self._file = None

    def _open(self) -> None:
        if self.file_error:
            return
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._make_room()
            self._file = os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600)
        except OSError as error:
            self.file_error = error.strerror
        self._write(bytes(self._tail), 0)

    def _write(self, data: bytes, offset: int) -> None:
        try:
            while data and self._file is not None:
                written = os.pwrite(self._file, data, offset)
                data, offset = data[written:], offset + written
        except OSError as error:
            self.file_error = error.strerror

    def _make_room(self) -> None:
        """Remove the session's oldest logs, so that it stays in bounds when this one is full."""
        logs = []
        for log in self.path.parent.glob("*.log"):
            with suppress(FileNotFoundError):
                status = log.stat()
                logs.append((status.st_mtime_ns, status.st_size, log))
        total = FILE_HEAD + TAIL
        for count, (_, size, log) in enumerate(sorted(logs, reverse=True), start=2):
            if (total + size > SESSION_BYTES or count > SESSION_FILES) and not self._is_in_use(log):
                log.unlink(missing_ok=True)
            else:
                total += size


def _mask_file(log: Path, masker: Masker) -> None:
    """It writes nothing but the masks, since the file may be growing."""
    with suppress(OSError), log.open("r+b") as file:
        for offset, mask in masker.overlays(file.read()):
            os.pwrite(file.fileno(), mask, offset)


class Pump:
    """Empties a command's pipe without ever taking over the event loop.

    Heavy output is read in large pieces with a pause after each, which costs far less.
    Secrets are masked here, so no view, file or excerpt of the output ever holds one.
    """

    def __init__(self, pipe: int, output: Output, masker: Masker) -> None:
        self.pause = 0.002
        """Seconds between large reads. The writer waits when it is faster than that."""
        self.on_output: Callable[[], None] | None = None
        self.last_note: Callable[[], str | None] = lambda: None
        """Called once the output has ended. It may give a line of Covey's own to append."""
        self._pipe: int | None = pipe
        self._output = output
        self._masked = MaskedBytes(masker)
        self._read_size = SMALL_READ
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        os.set_blocking(pipe, False)
        self._listen(pipe)

    def drain(self) -> None:
        """Take what has been written so far. Whoever still holds the pipe is not waited for."""
        for _ in range(LARGE_READ // self._read_size):
            if not self._read():
                return

    def add_note(self, note: str) -> None:
        """Put a masked line of Covey's own after what has been written, unless that has ended."""
        self.drain()
        if self._pipe is not None:
            self._pass_note(note)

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
            if note := self.last_note():
                self._pass_note(note)

    def _pass_note(self, note: str) -> None:
        start = "" if self._output.last(1) in (b"", b"\n") else "\n"
        self._pass_on(f"{start}[{note}]\n".encode())

    def _listen(self, pipe: int) -> None:
        self._loop.add_reader(pipe, self._on_readable, pipe)

    def _on_readable(self, pipe: int) -> None:
        if not self._read() or self._output.size < LARGE_READ:
            return
        if self._read_size < LARGE_READ and sys.platform == "linux":
            self._read_size = LARGE_READ
            with suppress(OSError):  # the user's allowance for pipes is spent
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, LARGE_READ)
        self._loop.remove_reader(pipe)
        self._timer = self._loop.call_later(self.pause, self._listen, pipe)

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


class Live:
    """Shows the newest output while a command runs, at a bounded rate. A quick one shows none."""

    def __init__(
        self, output: Output, show: Callable[[str], None], prepare: Callable[[], Awaitable[None]]
    ) -> None:
        """`prepare` runs after a piece was printed and before it is shown."""
        self._output = output
        self._show = show
        self._prepare = prepare
        self._shown = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._held = ""
        self._piece = ""
        self._showing: asyncio.Task[None] | None = None

    def notice(self) -> None:
        if self._showing is None or self._showing.done():
            self._showing = asyncio.create_task(self._keep_up())

    async def flush(self) -> None:
        self._take()
        if self._piece:
            await self._prepare()
            piece, self._piece = self._piece, ""
            self._show(piece)

    def close(self) -> None:
        if self._showing:
            self._showing.cancel()
            self._showing = None

    async def _keep_up(self) -> None:
        while self._shown < self._output.size:
            await asyncio.sleep(INTERVAL)
            await self.flush()

    def _take(self) -> None:
        new, self._shown = self._output.size - self._shown, self._output.size
        data = GAP + self._output.last(PIECE_BYTES) if new > PIECE_BYTES else self._output.last(new)
        text = self._held + self._decoder.decode(data)
        unfinished = _UNFINISHED_CODE.search(text)
        end = unfinished.start() if unfinished else len(text)
        self._held = text[end:]
        self._piece += plain(text[:end])
