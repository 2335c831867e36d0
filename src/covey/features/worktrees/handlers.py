"""Reviewing, merging and discarding a session's worktree. What does the work loads on first use."""

from typing import TYPE_CHECKING, Any

from covey.features.scripts.feature import Scripts
from covey.features.worktrees.feature import Worktrees
from covey.features.worktrees.members import worktree_of
from covey.host.table import Context, handles
from covey.protocol.methods import worktrees as api
from covey.protocol.sessions import Summary
from covey.protocol.state import SessionState

if TYPE_CHECKING:
    from covey.features.worktrees.authority import Authority
    from covey.machine.local.worktrees.merging import Merge


@handles(api.WorktreeChanges)
async def changes(
    ctx: Context[api.WorktreeReview], request: api.WorktreeChanges
) -> api.WorktreeReview:
    from covey.features.worktrees import review

    session, _ = await _target(ctx, request.session_id)
    return await review.changes(ctx.host.feature(Worktrees).keeper, worktree_of(session))


@handles(api.WorktreeDiff)
async def diff(ctx: Context[api.WorktreePatch], request: api.WorktreeDiff) -> api.WorktreePatch:
    from covey.features.worktrees import review

    session, authority = await _target(ctx, request.session_id)
    keeper = ctx.host.feature(Worktrees).keeper
    return await review.diff(keeper, worktree_of(session), request.path, authority)


@handles(api.WorktreeMerge)
async def merge(
    ctx: Context[api.WorktreeMergeResult], request: api.WorktreeMerge
) -> api.WorktreeMergeResult:
    session, authority = await _target(ctx, request.session_id)

    async def vet(planned: "Merge") -> None:
        if authority:
            await authority.require(authority.edits_of(planned))
        root = planned.work.source.root
        await ctx.host.feature(Scripts).reviews.suspect(root / path for path in planned.paths)

    keeper = ctx.host.feature(Worktrees).keeper
    return await keeper.merge(session, request.message, request.revision, vet)


@handles(api.WorktreeDiscard)
async def discard(ctx: Context[Summary], request: api.WorktreeDiscard) -> Summary:
    session, authority = await _target(ctx, request.session_id)
    keeper, worktree = ctx.host.feature(Worktrees).keeper, worktree_of(session)
    force = request.force
    if authority:
        await authority.require([authority.stand_in])
        if force := force and await keeper.is_unmerged(worktree):
            await authority.require_leave_to_drop_work()
    await keeper.discard(worktree, force=force)
    return (await ctx.host.session(request.session_id)).summary()


@handles(api.WorktreeList)
async def list_worktrees(
    ctx: Context[api.WorktreeListing], request: api.WorktreeList
) -> api.WorktreeListing:
    return api.WorktreeListing(await ctx.host.feature(Worktrees).keeper.listing())


@handles(api.WorktreeRemove)
async def remove(
    ctx: Context[api.WorktreeRemoved], request: api.WorktreeRemove
) -> api.WorktreeRemoved:
    keeper = ctx.host.feature(Worktrees).keeper
    return api.WorktreeRemoved(await keeper.remove(request.path, force=request.force))


async def _target(ctx: Context[Any], session_id: str) -> "tuple[SessionState, Authority | None]":
    """A person needs no `Authority`."""
    from covey.features.worktrees.authority import Authority

    session = await ctx.host.session(session_id)
    if ctx.actor is None:
        return session, None
    return session, await Authority.over(ctx.host, ctx.actor.session_id, session)
