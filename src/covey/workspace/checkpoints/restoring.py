"""Putting files back, without ever overwriting what is not this session's. It all blocks."""

import os
import stat
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from covey.protocol.checkpoints import ConflictCause, FileConflict
from covey.workspace.checkpoints.comparing import Sources
from covey.workspace.checkpoints.images import Change, Image, parents_of, read_file, spelled
from covey.workspace.checkpoints.shadow import Shadow
from covey.workspace.saving import save

_MESSAGES: dict[ConflictCause, str] = {
    "changed-since": "somebody else has changed it",
    "shared": "somebody else may have made this change",
    "not-captured": "no copy of it was kept",
}
_MOVED_IN = "it came from an archive or a place with no checkpoint, and may be the only copy"


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    """From how each file is now. Deletions come first, as a folder may give way to a file."""
    conflicts: list[FileConflict] = field(default_factory=list)


@dataclass(frozen=True)
class Restorer:
    folder: Path
    max_file_bytes: int

    def plan(
        self,
        steps: Sequence[Change],
        sources: Sources,
        own: Mapping[bytes, Set[Image | None]],
        moved_in: Set[str],
    ) -> Plan:
        """What it takes to go through `steps`. `own` has what the session made of each file.

        `moved_in` names the contents that `steps` would take away but not return to their place.
        """
        by_path: dict[bytes, list[Change]] = defaultdict(list)
        for step in steps:
            by_path[step.path].append(step)
        plan = Plan()
        for path, chain in sorted(by_path.items()):
            current, target = self._current(path), chain[-1].after
            if current == target:
                continue
            if cause := _objection(current, chain, sources, own.get(path, set())):
                plan.conflicts.append(_conflict(path, cause))
            elif current and any(step.before and step.before.blob in moved_in for step in chain):
                plan.conflicts.append(FileConflict(spelled(path), "not-captured", _MOVED_IN))
            else:
                folders = next((step.folders for step in chain[::-1] if step.folders), 0)
                plan.changes.append(Change(path, current, target, folders))
        plan.changes.sort(key=lambda change: change.after is not None)
        return plan

    def back_up(self, plan: Plan, sources: Sources, shadow: Shadow) -> None:
        """Put both sides of each change in `shadow`, so that the plan can be undone."""
        for change in plan.changes:
            if change.before:
                shadow.capture(self._absolute(change.path), self.max_file_bytes, durable=True)
            if change.after:
                shadow.adopt(change.after.blob, sources[change.after.blob])

    def carry_out(self, plan: Plan, shadow: Shadow) -> Plan:
        """Returns what was really done. One file's failure does not stop the others."""
        done = Plan(conflicts=list(plan.conflicts))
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
        content, mode = shadow.content(change.after.blob), change.after.mode
        if content is None:
            return "not-captured"
        if current and current.mode == mode and mode & stat.S_IWUSR:
            save(Path(os.fsdecode(file)), content, expected=old)
        else:
            _put(file, content, mode)
        return None

    def _current(self, path: bytes) -> Image | None:
        if self._is_behind_link(path):
            return None
        return read_file(self._absolute(path), self.max_file_bytes)[0]

    def _is_behind_link(self, path: bytes) -> bool:
        return any(os.path.islink(self._absolute(parent)) for parent in parents_of(path))

    def _absolute(self, path: bytes) -> bytes:
        return os.path.join(os.fsencode(self.folder), path)


def _objection(
    current: Image | None, chain: Sequence[Change], sources: Sources, own: Set[Image | None]
) -> ConflictCause | None:
    if any(step.shared for step in chain):
        return "shared"
    # Each state that is given up must be the session's: an edit between two turns is not.
    state = current
    for step in chain:
        if state not in (step.before, step.after) and state not in own:
            return "changed-since"
        state = step.after
    if current and current.omitted:
        return "not-captured"
    if state and (state.omitted or not sources[state.blob].has(state.blob)):
        return "not-captured"
    return None


def _put(file: bytes, content: bytes, mode: int) -> None:
    folder = os.path.dirname(file)
    os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, f".covey-{os.urandom(6).hex()}.tmp".encode())
    try:
        if stat.S_ISLNK(mode):
            os.symlink(content, temporary)
        else:
            with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as new:
                new.write(content)
                new.flush()
                os.fchmod(new.fileno(), stat.S_IMODE(mode))
                os.fsync(new.fileno())
        with suppress(FileNotFoundError, NotADirectoryError):
            os.rmdir(file)  # an empty folder may have taken its place
        os.replace(temporary, file)
    except OSError:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def _conflict(path: bytes, cause: ConflictCause) -> FileConflict:
    return FileConflict(spelled(path), cause, _MESSAGES[cause])
