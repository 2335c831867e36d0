"""Starting, stopping and resuming work, and asking how it ended."""

import asyncio
from contextlib import suppress

from covey.host.inputs import enqueue, prepare_input
from covey.host.table import Context, digest_of, handles
from covey.protocol import events as ev
from covey.protocol.content import Limits
from covey.protocol.errors import not_found
from covey.protocol.methods.sessions import (
    Queued,
    ReplyState,
    SessionCancel,
    SessionPrompt,
    SessionReply,
    SessionResume,
)
from covey.protocol.sessions import Reply, Summary
from covey.protocol.state import SessionState
from covey.store.receipts import ReceiptKey
from covey.store.transaction import Transaction

CANCEL_SECONDS = 5
"""How long a cancel waits for an owner that is alive but frozen. It is committed either way."""


@handles(SessionPrompt)
async def prompt(ctx: Context[Queued], request: SessionPrompt) -> Queued:
    new = await prepare_input(request)
    scope = f"{request.METHOD}:{request.session_id}"
    key = request.key and ReceiptKey(scope, request.key, digest_of(request))

    def work(tx: Transaction, session: SessionState) -> Queued:
        if key and (input_id := tx.receipts.answer(key)):
            return Queued(input_id)
        input_id = enqueue(tx, session, new)
        if key:
            tx.receipts.keep_with_session(key, input_id, session.session_id)
        return Queued(input_id)

    return await ctx.change(request.session_id, work)


@handles(SessionCancel)
async def cancel(ctx: Context[Summary], request: SessionCancel) -> Summary:
    def stop(tx: Transaction, session: SessionState) -> Summary:
        if session.stopped_by != "person":
            tx.append(session, ev.SessionStopped("person"))
        return tx.summary(session)

    def has_stopped(tx: Transaction) -> bool:
        turn = tx.session(request.session_id).turn
        return turn is None or not turn.cancelled

    await ctx.change(request.session_id, stop)
    with suppress(TimeoutError):
        async with asyncio.timeout(CANCEL_SECONDS):
            await ctx.host.store.until(has_stopped)
    return await ctx.host.store.read(lambda tx: tx.session(request.session_id).summary())


@handles(SessionResume)
async def resume(ctx: Context[Summary], request: SessionResume) -> Summary:
    def work(tx: Transaction, session: SessionState) -> Summary:
        if session.stopped_by:
            tx.append(session, ev.SessionResumed())
        if not session.needs_runner and session.last_outcome in ("failed", "limit", "interrupted"):
            tx.append(session, ev.TurnStart(Limits()))
        return tx.summary(session)

    return await ctx.change(request.session_id, work)


@handles(SessionReply)
async def reply(ctx: Context[ReplyState], request: SessionReply) -> ReplyState:
    def work(tx: Transaction) -> ReplyState:
        return ReplyState(_reply_to(tx, tx.session(request.session_id), request.input_id))

    return await ctx.host.store.read(work)


def _reply_to(tx: Transaction, session: SessionState, input_id: str) -> Reply | None:
    if session.waiting(input_id):
        if session.stopped_by and not session.turn:
            return Reply("cancelled" if session.stopped_by == "person" else "interrupted", "")
        return None

    log, session_id = tx.log, session.session_id
    queued_at = int(input_id) if input_id.isdecimal() and len(input_id) < 16 else session.seq
    left = log.first(session_id, [ev.UserMessage, ev.InputRemoved], queued_at, input_id)
    if left is None:
        raise not_found("input", input_id)
    if left.type == ev.InputRemoved.TYPE:
        return Reply("cancelled", "")
    ended = log.first(session_id, [ev.TurnEnd], left.seq)
    if ended is None:
        return None
    end = ended.expect(ev.TurnEnd)
    said = log.last(session_id, ev.AssistantMessage, left.seq, ended.seq)
    return Reply(end.outcome, said.expect(ev.AssistantMessage).text if said else "", end.error)
