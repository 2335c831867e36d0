"""A worktree's changes, as they are shown."""

from msgspec.structs import replace

from covey.host.worktrees.authority import Authority
from covey.host.worktrees.keeper import reporting
from covey.protocol.errors import forbidden, not_found
from covey.protocol.methods.worktrees import WorktreePatch, WorktreeReview
from covey.protocol.worktrees import Worktree
from covey.workspace.diffs import MAX_DIFF_CHARACTERS
from covey.workspace.paths import spell
from covey.workspace.worktrees.work import Work


async def changes(worktree: Worktree) -> WorktreeReview:
    with reporting(worktree.path):
        work = await Work.read(worktree)
        files = [replace(file, path=spell(file.path)) for file in await work.files()]
    return WorktreeReview(worktree, files, work.tree)


async def diff(worktree: Worktree, path: str | None, reader: Authority | None) -> WorktreePatch:
    """What `reader` may not read is left out."""
    with reporting(worktree.path):
        work = await Work.read(worktree)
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
    return "\n".join(lines) or "No unmerged changes."
