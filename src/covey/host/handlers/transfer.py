"""Moving whole sessions between homes."""

import re

import msgspec
from msgspec.structs import replace

from covey.host import lifecycle
from covey.host.feature import Features
from covey.host.table import Context, handles
from covey.host.team import replies
from covey.protocol import events as ev
from covey.protocol.errors import conflict, invalid
from covey.protocol.methods.sessions import Imported, Log, SessionImport, SessionLog
from covey.protocol.mounts import MountRemoved
from covey.protocol.state import SessionState
from covey.protocol.tree import HeadMoved
from covey.store.store import Store
from covey.store.transaction import Transaction

LATEST_TIME = 2**53


class TransferHandlers:
    def __init__(self, store: Store, features: Features) -> None:
        self._store = store
        self._features = features

    @handles(SessionLog)
    async def log(self, ctx: Context[Log], request: SessionLog) -> Log:
        def work(tx: Transaction) -> Log:
            session = tx.session(request.session_id)
            stored = tx.log.after(session.session_id, request.after, request.limit)
            events = tx.images.attach_page(stored)
            return Log(events, has_more=bool(events) and events[-1].seq < session.seq)

        return await self._store.read(work)

    @handles(SessionImport)
    async def import_session(self, ctx: Context[Imported], request: SessionImport) -> Imported:
        session_id, events = request.session_id, request.events

        def work(tx: Transaction) -> Imported:
            _check_log(events)
            if existing := tx.find(session_id):
                if _outline(tx.log.after(session_id, 0, len(events))) != _outline(events):
                    message = f"Session {session_id} is here already, with another history."
                    raise conflict(f"{message} Delete it first.", "session", session_id)
                return Imported(existing.summary(), created=False)
            session = tx.restore(session_id, events)
            _stop_work(tx, session)
            if session.add_dirs:  # a file from elsewhere does not choose what may be changed here
                tx.append(session, ev.SessionChanged(add_dirs=[]))
            summary = tx.summary(session)
            for feature in self._features:
                feature.imported(tx, session)
            return Imported(summary, created=True)

        return await ctx.commit(work)


def _outline(events: list[ev.Event]) -> list[tuple[str, int]]:
    return [(event.type, event.time) for event in events]


def _check_log(events: list[ev.Event]) -> None:
    entries = {1}
    for seq, event in enumerate(events, start=1):
        if problem := _problem_of(event, seq, entries):
            raise invalid(
                f"Event {seq} cannot be imported: {problem}.", field=f"$.events[{seq - 1}]"
            )
        if event.parent is not None:
            entries.add(seq)


def _problem_of(event: ev.Event, seq: int, entries: set[int]) -> str | None:
    try:
        payload = event.decode()
    except msgspec.DecodeError as error:
        return f"its data is not that of a {event.type} ({error})"
    if event.seq != seq:
        return f"its seq is {event.seq}, so events are missing or out of order"
    if not 0 <= event.time < LATEST_TIME:
        return "its time is out of range"
    if isinstance(payload, ev.SessionCreated) != (seq == 1):
        return "a log starts with its only session/created"
    if payload and isinstance(payload, ev.Entry) != (event.parent is not None):
        return "entries have a parent, and other events have none"
    if event.parent is not None and event.parent not in entries:
        return f"its parent {event.parent} is not an earlier entry"
    if isinstance(payload, HeadMoved) and payload.head not in entries:
        return f"its head {payload.head} is not an earlier entry"
    if isinstance(payload, ev.AskRequested) and not re.fullmatch(r"[\w-]+", payload.ask.ask_id):
        return "its askId is not an id"
    return None


def _stop_work(tx: Transaction, session: SessionState) -> None:
    replies.disown(tx, session)
    if session.true_status() != "idle":
        lifecycle.interrupt(tx, session, "The session was exported in the middle of this turn.")
    for ask in list(session.asks):
        tx.append(session, ev.AskResolved(ask.ask_id))
    for task in [task for task in session.tasks if task.state == "running"]:
        tx.append(session, ev.TaskChanged(replace(task, state="lost")))
    for mount in list(session.mounts):
        tx.append(session, MountRemoved(mount.server))
