"""The tool with which an agent reviews, merges and discards its children's worktrees."""

from dataclasses import dataclass

import msgspec

from covey.agents.tools import Call, Output, Tool, ToolError
from covey.features.worktrees import review
from covey.features.worktrees.authority import Authority
from covey.features.worktrees.declaration import WORKTREE, Arguments
from covey.features.worktrees.keeper import Keeper, reporting
from covey.features.worktrees.merger import describe_target, name_some
from covey.host.services import Services
from covey.machine.local.diffs import MAX_DIFF_CHARACTERS
from covey.machine.local.paths import spell
from covey.machine.local.worktrees.merging import Merge
from covey.machine.needs import EditFile, UseTool
from covey.protocol.state import SessionState
from covey.protocol.worktrees import describe_kept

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
                return await _review(self.keeper, authority, arguments.path or None)
            case "merge":
                return await self._merge(child, authority, call, use)
            case "discard":
                return await self._discard(authority, call, use)

    async def _merge(
        self, child: SessionState, authority: Authority, call: Call, use: UseTool
    ) -> Output:
        permitted = await self.keeper.preview(child)
        if isinstance(permitted, Merge):
            with reporting(authority.worktree.path):
                diff = await permitted.diff()
            # The list comes first, so that no file hides behind the end of a long diff.
            files = "".join(f"  {spell(path)}\n" for path in permitted.paths)
            heading = f"Merge {authority.worktree.branch} into {describe_target(permitted.work)}"
            shown = f"{heading}:\n{files}{diff[:MAX_DIFF_CHARACTERS]}"
            hardest = await authority.hardest(authority.edits_of(permitted))
            await call.approve(EditFile(hardest, shown))
            # Not as that one edit, or the turn's checkpoint would miss the other files.
            await call.permit(use)

        async def is_as_permitted(merge: Merge) -> None:
            if not isinstance(permitted, Merge) or _essence(merge) != _essence(permitted):
                raise ToolError("Not merged: the files changed meanwhile. Review and merge again.")

        result = await self.keeper.merge(child, None, None, is_as_permitted)
        return Output(result.message, failed=result.outcome not in ("merged", "nothing"))

    async def _discard(self, authority: Authority, call: Call, use: UseTool) -> Output:
        worktree = authority.worktree
        drops_work = await self.keeper.is_unmerged(worktree)
        if drops_work and not await authority.is_denied(authority.stand_in):
            found = await review.changes(self.keeper, worktree)
            paths = [*(file.path for file in found.files), *found.left_out]
            what = name_some(paths) if paths else "commits"
            why = f"Discarding {worktree.branch} drops work that is not merged: {what}."
            await call.permit(UseTool(use.arguments, why, allow_always=False))
        else:
            await call.permit(EditFile(authority.stand_in, f"Discard {worktree.branch}\n"))
        kept = await self.keeper.discard(worktree, force=drops_work)
        return Output(f"Discarded.{describe_kept(kept)}")


def _essence(merge: Merge) -> object:
    return merge.work.revision, merge.paths


async def _review(keeper: Keeper, authority: Authority, path: str | None) -> Output:
    text = (await review.diff(keeper, authority.worktree, path, authority)).diff
    if path is None:
        listing = review.describe(await review.changes(keeper, authority.worktree))
        text = f"{listing}\n\n{text}".strip()
    if len(text) > REVIEW_CHARACTERS:
        rest = f"[Cut here. Give a path, or read the files in {authority.worktree.path}.]"
        text = f"{text[:REVIEW_CHARACTERS]}\n{rest}"
    return Output(text)
