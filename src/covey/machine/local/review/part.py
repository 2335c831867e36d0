"""Listing, showing and reverting the files of a review.

A revert is a restore of one file, so it backs up, merges and refuses as every restore does.
"""

import io
import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.common.worktree_paths import worktree_around
from covey.machine.interface.checkpoints import RestoreLog, owner_of
from covey.machine.interface.reviews import Reviews, Subject
from covey.machine.local.checkpoints.history import read_marks
from covey.machine.local.checkpoints.images import Change, Image, blob_name
from covey.machine.local.checkpoints.part import LocalCheckpoints
from covey.machine.local.checkpoints.restoring import Route
from covey.machine.local.checkpoints.review import find_renames, hunks_of, mode_of
from covey.machine.local.checkpoints.shadow import Shadow
from covey.machine.local.git import GitError
from covey.machine.local.processes import Processes
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.review.repository import GitSource
from covey.machine.local.review.sources import CheckpointSource, Difference, Source
from covey.machine.local.sandbox.repository import find_repository
from covey.machine.local.worktrees.checkout import Checkout
from covey.machine.local.worktrees.manager import git_sandbox
from covey.protocol.checkpoints import Restored
from covey.protocol.errors import CoveyError, ErrorDetails, conflict, invalid, not_found
from covey.protocol.methods.review import ReviewedFile, ReviewFile, ReviewListing

MAX_TEXT_BYTES = 1_000_000

_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class LocalReviews(Reviews):
    def __init__(
        self, settings: LocalSettings, processes: Processes, checkpoints: LocalCheckpoints
    ) -> None:
        self._settings = settings
        self._confine = git_sandbox(settings.home, processes)
        self._checkpoints = checkpoints
        self._storage = checkpoints.storage

    async def listing(self, subject: Subject) -> ReviewListing:
        with _reporting():
            checkout = await self._checkout(subject)
            source = await self._source(subject, checkout)
            review = await source.listing()
            await self._join_renames(review, source)
        if checkout and review.files:
            with suppress(GitError):  # Without the attributes, names and notices still tell.
                await _apply_attributes(checkout, subject.place.cwd, review.files)
        return review

    async def diff(self, subject: Subject, path: str, moved_from: str | None) -> ReviewedFile:
        async with self._finding(subject, path, moved_from) as (found, _):
            if found is None:
                raise not_found("changed file", path)
            change = found.change
            hunks, before = await self._compare(found)
        is_cut = len(hunks) > MAX_TEXT_BYTES
        if is_cut:
            hunks = hunks[: hunks.rfind(b"\n", 0, MAX_TEXT_BYTES) + 1]
        has_context = hunks and 0 < len(before) <= MAX_TEXT_BYTES
        return ReviewedFile(
            found.version,
            hunks.decode(errors="replace"),
            truncated=is_cut,
            before=before.decode(errors="replace") if has_context else None,
            old_mode=mode_of(change.before),
            new_mode=mode_of(change.after),
        )

    async def revert(
        self, subject: Subject, path: str, moved_from: str | None, version: str, hunk: int | None
    ) -> str:
        async with self._finding(subject, path, moved_from) as (found, scratch):
            if found is None or found.version != version:
                message = f"{path} has changed since it was shown. Nothing was written."
                raise conflict(message, "file", path)
            if hunk is None:
                steps = [replace(step.reversed(), shared=False) for step in reversed(found.steps)]
                return await self._restore(subject, Route(steps, found.sources))
            step = await self._without_hunk(found, hunk, scratch)
            sources = {**dict.fromkeys(step.blobs, scratch), **found.sources}
            return await self._restore(subject, Route([step], sources))

    async def undo_revert(self, subject: Subject, backup: str) -> str:
        stored = self._storage.checkpoint(backup)
        batches = (await in_thread(stored.read)).batches
        if owner_of(backup) != subject.place.session_id or not batches:
            raise not_found("revert", backup)
        steps = [change.reversed() for change in batches[0].changes]
        sources = {blob: stored.shadow for step in steps for blob in step.blobs}
        return await self._restore(subject, Route(steps, sources))

    async def _join_renames(self, review: ReviewListing, source: Source) -> None:
        """Where a deleted and an added file are alike, the added one stands for both."""
        files = {
            file.path: file
            for file in review.files
            if file.status != "modified" and file.omitted in (None, "binary")
        }
        if {file.status for file in files.values()} != {"added", "deleted"}:
            return
        async with self._scratch() as scratch:
            changes, sources = await source.changes_of(files.keys(), scratch)
            renames = await find_renames(changes, sources, self._storage.scratch)
        for rename in renames:
            old, new = files[rename.old], files[rename.new]
            new.status, new.moved_from = "modified", old.path
            new.version, new.shared = old.version + new.version, old.shared or new.shared
            new.added, new.removed = rename.counts or (0, 0)
        moved = {rename.old for rename in renames}
        review.files = [file for file in review.files if file.path not in moved]
        review.total -= len(moved)

    async def _restore(self, subject: Subject, route: Route) -> str:
        """If the session has changed the file, its checkpoints follow, and so does its diff."""
        place, paths = subject.place, {step.path for step in route.steps}
        recorded = await in_thread(read_marks, self._storage, subject.marks)
        backup = _BackupName()
        async with AsyncExitStack() as stack:
            if any(change.path in paths for change in recorded.changes()):
                files = [place.cwd / os.fsdecode(path) for path in paths]
                recording = await self._checkpoints.begin_change(place.session_id, files)
                stack.push_async_callback(recording.end)
            restored = await self._checkpoints.restores.restore(place, route, backup)
        if restored.files:
            return backup.name
        _refuse_conflicts(restored)
        message = " ".join(restored.warnings) or "That change has already been taken back."
        raise conflict(message, "session", place.session_id)

    async def _compare(self, found: Difference) -> tuple[bytes, bytes]:
        """The hunks and the old content. Both are empty for a file that must not be shown."""
        change = found.change
        before = await in_thread(found.content, change.before)
        if change.ignored or before is None or await in_thread(found.content, change.after) is None:
            return b"", b""
        return await hunks_of(change, found.sources, self._storage.scratch), before

    async def _without_hunk(self, found: Difference, index: int, scratch: Shadow) -> Change:
        """The step from the new side to the same with one hunk taken back."""
        hunks, before = await self._compare(found)
        headings, change = _HUNK.findall(hunks), found.change
        if not 0 <= index < len(headings):
            raise invalid(f"There is no hunk {index} in that file.", field="$.hunk")
        if not (change.before and change.after):
            return replace(change.reversed(), shared=False)
        old_start, old_count, new_start, new_count = headings[index]
        after = await in_thread(found.content, change.after)
        lines = _lines(after or b"")
        lines[_span(new_start, new_count)] = _lines(before)[_span(old_start, old_count)]
        content = b"".join(lines)
        image = Image(change.after.mode, blob_name(content))
        await in_thread(scratch.store, image.blob, content)
        return Change(change.path, change.after, image)

    @asynccontextmanager
    async def _finding(
        self, subject: Subject, path: str, moved_from: str | None
    ) -> AsyncIterator[tuple[Difference | None, Shadow]]:
        """One file's difference, and a store for contents that lasts as long as the block."""
        with _reporting():
            is_recorded = subject.compare.kind == "session"
            source = await self._source(
                subject, None if is_recorded else await self._checkout(subject)
            )
            async with self._scratch() as scratch:
                found = await source.find(path, scratch)
                if found and moved_from is not None:
                    old = await source.find(moved_from, scratch)
                    found = found.moved_from(old) if old else None
                yield found, scratch

    @asynccontextmanager
    async def _scratch(self) -> AsyncIterator[Shadow]:
        scratch = await in_thread(self._new_scratch)
        try:
            yield scratch
        finally:
            await in_thread(shutil.rmtree, scratch.path, ignore_errors=True)

    def _new_scratch(self) -> Shadow:
        self._storage.make_root()
        self._storage.scratch.mkdir(exist_ok=True)
        return Shadow(Path(tempfile.mkdtemp(dir=self._storage.scratch)))

    async def _source(self, subject: Subject, checkout: Checkout | None) -> Source:
        cwd = subject.place.cwd
        if subject.compare.kind == "session":
            return CheckpointSource(self._storage, subject.marks)
        if checkout is None:
            raise invalid("This folder is not in a git repository.", field="$.compare.kind")
        limit = (await in_thread(self._settings.config, cwd)).checkpoints.max_file_bytes
        return GitSource(checkout, cwd, subject.compare, subject.worktree, limit)

    async def _checkout(self, subject: Subject) -> Checkout | None:
        """Checkpoints can be reviewed even if the repository is broken or gone."""
        cwd = subject.place.cwd
        if (root := worktree_around(cwd)) is None:
            if (repository := await in_thread(find_repository, cwd)) is None:
                return None
            root = repository.entry.parent
        try:
            return await Checkout.open(root, self._confine)
        except GitError:
            if subject.compare.kind == "session":
                return None
            raise


