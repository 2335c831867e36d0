"""Branches, forks and compaction."""

from covey.host.branches import forks, moves
from covey.host.table import Context, handles
from covey.protocol.methods.tree import Moved, SessionBranch, SessionFork
from covey.protocol.sessions import Summary
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction


@handles(SessionBranch)
async def branch(ctx: Context[Moved], request: SessionBranch) -> Moved:
    def work(tx: Transaction, session: SessionState) -> Moved:
        moves.require_idle(session)
        entry = moves.latest_leaf(tx, session, request.entry) if request.to_leaf else request.entry
        move = moves.arrival_at(tx, session, entry)
        tx.append(session, move)
        return Moved(move.head, move.previous_head, tx.summary(session))

    moved = await ctx.change(request.session_id, work)
    session = await ctx.host.session(request.session_id)
    for feature in ctx.host.features:
        await feature.head_moved(session, moved.previous_head)
    return moved


@handles(SessionFork)
async def fork(ctx: Context[Summary], request: SessionFork) -> Summary:
    def work(tx: Transaction) -> Summary:
        origin = tx.session(request.session_id)
        entry = origin.head if request.entry is None else request.entry
        return tx.summary(forks.fork(tx, origin, entry, request.title))

    return await ctx.commit(work)
