"""Putting files back, without ever overwriting what is not this session's. It all blocks."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from covey.common.atomic import write_new
from covey.machine.local.checkpoints.images import (
    Change,
    Image,
    blob_name,
    parents_of,
    read_file,
    spelled,
)
from covey.machine.local.checkpoints.shadow import Shadow, Sources
from covey.machine.local.files.saving import replacing_under_lock, save
from covey.protocol.checkpoints import ConflictCause, FileConflict, RestoreAction

_MAX_LINES_TO_ALIGN = 20_000
"""Aligning can take the square of the length, so a longer stretch counts as one change."""

_MESSAGES: dict[ConflictCause, str] = {
    "changed-since": "somebody else has changed it",
    "shared": "somebody else may have made this change",
    "not-captured": "no copy of it was kept",
}
_MOVED_IN = "it came from an archive or a place with no checkpoint, and may be the only copy"


class _Edit(NamedTuple):
    """The lines from `start` up to `end` give way to `lines`."""

    start: int
    end: int
    lines: tuple[bytes, ...]


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """`base` with the edits of both sides. None if they clash, or if one of the three is binary.

    Git's merge refuses changes to neighbouring lines. This refuses only those that share a line.
    """
    if any(b"\0" in text for text in (base, ours, theirs)):
        return None
    lines = base.splitlines(keepends=True)
    merged: list[bytes] = []
    previous = _Edit(-1, 0, ())
    for edit in sorted(_edits(lines, ours) | _edits(lines, theirs)):
        if edit.start < previous.end or edit[:2] == previous[:2]:
            return None
        merged += [*lines[previous.end : edit.start], *edit.lines]
        previous = edit
    merged += lines[previous.end :]
    # One side may have added lines after a last line from which the other took the line end.
    if not all(line.endswith((b"\n", b"\r")) for line in merged[:-1]):
        return None
    return b"".join(merged)


def _edits(old: list[bytes], text: bytes) -> set[_Edit]:
    new = text.splitlines(keepends=True)
    head = _common_length(old, new)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MAX_LINES_TO_ALIGN:
        return {_Edit(head, head + len(old), tuple(new))}
    return {
        _Edit(head + start, head + end, tuple(new[new_start:new_end]))
        for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    }


def _common_length(old: list[bytes], new: list[bytes]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))


class Route(Struct, frozen=True):
    """The changes to make, to get from the files of one place in a session to those of another."""

    steps: Sequence[Change]
    sources: Sources
    own: Sequence[Change] = ()
    """What the session did on any branch. A move that kept the files may have left it on disk."""
    moved_in: Set[str] = frozenset()
    """The contents that `steps` would take away but not return to where they came from."""


class Plan(Struct):
    changes: list[Change] = []
    """Each starts from the file as it is. Deletions come first, as a file may replace a folder."""
    conflicts: list[FileConflict] = []
    merged: dict[bytes, bytes] = {}
    """By path, the new content of each file that keeps somebody else's lines."""


class _Version(Struct, frozen=True):
    image: Image | None
    content: bytes | None = None
    is_merged: bool = False


class Restorer(Struct, frozen=True):
    folder: Path
    max_file_bytes: int

    def plan(self, route: Route, is_included: Callable[[bytes], bool]) -> Plan:
        """A doubtful change is named but not made, unless its path is included."""
        plan = Plan()
        own = _by_path(route.own)
        for path, steps in sorted(_by_path(route.steps).items()):
            now = self._current(path)
            if now.image == steps[-1].after:
                continue
            certain = [step for step in steps if not step.shared]
            if any(step.before and step.before.blob in route.moved_in for step in certain):
                certain, doubt = [], FileConflict(spelled(path), "not-captured", _MOVED_IN)
            else:
                doubt = _conflict(path, "shared")
            result = whole = _follow(now, steps, own[path], route.sources)
            if certain != steps and not (is_included(path) and isinstance(whole, _Version)):
                result = _follow(now, certain, own[path], route.sources)
            reached = result if isinstance(result, _Version) else now
            if isinstance(whole, str):
                if reached.image == now.image or is_included(path):
                    plan.conflicts.append(_conflict(path, whole))
            elif whole.image != reached.image:
                doubt.if_included = action_of(Change(path, now.image, whole.image))
                plan.conflicts.append(doubt)
            if reached.image != now.image:
                folders = next((step.folders for step in steps[::-1] if step.folders), 0)
                plan.changes.append(Change(path, now.image, reached.image, folders))
                if reached.is_merged and reached.content is not None:
                    plan.merged[path] = reached.content
        plan.changes.sort(key=lambda change: change.after is not None)
        return plan

    def back_up(self, plan: Plan, sources: Sources, shadow: Shadow) -> None:
        """Put both sides of each change in `shadow`, so that the plan can be undone."""
        for change in plan.changes:
            if change.before:
                shadow.capture(self._absolute(change.path), self.max_file_bytes, durable=True)
            if change.after and change.path in plan.merged:
                shadow.store(change.after.blob, plan.merged[change.path], durable=True)
            elif change.after:
                shadow.adopt(change.after.blob, sources[change.after.blob])

    def carry_out(self, plan: Plan, shadow: Shadow) -> Plan:
        """Returns what was really done. One file's failure does not stop the others."""
        done = Plan(conflicts=list(plan.conflicts), merged=plan.merged)
        for change in plan.changes:
            try:
                cause = self._apply(change, shadow)
            except OSError as error:
                why = f"it could not be written: {error.strerror or error}"
                done.conflicts.append(FileConflict(spelled(change.path), "failed", why))
                continue
            if cause:
                done.conflicts.append(_conflict(change.path, cause))
            else:
                done.changes.append(change)
        return done

    def _apply(self, change: Change, shadow: Shadow) -> ConflictCause | None:
        file = self._absolute(change.path)
        current, old = read_file(file, self.max_file_bytes)
        if current != change.before or self._is_behind_link(change.path):
            return "changed-since"
        if not all(map(shadow.has, change.blobs)):
            return "not-captured"
        if change.after is None:
            os.unlink(file)
            with suppress(OSError):  # a folder that is not empty stays
                for parent in parents_of(change.path)[: change.folders]:
                    os.rmdir(self._absolute(parent))
            return None
        if change.after.omitted:
            _put_large(file, change.after, shadow)
            return None
        content, mode = shadow.content(change.after.blob), change.after.mode
        if content is None:
            return "not-captured"
        if current and current.mode == mode and mode & stat.S_IWUSR:
            save(Path(os.fsdecode(file)), content, expected=old)
        else:
            _put(file, content, mode)
        return None

    def _current(self, path: bytes) -> _Version:
        if self._is_behind_link(path):
            return _Version(None)
        return _Version(*read_file(self._absolute(path), self.max_file_bytes))

    def _is_behind_link(self, path: bytes) -> bool:
        return any(os.path.islink(self._absolute(parent)) for parent in parents_of(path))

    def _absolute(self, path: bytes) -> bytes:
        return os.path.join(os.fsencode(self.folder), path)


