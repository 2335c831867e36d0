"""When commands ran and where they could write, across all processes of a home. It all blocks.

This is the evidence by which a change to a guarded file is the person's own or a command's.
"""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

LOG_BYTES = 2_000_000
"""At this size the log is set aside, and the one that was set aside before is dropped."""


class Span(Struct, frozen=True):
    """The time during which one command, job, merge or turn of another agent could write files."""

    session_id: str
    guardian: bytes
    """A folder that exists for as long as any process of the span may live."""
    reach: tuple[bytes, ...]
    """The real paths of the files and folders that it may write."""
    surveyed: bytes | None = None
    """The folder whose guarded files were all noted just before it began."""
    repositories: tuple[bytes, ...] = ()
    """The roots of the repositories that were in that folder then."""
    name: str = ""
    began: int = 0
    """In nanoseconds, by the clock that stamps files, which lags behind the system's."""
    ended: int | None = None

    def reaches(self, path: Path) -> bool:
        return any(_is_within(path, root) for root in self.reach)

    def has_surveyed(self, path: Path) -> bool:
        return self.surveyed is not None and _is_within(path, self.surveyed)

    def may_have_changed(self, path: Path, changed_at: int) -> bool:
        if not self.reaches(path):
            return False
        if self.ended is None:
            # A file keeps its times when a folder above it is moved, so the survey counts first.
            return self.has_surveyed(path) or changed_at >= self.began
        if changed_at == self.ended:
            # The span's own changes to surveyed files were noted before it ended.
            return not self.has_surveyed(path)
        return self.began <= changed_at < self.ended


class CommandLog:
    def __init__(self, folder: Path) -> None:
        self._running = folder / "running"
        self._log = folder / "ended"
        self._older_log = folder / "ended.old"
        self._unsaved: dict[str, Span] = {}
        """A full disk must not stop commands, since it takes one to make room."""
        self._unended: set[str] = set()

    def begin(self, span: Span) -> Span:
        name = secrets.token_hex(8)
        file, draft = self._running / name, self._running / f"{name}.new"
        try:
            if not self._running.is_dir():
                self._running.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as stream:
                span = replace(span, name=name, began=os.fstat(stream.fileno()).st_ctime_ns)
                stream.write(msgspec.json.encode(span))
            draft.rename(file)
        except OSError:
            with suppress(OSError):
                draft.unlink()
            span = self._unsaved[name] = replace(span, name=name, began=time.time_ns() - 10**9)
        return span

    def end(self, span: Span) -> None:
        """If this cannot be saved, the span goes on counting, and is among the `abandoned`."""
        file = self._running / span.name
        self._unended.add(span.name)
        with suppress(OSError):
            file.touch()
            ended = replace(span, ended=file.stat().st_ctime_ns, guardian=b"", repositories=())
            with self._log.open("ab") as log:
                log.write(b"\n" + msgspec.json.encode(ended))
                is_full = log.tell() > LOG_BYTES
            file.unlink(missing_ok=True)
            self._unsaved.pop(span.name, None)
            self._unended.discard(span.name)
            if is_full and self._log.stat().st_size > LOG_BYTES:
                self._log.replace(self._older_log)

    def running(self) -> list[Span]:
        spans = list(self._unsaved.values())
        with suppress(FileNotFoundError):
            for name in os.listdir(self._running):
                if not name.endswith(".new") and (span := _read_running(self._running / name)):
                    spans.append(span)
        return spans

    def abandoned(self) -> list[Span]:
        """The spans that a crash or a full disk kept from ending, with no process left."""
        running = self.running()
        return [it for it in running if it.name in self._unended or not os.path.exists(it.guardian)]

    def may_have_changed(self, paths: list[Path], changed_at: int) -> bool:
        """Whether a command may have made a change to one of these real paths at that time."""
        spans = self._all()
        return any(span.may_have_changed(path, changed_at) for span in spans for path in paths)

    def _all(self) -> Iterator[Span]:
        # In the order in which a span moves, so that one that moves meanwhile is not missed.
        yield from self.running()
        for log in (self._log, self._older_log):
            with suppress(FileNotFoundError):
                status = log.stat()
                if status.st_size:
                    yield from _read_log(log, status.st_ino, status.st_size)


def _read_running(file: Path) -> Span | None:
    try:
        data, status = file.read_bytes(), file.stat()
    except FileNotFoundError:
        return None
    try:
        return _decode(data)
    except msgspec.DecodeError:  # A power cut tore it, so it may have reached anything.
        return Span("", b"", (b"/",), name=file.name, began=status.st_mtime_ns)


@lru_cache(maxsize=2)
def _read_log(log: Path, inode: int, size: int) -> list[Span]:
    """The inode and the size only key the cache."""
    spans = []
    for line in log.read_bytes().split():
        with suppress(msgspec.DecodeError):
            spans.append(_decode(line))
    return spans


def _is_within(path: Path, root: bytes) -> bool:
    return (os.fsencode(path) + b"/").startswith(root.rstrip(b"/") + b"/")


_decode = msgspec.json.Decoder(Span).decode
