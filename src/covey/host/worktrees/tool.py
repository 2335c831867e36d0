"""The tool with which an agent reviews, merges and discards its children's worktrees."""

from dataclasses import dataclass

import msgspec

from covey.host.services import Services
from covey.host.worktrees import review
from covey.host.worktrees.authority import Authority
from covey.host.worktrees.declaration import WORKTREE, Arguments
from covey.host.worktrees.keeper import Keeper, reporting
from covey.protocol.state import SessionState
from covey.tools.interface import Call, Output, Tool, ToolError
from covey.tools.needs import EditFile, UseTool
from covey.workspace.diffs import MAX_DIFF_CHARACTERS
from covey.workspace.paths import spell
from covey.workspace.worktrees.merging import Merge

REVIEW_CHARACTERS = 30_000


@dataclass(frozen=True)
class WorktreeTool:
    host: Services
    keeper: Keeper
    session_id: str

    def tool(self) -> Tool[Arguments]:
        return WORKTREE.run_by(self._run)

    async def _run(self, arguments: Arguments, call: Call) -> Output:
        child = await self.host.session(arguments.session_id)
        authority = await Authority.over(self.host, self.session_id, child)
        shown = msgspec.json.encode(arguments).decode()
        use = UseTool(shown, "It handles a child's worktree.", harmless=True)
        await call.approve(use)
        match arguments.action:
            case "review":
                return await _review(authority, arguments.path or None)
            case "merge":
                return await self._merge(child, authority, call, use)
            case "discard":
                return await self._discard(authority, call)

    async def _merge(
        self, child: SessionState, authority: Authority, call: Call, use: UseTool
    ) -> Output:
        permitted = await self.keeper.preview(child)
        if isinstance(permitted, Merge):
            with reporting(authority.worktree.path):
                diff = await permitted.diff()
            # The list comes first, so that no file hides behind the end of a long diff.
            files = "".join(f"  {spell(path)}\n" for path in permitted.paths)
            shown = f"Merge {authority.worktree.branch}:\n{files}{diff[:MAX_DIFF_CHARACTERS]}"
            hardest = await authority.hardest(authority.edits_of(permitted))
            await call.approve(EditFile(hardest, shown))
            # Not as that one edit, or the turn's checkpoint would miss the other files.
            await call.permit(use)

        async def is_as_permitted(merge: Merge) -> None:
            if not isinstance(permitted, Merge) or _essence(merge) != _essence(permitted):
                raise ToolError("Not merged: the files changed meanwhile. Review and merge again.")

        result = await self.keeper.merge(child, None, None, is_as_permitted)
        return Output(result.message, failed=result.outcome in ("conflict", "overlap"))

    async def _discard(self, authority: Authority, call: Call) -> Output:
        worktree = authority.worktree
        lost = review.describe(await review.changes(worktree))
        await call.permit(EditFile(authority.stand_in, f"Discard {worktree.branch}:\n{lost}\n"))
        await self.keeper.discard(worktree, force=True)
        return Output("Discarded.")


def _essence(merge: Merge) -> object:
    return merge.work.source.root, merge.work.tree, merge.paths


async def _review(authority: Authority, path: str | None) -> Output:
    text = (await review.diff(authority.worktree, path, authority)).diff
    if path is None:
        text = f"{review.describe(await review.changes(authority.worktree))}\n\n{text}".strip()
    if len(text) > REVIEW_CHARACTERS:
        rest = f"[Cut here. Give a path, or read the files in {authority.worktree.path}.]"
        text = f"{text[:REVIEW_CHARACTERS]}\n{rest}"
    return Output(text)