def action_of(change: Change) -> RestoreAction:
    if change.after is None:
        return "delete"
    return "overwrite" if change.before else "create"


def _by_path(changes: Iterable[Change]) -> defaultdict[bytes, list[Change]]:
    by_path: defaultdict[bytes, list[Change]] = defaultdict(list)
    for change in changes:
        by_path[change.path].append(change)
    return by_path


def _follow(
    now: _Version, steps: Sequence[Change], own: Sequence[Change], sources: Sources
) -> _Version | ConflictCause:
    """What one file becomes by its steps. Where it is not as a step expects, the step is merged."""
    version = now
    for step in steps:
        if version.image == step.after:
            continue
        if version.image == step.before or version.image in _made_from(step, own):
            version = _Version(step.after)
        elif merged := _merged(version, step, sources):
            version = merged
        else:
            return "changed-since"
    image = version.image
    if image == now.image:
        return now
    if now.image and now.image.omitted:
        return "not-captured"
    if image and not version.is_merged and _content_is_missing(image, sources):
        return "not-captured"
    return version


def _content_is_missing(image: Image, sources: Sources) -> bool:
    return image.blob not in sources or not sources[image.blob].has(image.blob)


def _made_from(step: Change, own: Sequence[Change]) -> set[Image | None]:
    """What the session alone made out of either side of a step, so with nobody else's lines."""
    results: defaultdict[Image | None, set[Image | None]] = defaultdict(set)
    for change in own:
        results[change.before].add(change.after)
    reached: set[Image | None] = set()
    pending = [step.before, step.after]
    while pending:
        new = results[pending.pop()] - reached
        reached |= new
        pending += new
    return reached


def _merged(version: _Version, step: Change, sources: Sources) -> _Version | None:
    ours, base, theirs = version.image, step.before, step.after
    if not (ours and base and theirs):
        return None
    if any(image.omitted or not stat.S_ISREG(image.mode) for image in (ours, base, theirs)):
        return None
    our_text = sources[ours.blob].content(ours.blob) if version.content is None else version.content
    base_text, their_text = (sources[image.blob].content(image.blob) for image in (base, theirs))
    if our_text is None or base_text is None or their_text is None:
        return None
    if (content := merge(base_text, our_text, their_text)) is None:
        return None
    mode = theirs.mode if ours.mode == base.mode else ours.mode
    return _Version(Image(mode, blob_name(content)), content, is_merged=True)


def _put(file: bytes, content: bytes, mode: int) -> None:
    path = Path(os.fsdecode(file))
    with replacing_under_lock(path) as draft:
        if stat.S_ISLNK(mode):
            os.symlink(content, draft)
        else:
            write_new(draft, content, mode=stat.S_IMODE(mode), durable=True)
        with suppress(FileNotFoundError, NotADirectoryError):
            path.rmdir()  # an empty folder may have taken its place


def _put_large(file: bytes, image: Image, shadow: Shadow) -> None:
    path = Path(os.fsdecode(file))
    with replacing_under_lock(path) as draft:
        write_new(draft, b"", mode=0o600)
        shadow.copy_large(image.blob, draft)
        draft.chmod(stat.S_IMODE(image.mode))


def _conflict(path: bytes, cause: ConflictCause) -> FileConflict:
    return FileConflict(spelled(path), cause, _MESSAGES[cause])
