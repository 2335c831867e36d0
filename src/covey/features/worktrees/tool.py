"""The tool with which an agent reviews, merges and discards its children's worktrees."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from covey.agents.tools import Call, Output, ToolError
from covey.common.locations import Location
from covey.features.worktrees.command import describe_review
from covey.features.worktrees.handlers import WorktreeHandlers
from covey.features.worktrees.members import StoredMembers, worktree_of
from covey.features.worktrees.remote import merge_target
from covey.host.feature import ToolDeclaration
from covey.machine.interface.worktrees import TOOL_NAME, EditVerdict, MergePlan
from covey.machine.machines import Machines
from covey.machine.needs import EditFile, UseTool
from covey.protocol.state import SessionState
from covey.protocol.worktrees import Worktree, describe_kept, name_some
from covey.store.store import Store

REVIEW_CHARACTERS = 30_000

DESCRIPTION = (
    "Review, merge or discard a child's worktree. It began at your last commit, without your "
    "uncommitted changes. Merging commits its work to your branch. Discarding removes the "
    "worktree, and asks the user first if work is not merged."
)


class Arguments(Struct, omit_defaults=True):
    session_id: str
    action: Literal["review", "merge", "discard"]
    path: Annotated[str | None, Meta(description="Review only this file")] = None


WORKTREE = ToolDeclaration(TOOL_NAME, DESCRIPTION, Arguments, read_only=False)


class WorktreeTool(Struct, frozen=True):
    store: Store
    machines: Machines
    handlers: WorktreeHandlers
    agent_id: str

    async def run(self, arguments: Arguments, call: Call) -> Output:
        child = await self.store.session(arguments.session_id)
        await self.handlers.check_authority(self.agent_id, child)
        shown = msgspec.json.encode(arguments).decode()
        use = UseTool(shown, "It handles a child's worktree.", harmless=True)
        await call.approve(use)
        match arguments.action:
            case "review":
                return await self._review(child, arguments.path or None)
            case "merge":
                return await self._merge(child, call, use)
            case "discard":
                return await self._discard(child, call, use)

    async def _review(self, child: SessionState, file: str | None) -> Output:
        text = (await self.handlers.diff_of(child, file, self.agent_id)).diff
        if file is None:
            text = f"{describe_review(await self.handlers.review_of(child))}\n\n{text}".strip()
        if len(text) > REVIEW_CHARACTERS:
            rest = f"[Cut here. Give a path, or read the files in {worktree_of(child).path}.]"
            text = f"{text[:REVIEW_CHARACTERS]}\n{rest}"
        return Output(text)

    async def _merge(self, child: SessionState, call: Call, use: UseTool) -> Output:
        worktree = worktree_of(child)
        await StoredMembers(self.store, child.machine, worktree.path).check_idle(jobs_too=False)
        preview = await self.handlers.preview_of(child)
        elsewhere = await self._checkout_elsewhere(child)
        if preview:
            strictest = await self._judge(merge_target(child), worktree, preview.plan.files)
            if elsewhere and strictest.decision != "deny":
                # As an edit, it would pass for one of the same path on the agent's own machine.
                why = f"It merges {worktree.branch} into {elsewhere}, on another machine."
                must_ask = strictest.decision == "ask"
                await call.approve(
                    UseTool(use.arguments, why, allow_always=False, must_ask=must_ask)
                )
            else:
                await call.approve(EditFile(strictest.path, preview.description))
            # The call starts as a tool. As that one edit, its checkpoint would miss other files.
            await call.permit(use)

        async def require_as_previewed(plan: MergePlan) -> None:
            if preview is None or plan != preview.plan:
                raise ToolError("Not merged: the files changed meanwhile. Review and merge again.")

        result = await self.handlers.merge_vetted(
            child, require_as_previewed, agent_id=self.agent_id
        )
        text = result.message
        if elsewhere:
            text += f"\nThat checkout is {elsewhere}, on another machine. Yours has not changed."
        return Output(text, failed=result.outcome not in ("merged", "nothing"))

    async def _checkout_elsewhere(self, child: SessionState) -> str | None:
        """Where a merge goes, if not to the agent's machine. A pool's work comes home."""
        own = (await self.store.session(self.agent_id)).machine
        target = merge_target(child)
        if target.machine == own or self.machines.pool_of(target.machine):
            return None
        return str(target)

    async def _discard(self, child: SessionState, call: Call, use: UseTool) -> Output:
        worktrees, worktree = self.machines.of(child).worktrees, worktree_of(child)
        drops_work = await worktrees.is_unmerged(worktree)
        agent = await self.store.session(self.agent_id)
        verdict = await self._judge(Location(agent.machine, Path(agent.cwd)), worktree, [])
        if drops_work and verdict.decision != "deny":
            review = await worktrees.review(worktree)
            paths = [*(file.path for file in review.files), *review.left_out]
            what = name_some(paths) if paths else "commits"
            why = f"Discarding {worktree.branch} drops work that is not merged: {what}."
            await call.permit(UseTool(use.arguments, why, allow_always=False))
        else:
            await call.permit(EditFile(verdict.path, f"Discard {worktree.branch}\n"))
        members = StoredMembers(self.store, child.machine, worktree.path)
        discarded = await worktrees.discard(worktree, members, force=drops_work)
        return Output(f"Discarded.{describe_kept(discarded.kept)}")

    async def _judge(self, folder: Location, worktree: Worktree, files: list[Path]) -> EditVerdict:
        actor = await self.handlers.actor_at(self.agent_id, folder)
        return await self.machines.named(folder.machine).worktrees.judge(actor, worktree, files)
