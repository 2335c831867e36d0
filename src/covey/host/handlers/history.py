"""Reading what a session has said and done."""

from pathlib import Path

import msgspec

from covey.host.branches.moves import arrival_at, find_entry
from covey.host.lifecycle import waiting_input
from covey.host.table import Context, handles
from covey.models.interface import ModelError
from covey.protocol import events as ev
from covey.protocol.base import Effort
from covey.protocol.errors import CoveyError, not_found
from covey.protocol.methods.sessions import (
    History,
    ModelRequest,
    SessionHistory,
    SessionInspect,
)
from covey.protocol.state import SessionState
from covey.protocol.steps import entries_of
from covey.store.transaction import Transaction

_ABOUT_A_CALL = {
    payload.TYPE for payload in (ev.ToolStart, ev.ToolResult, ev.AskRequested, ev.AskResolved)
}


@handles(SessionHistory)
async def history(ctx: Context[History], request: SessionHistory) -> History:
    def work(tx: Transaction) -> History:
        session = tx.session(request.session_id)
        end = _end_of_page(tx, session, request)
        events = _page(tx, session.session_id, end, request.limit) if end else []
        return History(
            events=events,
            has_more=bool(events) and events[0].parent is not None,
            cursor=str(tx.feed.position),
            session=session.summary(),
            inbox=[waiting_input(tx, session, waiting) for waiting in session.inbox],
            todos=session.todos,
            tasks=session.tasks,
        )

    return await ctx.host.store.read(work)


@handles(SessionInspect)
async def inspect(ctx: Context[ModelRequest], request: SessionInspect) -> ModelRequest:
    def work(tx: Transaction) -> tuple[SessionState, Effort, list[ev.Entry]]:
        session = tx.session(request.session_id)
        if find_entry(tx, session, request.entry).type != ev.AssistantMessage.TYPE:
            raise not_found("assistant message", str(request.entry))
        effort = arrival_at(tx, session, request.entry).effort
        return session, effort, entries_of(tx.log.branch(session.session_id, request.entry))

    session, effort, (*sent, message) = await ctx.host.store.read(work)
    assert isinstance(message, ev.AssistantMessage)
    try:
        model = ctx.host.providers.open(message.model, Path(session.cwd), session.session_id)
        return ModelRequest(message.model, msgspec.Raw(await model.request_body(sent, effort)))
    except ModelError as error:
        raise CoveyError("unavailable", error.message) from None


def _end_of_page(tx: Transaction, session: SessionState, request: SessionHistory) -> int | None:
    if request.before is not None:
        return find_entry(tx, session, request.before).parent
    return session.head if request.end is None else find_entry(tx, session, request.end).seq


def _page(tx: Transaction, session_id: str, end: int, limit: int) -> list[ev.Event]:
    page = tx.log.branch(session_id, end, limit)
    while _starts_among_calls(page) and page[0].parent:
        page[:0] = tx.log.branch(session_id, page[0].parent, 1)
    return page


def _starts_among_calls(page: list[ev.Event]) -> bool:
    for event in page:
        if event.type == ev.AssistantMessage.TYPE:
            break
        if event.type in _ABOUT_A_CALL:
            return True
    return False
