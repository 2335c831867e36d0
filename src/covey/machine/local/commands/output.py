"""What a command prints, kept in bounded memory and in a bounded file."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from covey.machine.excerpt import WINDOW, Excerpt, excerpt

FILE_HEAD = 4 << 20
TAIL = 256 << 10
SESSION_BYTES = 24 << 20
SESSION_FILES = 200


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