class _BackupName(RestoreLog):
    name = ""

    async def intend(self, backup: str, planned: Restored) -> None:
        _refuse_conflicts(planned)  # Half of a rename must not be taken back.
        self.name = backup


def _refuse_conflicts(restored: Restored) -> None:
    if restored.conflicts:
        left = restored.conflicts[0]
        raise conflict(f"{left.path} was left as it is: {left.message}.", "file", left.path)


async def _apply_attributes(checkout: Checkout, cwd: Path, files: list[ReviewFile]) -> None:
    """`linguist-generated` in `.gitattributes` has the last word, either way."""
    by_path = {
        str(cwd / file.path): file
        for file in files
        if (cwd / file.path).is_relative_to(checkout.root)
    }
    for path, value in (await checkout.attribute("linguist-generated", by_path)).items():
        if value != "unspecified":
            by_path[path].generated = value in ("set", "true")


def _lines(content: bytes) -> list[bytes]:
    """The lines as git counts them: a carriage return alone does not end one."""
    return io.BytesIO(content).readlines()


def _span(start: bytes, count: bytes) -> slice:
    """The lines of one side of a hunk. An empty side is named by the line before it."""
    length = int(count or 1)
    first = int(start) - 1 if length else int(start)
    return slice(first, first + length)


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except (GitError, OSError) as error:
        message = f"The changes cannot be compared: {error}"
        raise CoveyError("unavailable", message, ErrorDetails(kind="program", id="git")) from None
