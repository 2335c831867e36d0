"""Showing what a turn or a session changed.

Git works out the line counts and the diffs, in a repository that is made for the purpose.
"""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from covey.common.threads import in_thread
from covey.machine.interface.checkpoints import Mark
from covey.machine.local.checkpoints.history import read_marks
from covey.machine.local.checkpoints.images import Change, Image, spelled
from covey.machine.local.checkpoints.shadow import Shadow, Sources
from covey.machine.local.checkpoints.storage import Storage
from covey.machine.local.git import GitError, GitOutput, git
from covey.protocol.checkpoints import ChangedFile
from covey.protocol.errors import CoveyError, ErrorDetails, not_found
from covey.protocol.methods.changes import Changes, FileDiff

MAX_FILES = 2000
MAX_DIFF_BYTES = 200_000


async def list_changes(storage: Storage, marks: list[Mark], with_files: bool) -> Changes:
    recorded = await in_thread(read_marks, storage, marks)
    changes = net_changes(recorded.changes())
    return Changes(
        files=await describe(storage, changes[:MAX_FILES], recorded.sources) if with_files else [],
        total=len(changes),
        turns=sorted({mark.turn for mark, _ in recorded.batches.values() if mark.turn}),
        warnings=list(dict.fromkeys(gap for _, gap in recorded.gaps)),
        last_restore=None,
    )


async def diff_of(storage: Storage, marks: list[Mark], path: str) -> FileDiff:
    recorded = await in_thread(read_marks, storage, marks)
    change = next(
        (each for each in net_changes(recorded.changes()) if spelled(each.path) == path), None
    )
    if change is None:
        raise not_found("changed file", path)
    (file,) = await describe(storage, [change], recorded.sources)
    hunks = b""
    if not file.omitted:
        hunks = await hunks_of(change, recorded.sources, storage.scratch)
    is_cut = len(hunks) > MAX_DIFF_BYTES
    if is_cut:
        hunks = hunks[: hunks.rfind(b"\n", 0, MAX_DIFF_BYTES) + 1]
    old, new = (path if image else "/dev/null" for image in (change.before, change.after))
    diff = f"--- {old}\n+++ {new}\n{hunks.decode(errors='replace')}" if hunks else ""
    return FileDiff(file, diff, is_cut, mode_of(change.before), mode_of(change.after))


async def describe(
    storage: Storage, changes: Sequence[Change], sources: Sources
) -> list[ChangedFile]:
    kept = await in_thread(lambda: [each for each in changes if _is_kept(each, sources)])
    try:
        shown = [each for each in kept if not each.ignored]
        counts = await _count_lines(shown, sources, storage.scratch)
    except (GitError, OSError) as error:
        message = f"The changes cannot be compared: {error}"
        raise CoveyError("unavailable", message, ErrorDetails(kind="program", id="git")) from None
    files = []
    withheld = {each.path for each in kept if each.ignored}
    for change in changes:
        file = ChangedFile(spelled(change.path), status_of(change), shared=change.shared)
        if change.path in withheld:
            file.omitted = "ignored"
        elif change.path not in counts:
            sides = (change.after, change.before)
            file.omitted = next((it.omitted for it in sides if it and it.omitted), "lost")
        elif count := counts[change.path]:
            file.added, file.removed = count
        else:
            file.omitted = "binary"
        files.append(file)
    return files


def net_changes(changes: Sequence[Change]) -> list[Change]:
    """From each file's first image to its last, by path."""
    net: dict[bytes, Change] = {}
    for change in changes:
        first = net.get(change.path, change)
        net[change.path] = Change(
            change.path,
            first.before,
            change.after,
            shared=first.shared or change.shared,
            ignored=first.ignored or change.ignored,
        )
    return [change for _, change in sorted(net.items()) if change.before != change.after]


def status_of(change: Change) -> Literal["added", "modified", "deleted"]:
    if change.before is None:
        return "added"
    return "modified" if change.after else "deleted"


def mode_of(image: Image | None) -> str | None:
    return f"{image.mode:o}" if image else None


def _is_kept(change: Change, sources: Sources) -> bool:
    """Whether the content of both sides is at hand. It blocks."""
    images = [image for image in (change.before, change.after) if image]
    return all(not image.omitted and sources[image.blob].has(image.blob) for image in images)


async def _count_lines(
    changes: Sequence[Change], sources: Sources, scratch: Path
) -> dict[bytes, tuple[int, int] | None]:
    """Lines added and removed, by path, for changes that are kept. None for a binary file."""
    counts: dict[bytes, tuple[int, int] | None] = {change.path: (0, 0) for change in changes}
    if changes:
        output = await _compare(changes, sources, scratch, "--numstat")
        for line in output.text.splitlines():
            added, removed, index = line.split("\t")
            counts[changes[int(index)].path] = _counts(added, removed)
    return counts


class Rename(NamedTuple):
    old: str
    new: str
    counts: tuple[int, int] | None
    """Lines added and removed. None for a binary file."""


async def find_renames(changes: Sequence[Change], sources: Sources, scratch: Path) -> list[Rename]:
    """The pairs of a deleted and an added file that git finds at least half alike."""
    options = ("--numstat", "-z", "--find-renames", "--no-rename-empty", "--diff-filter=R")
    fields = (await _compare(changes, sources, scratch, *options)).fields
    paths = [spelled(change.path) for change in changes]
    return [
        Rename(paths[int(old)], paths[int(new)], _counts(*counts.split()))
        for counts, old, new in zip(fields[::3], fields[1::3], fields[2::3], strict=True)
    ]


def _counts(added: str, removed: str) -> tuple[int, int] | None:
    return None if added == "-" else (int(added), int(removed))


async def hunks_of(change: Change, sources: Sources, scratch: Path) -> bytes:
    """A unified diff from its first `@@` on, which a binary file does not have."""
    output = await _compare([change], sources, scratch, "--patch")
    _, found, rest = output.stdout.partition(b"\n@@")
    return b"@@" + rest if found else b""


async def _compare(
    changes: Sequence[Change], sources: Sources, scratch: Path, *options: str
) -> GitOutput:
    """Files are named by their index, so that git has no name to quote or to match."""
    shadow, environment = await in_thread(_gather, changes, sources, scratch)
    try:
        trees = []
        for side in ([each.before for each in changes], [each.after for each in changes]):
            made = await git("mktree", cwd=shadow.path, stdin=_tree(side), environment=environment)
            trees.append(made.text)
        return await git("diff-tree", *options, *trees, cwd=shadow.path, environment=environment)
    finally:
        await in_thread(shutil.rmtree, shadow.path, ignore_errors=True)


def _gather(
    changes: Sequence[Change], sources: Sources, scratch: Path
) -> tuple[Shadow, dict[str, str]]:
    """An empty repository that borrows the contents from where they are stored."""
    scratch.mkdir(parents=True, exist_ok=True)
    shadow = Shadow(Path(tempfile.mkdtemp(dir=scratch)))
    environment = shadow.prepare_for_git()
    lenders = {sources[blob] for change in changes for blob in change.blobs}
    (shadow.path / "objects/info").mkdir()
    lines = [os.fsencode(lender.path / "objects") for lender in lenders]
    (shadow.path / "objects/info/alternates").write_bytes(b"\n".join(lines))
    return shadow, environment


def _tree(images: Sequence[Image | None]) -> bytes:
    lines = (f"100644 blob {image.blob}\t{index}\n" for index, image in enumerate(images) if image)
    return "".join(lines).encode()
