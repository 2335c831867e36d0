"""A worktree's changes, as they are shown."""

from msgspec.structs import replace

from covey.features.worktrees.authority import Authority
from covey.features.worktrees.keeper import Keeper, reporting
from covey.machine.local.diffs import MAX_DIFF_CHARACTERS
from covey.machine.local.paths import spell
from covey.protocol.errors import forbidden, not_found
from covey.protocol.methods.worktrees import WorktreePatch, WorktreeReview
from covey.protocol.worktrees import Worktree

MAX_LEFT_OUT = 100


async def changes(keeper: Keeper, worktree: Worktree) -> WorktreeReview:
    with reporting(worktree.path):
        work = await keeper.read(worktree)
        files = [replace(file, path=spell(file.path)) for file in await work.files()]
        vanished = await keeper.has_vanished(worktree)
    merged_paths = {file.path for file in files}
    left_out = [path for path in map(spell, work.outside_git) if path not in merged_paths]
    return WorktreeReview(
        worktree, files, work.revision, spell(work.target), left_out[:MAX_LEFT_OUT], vanished
    )


async def diff(
    keeper: Keeper, worktree: Worktree, path: str | None, reader: Authority | None
) -> WorktreePatch:
    """What `reader` may not read is left out."""
    with reporting(worktree.path):
        work = await keeper.read(worktree)
        paths = {spell(file.path): file.path for file in await work.files()}
        if path is not None and path not in paths:
            raise not_found("changed file", path)
        only = None if path is None else paths[path]
        withheld = await reader.unreadable(list(paths.values())) if reader else []
        if reader and only in withheld:
            raise forbidden(f"You may not read {path}.", "session", reader.agent_id)
        text = await work.diff(only, without=withheld)
    return WorktreePatch(text[:MAX_DIFF_CHARACTERS], len(text) > MAX_DIFF_CHARACTERS)


def describe(review: WorktreeReview) -> str:
    lines = [
        f"{file.change} {file.path} "
        + ("(binary)" if file.added is None else f"(+{file.added} -{file.removed})")
        for file in review.files
    ]
    lines += [f"left out of a merge: {path}" for path in review.left_out]
    if review.vanished:
        lines.append("Its folder was removed, with whatever was not committed.")
    return "\n".join(lines) or "No unmerged changes."
