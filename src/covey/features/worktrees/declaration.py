"""The `worktree` tool as a model sees it. Naming it loads nothing that works with git."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from covey.host.feature import ToolDeclaration

DESCRIPTION = (
    "Review, merge or discard a child's worktree. It began at your last commit, without your "
    "uncommitted changes. Merging commits its work to your branch. Discarding removes the "
    "worktree, and asks the user first if work is not merged."
)


class Arguments(Struct):
    session_id: str
    action: Literal["review", "merge", "discard"]
    path: Annotated[str | None, Meta(description="Review only this file")] = None


WORKTREE = ToolDeclaration("worktree", DESCRIPTION, Arguments, read_only=False)
