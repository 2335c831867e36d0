"""Reviewing, merging and discarding a session's worktree, for a person or for an agent."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from covey.common.background import Background, shielded
from covey.common.locations import Location, split_machine, with_machine
from covey.features.worktrees.members import StoredMembers, as_member, worktree_of
from covey.features.worktrees.remote import RemoteWorktree, merge_target
from covey.host.places import Places
from covey.host.table import Context, handles
from covey.host.team.authority import check_descendant
from covey.machine.interface.worktrees import (
    Actor,
    MergePlan,
    MergePreview,
    MergeRequest,
    MergeSupervisor,
)
from covey.machine.machines import Machines
from covey.protocol.errors import forbidden, not_found
from covey.protocol.methods import worktrees as api
from covey.protocol.seats import is_seat, owner_of_paths
from covey.protocol.sessions import Summary
from covey.protocol.state import SessionState
from covey.protocol.worktrees import Worktree
from covey.store.store import Store

Checkpoint = Callable[[str | None, list[Path]], AbstractAsyncContextManager[None]]
"""Counts what a block does to these files as that session's work, to be shown and undone."""

Vet = Callable[[MergePlan], Awaitable[None]]


class WorktreeHandlers:
    def __init__(
        self,
        store: Store,
        places: Places,
        machines: Machines,
        checkpoint: Checkpoint,
    ) -> None:
        self._store = store
        self._places = places
        self._machines = machines
        self._checkpoint = checkpoint
        self._merges = Background()

    async def close(self) -> None:
        await self._merges.finish()

    @handles(api.WorktreeChanges)
    async def changes(
        self, ctx: Context[api.WorktreeReview], request: api.WorktreeChanges
    ) -> api.WorktreeReview:
        session, _ = await self._target(ctx, request.session_id)
        return await self.review_of(session)

    @handles(api.WorktreeDiff)
    async def diff(
        self, ctx: Context[api.WorktreePatch], request: api.WorktreeDiff
    ) -> api.WorktreePatch:
        session, agent_id = await self._target(ctx, request.session_id)
        return await self.diff_of(session, request.path, agent_id)

    @handles(api.WorktreeMerge)
    async def merge(
        self, ctx: Context[api.WorktreeMergeResult], request: api.WorktreeMerge
    ) -> api.WorktreeMergeResult:
        session, agent_id = await self._target(ctx, request.session_id)

        async def vet(plan: MergePlan) -> None:
            if agent_id:
                await self._require_own_machine(agent_id, session)
                await self._require_allowed(agent_id, worktree_of(session), plan.files)
            target = self._machines.named(merge_target(session).machine)
            await target.scripts.suspect_files(plan.files)

        return await self.merge_vetted(
            session,
            vet,
            request.message,
            request.revision,
            squash=request.squash,
            agent_id=agent_id,
        )

    @handles(api.WorktreeDiscard)
    async def discard(self, ctx: Context[Summary], request: api.WorktreeDiscard) -> Summary:
        session, agent_id = await self._target(ctx, request.session_id)
        worktree, force = worktree_of(session), request.force
        if agent_id:
            await self._require_allowed(agent_id, worktree, [])
            force = force and await self._machines.of(session).worktrees.is_unmerged(worktree)
            if force and (await self._store.session(agent_id)).mode != "full":
                message = "Dropping unmerged work needs approval, and a script cannot ask."
                raise forbidden(message, "session", agent_id)
        await self._discard(ctx, session.machine, worktree, force)
        return (await self._store.session(request.session_id)).summary()

    @handles(api.WorktreeList)
    async def listing(
        self, ctx: Context[api.WorktreeListing], request: api.WorktreeList
    ) -> api.WorktreeListing:
        listed = []
        for machine in (None, *self._machines.connected()):
            for each in await self._machines.named(machine).worktrees.listing():
                sessions = await self._members(machine, each.path).sessions()
                title = (sessions[0].title if sessions else "") or each.title
                session_ids = [session.session_id for session in sessions]
                path = with_machine(machine, each.path)
                listed.append(replace(each, path=path, title=title, session_ids=session_ids))
        return api.WorktreeListing(listed)

    @handles(api.WorktreeRemove)
    async def remove(
        self, ctx: Context[api.WorktreeRemoved], request: api.WorktreeRemove
    ) -> api.WorktreeRemoved:
        machine, path = split_machine(request.path)
        worktrees = self._machines.named(machine).worktrees
        if (worktree := await worktrees.find(path)) is None:
            raise not_found("worktree", request.path)
        return api.WorktreeRemoved(await self._discard(ctx, machine, worktree, request.force))

    async def _discard(
        self, ctx: Context[Any], machine: str | None, worktree: Worktree, force: bool
    ) -> str:
        """Returns the git ref that keeps its unmerged work."""
        worktrees = self._machines.named(machine).worktrees
        members = self._members(machine, worktree.path)
        discarded = await worktrees.discard(worktree, members, force=force)

        async def undo() -> None:
            await worktrees.bring_back(discarded, members)
            await members.tell_of_return()

        if worktree.state != "discarded":
            ctx.undo = undo
        return discarded.kept

    async def review_of(self, session: SessionState) -> api.WorktreeReview:
        if remote := self._remote(session):
            return await remote.review()
        return await self._machines.of(session).worktrees.review(worktree_of(session))

    async def diff_of(
        self, session: SessionState, file: str | None, agent_id: str | None
    ) -> api.WorktreePatch:
        """What that agent may not read is left out."""
        folder = Location(session.machine, Path(session.folder))
        reader = await self.actor_at(agent_id, folder) if agent_id else None
        if remote := self._remote(session):
            return await remote.diff(file, reader)
        return await self._machines.of(session).worktrees.diff(worktree_of(session), file, reader)

    async def preview_of(self, session: SessionState) -> MergePreview | None:
        if remote := self._remote(session):
            return await remote.preview()
        return await self._machines.of(session).worktrees.preview(as_member(session))

    async def merge_vetted(
        self,
        session: SessionState,
        vet: Vet,
        message: str | None = None,
        revision: str | None = None,
        *,
        squash: bool = False,
        agent_id: str | None,
    ) -> api.WorktreeMergeResult:
        """`vet` refuses a merge by raising. What is merged counts as the parent's work.

        `agent_id` is the session that asks for it, or None for a person.
        """
        agent = await self._store.session(agent_id) if agent_id else None
        worktree = worktree_of(session)
        actor = await self.actor(session.session_id)
        request = MergeRequest(
            worktree,
            actor,
            message,
            revision,
            squash,
            by_person=agent is None,
            may_run_hooks=not (agent and is_seat(agent.machine)),
        )
        supervisor = _Supervisor(vet, partial(self._checkpoint, session.parent_id))

        async def merge() -> api.WorktreeMergeResult:
            async with supervisor.cleanup:
                members = self._members(session.machine, worktree.path)
                merger = self._remote(session) or self._machines.of(session).worktrees
                return await merger.merge(request, members, supervisor)

        merging = self._merges.start(merge())
        try:
            return await shielded(merging)
        finally:
            # A cancel waits for a change that has begun: half a checkout is the worst outcome.
            if not supervisor.has_begun:
                merging.cancel()
            await asyncio.wait([merging])

    async def check_authority(self, agent_id: str, session: SessionState) -> None:
        """An agent may handle only a worktree that was made for one of its descendants."""
        check_descendant(agent_id, session, "handle the worktrees of")
        owner_id = Path(worktree_of(session).path).name
        owner = await self._store.read(lambda tx: tx.find(owner_id))
        if owner is None or agent_id not in owner.ancestors:
            message = (
                "That session only shares a worktree, which was not made for a child of yours."
            )
            raise forbidden(message, "session", session.session_id)

    async def actor(self, session_id: str) -> Actor:
        """The session is read afresh, since its mode may have changed."""
        session = await self._store.session(session_id)
        return Actor(await self._places.of(session), session.mode)

    async def actor_at(self, agent_id: str, folder: Location) -> Actor:
        """On another machine an agent's own folder means nothing, so it is judged in `folder`."""
        agent = await self._store.session(agent_id)
        if owner_of_paths(agent.machine) != owner_of_paths(folder.machine):
            agent = replace(agent, machine=folder.machine, cwd=str(folder.path), add_dirs=[])
        return Actor(await self._places.of(agent), agent.mode)

    async def _target(self, ctx: Context[Any], session_id: str) -> tuple[SessionState, str | None]:
        """The session of a request, and the id of the agent that asks, unless a person does."""
        session = await self._store.session(session_id)
        if ctx.actor is None:
            return session, None
        await self.check_authority(ctx.actor.session_id, session)
        return session, ctx.actor.session_id

    async def _require_own_machine(self, agent_id: str, session: SessionState) -> None:
        agent, target = await self._store.session(agent_id), merge_target(session)
        if agent.mode != "full" and owner_of_paths(agent.machine) != owner_of_paths(target.machine):
            message = f"A merge into {target} needs approval, and a script cannot ask."
            raise forbidden(message, "session", agent_id)

    async def _require_allowed(self, agent_id: str, worktree: Worktree, files: list[Path]) -> None:
        """Refuse unless the agent could edit these files without asking."""
        worktrees = self._machines.of(await self._store.session(agent_id)).worktrees
        verdict = await worktrees.judge(await self.actor(agent_id), worktree, files)
        if verdict.decision != "allow":
            raise forbidden(verdict.reason, "session", agent_id)

    def _remote(self, session: SessionState) -> RemoteWorktree | None:
        if worktree_of(session).merges_into:
            return RemoteWorktree(self._machines, self._places, session)
        return None

    def _members(self, machine: str | None, path: str) -> StoredMembers:
        return StoredMembers(self._store, machine, path)


class _Supervisor(MergeSupervisor):
    def __init__(
        self,
        vet: Vet,
        checkpoint: Callable[[list[Path]], AbstractAsyncContextManager[None]],
    ) -> None:
        self._vet = vet
        self._checkpoint = checkpoint
        self.has_begun = False
        self.cleanup = AsyncExitStack()
        """It ends the checkpoint, also if the change fails."""

    async def vet(self, plan: MergePlan) -> None:
        await self._vet(plan)

    async def before_change(self, files: list[Path]) -> None:
        self.has_begun = True
        await self.cleanup.enter_async_context(self._checkpoint(files))

    async def after_change(self) -> None:
        await self.cleanup.aclose()
