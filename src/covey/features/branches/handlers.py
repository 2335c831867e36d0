"""Branches, forks and compaction."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from covey.features.branches import forks, moves, outline
from covey.features.branches.carrying import Carried, summarise_branch
from covey.features.branches.feature import Branches
from covey.features.checkpoints.feature import Checkpoints
from covey.features.checkpoints.leases import Move, begin_restore, require_no_restore
from covey.host.inputs import checked
from covey.host.table import Context, handles
from covey.protocol.content import Limits
from covey.protocol.errors import conflict, invalid
from covey.protocol.events import Input, TurnStart
from covey.protocol.methods import tree as api
from covey.protocol.methods.request import Done
from covey.protocol.methods.tree import Moved
from covey.protocol.sessions import Summary
from covey.protocol.state import SessionState
from covey.protocol.tree import EntryLabelled
from covey.store.transaction import Transaction

MoveRequest = api.SessionBranch | api.SessionEdit | api.SessionRetry
Destination = Callable[[Transaction, SessionState], int]
Start = Callable[[Transaction, SessionState], str | None]
"""Opens a turn, and returns the id of its input if it has one."""


@handles(api.SessionBranch)
async def branch(ctx: Context[Moved], request: api.SessionBranch) -> Moved:
    def destination(tx: Transaction, session: SessionState) -> int:
        entry = moves.find_entry(tx, session, request.entry).seq
        return moves.latest_leaf(tx, session, entry) if request.to_leaf else entry

    return await _move(ctx, request, destination)


@handles(api.SessionEdit)
async def edit(ctx: Context[Moved], request: api.SessionEdit) -> Moved:
    current = await ctx.host.session(request.session_id)
    old, above = await ctx.host.store.read(
        lambda tx: moves.message_to_edit(tx, current, request.entry)
    )
    new = Input("", "queue", request.text)
    if request.keep_attachments:
        new = replace(new, images=old.images, files=old.files)
    new = await ctx.host.features.rewrite_input(current, checked(new))
    return await _move(ctx, request, lambda tx, session: above, partial(moves.start_with, new=new))


@handles(api.SessionRetry)
async def retry(ctx: Context[Moved], request: api.SessionRetry) -> Moved:
    def destination(tx: Transaction, session: SessionState) -> int:
        entry = session.head if request.entry is None else request.entry
        return moves.message_to_retry(tx, session, entry)

    return await _move(ctx, request, destination, moves.start_retry)


async def _move(
    ctx: Context[Moved], request: MoveRequest, destination: Destination, start: Start | None = None
) -> Moved:
    """The move, its summary, the claim on its files and its turn's start are one transaction."""
    host, branches = ctx.host, ctx.host.feature(Branches)
    checkpoints = host.feature(Checkpoints)
    carried, summarised_head, has_moved = None, None, False
    files = Move(0, 0, request.include, request.exclude)
    await checkpoints.catch_up(request.session_id)
    if request.include or request.exclude:
        await _check_paths(ctx, request, destination)
    if request.summarise:
        carried, summarised_head = await _summarise(ctx, request.session_id, destination)

    def work(tx: Transaction, session: SessionState) -> Moved:
        nonlocal has_moved
        moves.require_idle(session)
        require_no_restore(tx, session.session_id)
        if summarised_head not in (None, session.head):
            message = "The session went on while its branch was being summarised. Try again."
            raise conflict(message, "session", session.session_id)
        move = moves.arrival_at(tx, session, destination(tx, session))
        if start:  # To try the same with another model is what a retry is often for.
            move = replace(move, model=session.model, effort=session.effort)
        tx.append(session, replace(move, summary_usage=carried.usage if carried else None))
        if carried:
            tx.append(session, carried.note)
        if request.restore_files:
            files.origin, files.target, files.seq = move.previous_head, move.head, session.seq
            begin_restore(tx, session.session_id, host.store.presence.name, files)
        input_id = start(tx, session) if start else None
        has_moved = True
        return Moved(move.head, move.previous_head, tx.summary(session), input_id)

    with branches.moving(request.session_id):
        moved = await ctx.change(request.session_id, work)
        if not has_moved:  # another process had the same request
            return moved
        session = await host.session(request.session_id)
        if request.restore_files:
            moved = replace(moved, restored=await checkpoints.restores.for_move(session, files))
        await branches.announce_move(session, moved.previous_head)
    return moved


async def _check_paths(ctx: Context[Moved], request: MoveRequest, destination: Destination) -> None:
    """A wrong path refuses the whole move, so it must be found before the head has moved."""
    if not request.restore_files:
        raise invalid("include and exclude need restoreFiles.", field="$.restoreFiles")
    session = await ctx.host.session(request.session_id)
    moves.require_idle(session)
    target = await ctx.host.store.read(lambda tx: destination(tx, session))
    move = Move(session.head, target, request.include, request.exclude)
    await ctx.host.feature(Checkpoints).restores.preview(session, move)


async def _summarise(
    ctx: Context[Moved], session_id: str, destination: Destination
) -> tuple[Carried | None, int]:
    """A summary of what the move leaves behind, and the head as of which that is."""
    session = await ctx.host.session(session_id)
    moves.require_idle(session)
    entries = await ctx.host.store.read(
        lambda tx: moves.left_behind(tx, session, destination(tx, session))
    )
    return await summarise_branch(ctx.host, session, entries), session.head


@handles(api.SessionFork)
async def fork(ctx: Context[Summary], request: api.SessionFork) -> Summary:
    def work(tx: Transaction) -> Summary:
        origin = tx.session(request.session_id)
        entry = origin.head if request.entry is None else request.entry
        return tx.summary(forks.fork(tx, origin, entry, request.title))

    return await ctx.commit(work)


@handles(api.SessionLabel)
async def label(ctx: Context[Done], request: api.SessionLabel) -> Done:
    def work(tx: Transaction) -> Done:
        session = tx.session(request.session_id)
        entry = moves.find_entry(tx, session, request.entry)
        tx.append(session, EntryLabelled(entry.seq, " ".join(request.label.split())))
        return Done()

    return await ctx.commit(work)


@handles(api.SessionTree)
async def tree(ctx: Context[api.Tree], request: api.SessionTree) -> api.Tree:
    def work(tx: Transaction) -> api.Tree:
        session = tx.session(request.session_id)
        return api.Tree(session.head, outline.nodes_of(tx, session))

    return await ctx.host.store.read(work)


@handles(api.SessionSiblings)
async def siblings(
    ctx: Context[api.BranchPoints], request: api.SessionSiblings
) -> api.BranchPoints:
    def work(tx: Transaction) -> api.BranchPoints:
        return api.BranchPoints(outline.siblings_of(tx, tx.session(request.session_id)))

    return await ctx.host.store.read(work)


@handles(api.SessionCompact)
async def compact(ctx: Context[Summary], request: api.SessionCompact) -> Summary:
    def work(tx: Transaction, session: SessionState) -> Summary:
        moves.require_idle(session)
        if session.head == moves.ROOT:
            raise invalid("There is nothing to compact yet.")
        tx.append(session, TurnStart(Limits(), "compact", request.note.strip()))
        return tx.summary(session)

    return await ctx.change(request.session_id, work)
