"""Line counts and diffs of changes, worked out by git in a repository made for the purpose."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.local.checkpoints.images import Change, Image
from covey.machine.local.checkpoints.shadow import Shadow
from covey.machine.local.git import GitOutput, git

Sources = Mapping[str, Shadow]
"""Where each blob is."""


def is_kept(change: Change, sources: Sources) -> bool:
    """Whether the content of both sides is at hand. It blocks."""
    images = [image for image in (change.before, change.after) if image]
    return all(not image.omitted and sources[image.blob].has(image.blob) for image in images)


async def count_lines(
    changes: Sequence[Change], sources: Sources, scratch: Path
) -> dict[bytes, tuple[int, int] | None]:
    """Lines added and removed, by path, for changes that are kept. None for a binary file."""
    counts: dict[bytes, tuple[int, int] | None] = {change.path: (0, 0) for change in changes}
    if changes:
        output = await _compare(changes, sources, scratch, "--numstat")
        for line in output.text.splitlines():
            added, removed, index = line.split("\t")
            counts[changes[int(index)].path] = None if added == "-" else (int(added), int(removed))
    return counts


async def hunks_of(change: Change, sources: Sources, scratch: Path) -> bytes:
    """A unified diff from its first `@@` on, which a binary file does not have."""
    output = await _compare([change], sources, scratch, "--patch")
    _, found, rest = output.stdout.partition(b"\n@@")
    return b"@@" + rest if found else b""


async def _compare(
    changes: Sequence[Change], sources: Sources, scratch: Path, style: str
) -> GitOutput:
    """Files are named by their index, so that git has no name to quote or to match."""
    shadow, environment = await in_thread(_gather, changes, sources, scratch)
    try:
        trees = []
        for side in ([each.before for each in changes], [each.after for each in changes]):
            made = await git("mktree", cwd=shadow.path, stdin=_tree(side), environment=environment)
            trees.append(made.text)
        return await git("diff-tree", style, *trees, cwd=shadow.path, environment=environment)
    finally:
        await in_thread(shutil.rmtree, shadow.path, ignore_errors=True)


def _gather(
    changes: Sequence[Change], sources: Sources, scratch: Path
) -> tuple[Shadow, dict[str, str]]:
    scratch.mkdir(parents=True, exist_ok=True)
    shadow = Shadow(Path(tempfile.mkdtemp(dir=scratch)))
    for change in changes:
        for blob in change.blobs:
            shadow.adopt(blob, sources[blob])
    return shadow, shadow.prepare_for_git()


def _tree(images: Sequence[Image | None]) -> bytes:
    lines = (f"100644 blob {image.blob}\t{index}\n" for index, image in enumerate(images) if image)
    return "".join(lines).encode()
