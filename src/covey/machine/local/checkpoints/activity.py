"""Who is changing files now, across all processes of a home. It all blocks.

A snapshot shows what changed, but not who changed it. So each session posts a span for as long as
it is at work, and at the end compares what it saw with the spans that overlapped its own.
A span's file stays until every span that it overlapped has ended.
"""

import os
import time
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from covey.common.locks import exclusive
from covey.machine.local.checkpoints.images import Change, Image

_OPEN = "open"


class Span(msgspec.Struct):
    session_id: str
    reach: list[bytes]
    """The absolute paths of the files, or of the folder, that it may change."""
    is_exact: bool
    """Whether it writes those very files itself, as a file tool does and a command does not."""
    is_background: bool = False
    """Whether it watches jobs. Those run for days, so they put no other change in doubt."""
    changed: dict[bytes, Image | None] | None = None
    """The new image of each file that changed. None while it runs, or if that is unknown."""
    doubted: set[bytes] = set()
    """Those of `changed` that it does not take for its own."""

    def may_have_changed(self, path: bytes) -> bool:
        if self.changed is not None:
            return path in self.changed
        return any(path == each or path.startswith(os.path.join(each, b"")) for each in self.reach)

    def wrote(self, path: bytes, image: Image | None) -> bool:
        changed = self.changed or {}
        return path in changed and changed[path] == image and path not in self.doubted


class Posting(NamedTuple):
    """The parts of the name of a span's file. Times are of one width, and so sort as text."""

    began: str
    ended: str
    process: str


class Activity:
    def __init__(self, folder: Path, process: str, is_alive: Callable[[str], bool]) -> None:
        self._folder = str(folder)
        self._process = process
        self._is_alive = is_alive

    def begin(self, span: Span) -> Posting:
        with self.locked():
            posting = Posting(_now(), _OPEN, self._process)
            self._write(posting, span)
        return posting

    def end(
        self,
        posting: Posting,
        span: Span,
        folder: Path,
        changes: list[Change] | None,
        proven: Set[bytes] = frozenset(),
    ) -> list[Change]:
        """Of the changes seen in `folder`, if known, returns those that may be this span's.

        One that another session may have made becomes `shared`, unless its path is in `proven`.
        """
        root = os.path.join(os.fsencode(folder), b"")
        own = changes or []
        with self.locked():
            others = [other for other in self._postings() if other != posting]
            if own and not span.is_exact:
                overlapping = [self._read(each) for each in others if each.ended >= posting.began]
                own = _share_out(own, root, span, overlapping, proven)
            if changes is not None:
                span.changed = {os.path.join(root, it.path): it.after for it in own}
                span.doubted = {os.path.join(root, it.path) for it in own if it.shared}
            self._retire(posting, span, others)
        return own

    def under_way(self) -> list[Span]:
        """Call it while `locked`."""
        return [self._read(each) for each in self._postings() if each.ended == _OPEN]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """No span begins or ends during the block, in any process."""
        try:
            descriptor = os.open(self._folder, os.O_RDONLY)
        except FileNotFoundError:
            os.makedirs(self._folder, exist_ok=True)
            descriptor = os.open(self._folder, os.O_RDONLY)
        try:
            with exclusive(descriptor):
                yield
        finally:
            os.close(descriptor)

    def _retire(self, posting: Posting, span: Span, others: list[Posting]) -> None:
        oldest = min((each.began for each in others if each.ended == _OPEN), default=_OPEN)
        if oldest == _OPEN or span.changed == {}:
            os.unlink(self._file(posting))
        else:
            ended = self._mark_ended(posting)
            with suppress(OSError):
                self._write(ended, span)
        for other in others:
            if other.ended < oldest:
                os.unlink(self._file(other))

    def _postings(self) -> list[Posting]:
        """The span of a process that has died ends here, with its changes unknown."""
        names = (name.split("-") for name in os.listdir(self._folder))
        postings = [Posting(*parts) for parts in names if len(parts) == len(Posting._fields)]
        foreign = {each.process for each in postings if each.ended == _OPEN} - {self._process}
        dead = {process for process in foreign if not self._is_alive(process)}
        return [
            self._mark_ended(each) if each.ended == _OPEN and each.process in dead else each
            for each in postings
        ]

    def _mark_ended(self, posting: Posting) -> Posting:
        ended = posting._replace(ended=_now())
        os.rename(self._file(posting), self._file(ended))
        return ended

    def _read(self, posting: Posting) -> Span:
        try:
            with open(self._file(posting), "rb") as file:
                return msgspec.msgpack.decode(file.read(), type=Span)
        except msgspec.DecodeError:  # The file is torn, so it may have changed anything.
            return Span("", [b"/"], is_exact=False)

    def _write(self, posting: Posting, span: Span) -> None:
        try:
            with open(self._file(posting), "wb") as file:
                file.write(msgspec.msgpack.encode(span))
        except OSError:
            if posting.ended == _OPEN:  # Nobody would ever end this span.
                with suppress(OSError):
                    os.unlink(self._file(posting))
            raise

    def _file(self, posting: Posting) -> str:
        return f"{self._folder}/{'-'.join(posting)}"


def _share_out(
    changes: list[Change], root: bytes, span: Span, others: list[Span], proven: Set[bytes]
) -> list[Change]:
    rivals = [it for it in others if it.session_id != span.session_id and not it.is_background]
    own = []
    for change in changes:
        path = root + change.path
        if not any(other.wrote(path, change.after) for other in others):
            if change.path not in proven:
                change.shared |= any(rival.may_have_changed(path) for rival in rivals)
            own.append(change)
    return own


def _now() -> str:
    return f"{time.time_ns():020}"
