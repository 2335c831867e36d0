"""Reading what a session has said and done."""

import msgspec
from msgspec.structs import replace

from covey.host.lifecycle import waiting_input
from covey.host.table import Context, handles
from covey.host.tree import find_entry, move_to
from covey.machine.configs import Configs
from covey.models.interface import ModelError
from covey.models.providers import Providers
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
from covey.store.images import page_length
from covey.store.live_branch import read_live_branch
from covey.store.store import Store
from covey.store.transaction import Transaction

_ABOUT_A_CALL = {
    payload.TYPE for payload in (ev.ToolStart, ev.ToolResult, ev.AskRequested, ev.AskResolved)
}


class HistoryHandlers:
    def __init__(self, store: Store, providers: Providers, configs: Configs) -> None:
        self._store = store
        self._providers = providers
        self._configs = configs

    @handles(SessionHistory)
    async def history(self, ctx: Context[History], request: SessionHistory) -> History:
        def work(tx: Transaction) -> History:
            session = tx.session(request.session_id)
            end = _end_of_page(tx, session, request)
            events = _page(tx, session.session_id, end, request.limit) if end else []
            inbox = (
                waiting_input(tx, session, waiting) for waiting in session.held + session.inbox
            )
            return History(
                events=[tx.images.attach(event) for event in events],
                has_more=bool(events) and events[0].parent is not None,
                cursor=str(tx.feed.position),
                session=session.summary(),
                inbox=[replace(each, images=tx.images.with_data(each.images)) for each in inbox],
                todos=session.todos,
                tasks=session.tasks,
            )

        return await self._store.read(work)

    @handles(SessionInspect)
    async def inspect(self, ctx: Context[ModelRequest], request: SessionInspect) -> ModelRequest:
        def work(tx: Transaction) -> tuple[SessionState, Effort, list[ev.Entry]]:
            session = tx.session(request.session_id)
            if find_entry(tx, session, request.entry).type != ev.AssistantMessage.TYPE:
                raise not_found("assistant message", str(request.entry))
            effort = move_to(tx, session, request.entry).effort
            entry = request.entry
            branch = read_live_branch(tx, session.session_id, entry, entry, is_native=True)
            return session, effort, branch.entries

        session, effort, (*sent, message) = await self._store.read(work)
        assert isinstance(message, ev.AssistantMessage)
        config = await self._configs.of(session)
        try:
            model = self._providers.open(message.model, config, session.session_id)
            return ModelRequest(message.model, msgspec.Raw(await model.request_body(sent, effort)))
        except ModelError as error:
            raise CoveyError("unavailable", error.message) from None


def _end_of_page(tx: Transaction, session: SessionState, request: SessionHistory) -> int | None:
    if request.before is not None:
        return find_entry(tx, session, request.before).parent
    return session.head if request.end is None else find_entry(tx, session, request.end).seq


def _page(tx: Transaction, session_id: str, end: int, limit: int) -> list[ev.Event]:
    page = tx.log.branch(session_id, end, limit)
    page = page[-page_length(event.data for event in reversed(page)) :]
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
