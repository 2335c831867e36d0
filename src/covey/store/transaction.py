"""One atomic change, or one consistent read."""

import sqlite3
from collections.abc import Callable, Sequence

import msgspec

from covey.protocol import events as ev
from covey.protocol.base import now, well_formed
from covey.protocol.errors import not_found
from covey.protocol.frames import SessionAdded, SessionRemoved, SessionStatus
from covey.protocol.notices import notices_of_change
from covey.protocol.sessions import Summary
from covey.protocol.state import SessionState
from covey.store.addresses import Addresses
from covey.store.claims import Claims
from covey.store.drafts import Drafts
from covey.store.extension_state import StateEntries
from covey.store.feed import Feed
from covey.store.images import Images
from covey.store.leases import Leases
from covey.store.log import Log
from covey.store.receipts import Receipts
from covey.store.records import Records
from covey.store.schedules import Schedules
from covey.store.search import Search
from covey.store.sessions import Sessions, Spent
from covey.store.tokens import Tokens
from covey.store.usage import UsageTotals

Consequence = Callable[["Transaction", SessionState], None]
"""Appends what follows from a session's new state, to it or to others, before status is derived.

It runs again after each further change, so it must come to rest.
"""


class Transaction:
    """A session changes only by `append`, so its state, status and frames cannot disagree."""

    def __init__(self, db: sqlite3.Connection, consequences: Sequence[Consequence] = ()) -> None:
        self.sessions = Sessions(db)
        self.log = Log(db)
        self.images = Images(db)
        self.state_entries = StateEntries(db)
        self.feed = Feed(db)
        self.search = Search(db)
        self.claims = Claims(db)
        self.leases = Leases(db)
        self.records = Records(db)
        self.drafts = Drafts(db)
        self.receipts = Receipts(db)
        self.tokens = Tokens(db)
        self.addresses = Addresses(db)
        self.usage = UsageTotals(db)
        self.schedules = Schedules(db)
        self.changed: dict[str, SessionState] = {}
        """The sessions that this transaction has created or appended to."""
        self.afterwards: list[Callable[[], object]] = []
        """Called on the event loop once this is committed, even if nobody waits for it any more."""
        self.changes_status = False
        self._consequences = consequences
        self._unexamined: dict[str, SessionState] = {}
        self._loaded: dict[str, SessionState] = {}
        self._announced: dict[str, Summary] = {}

    def find(self, session_id: str) -> SessionState | None:
        """The session's state, which follows this transaction's appends."""
        if session_id not in self._loaded and (session := self.sessions.load(session_id)):
            self._loaded[session_id] = session
        return self._loaded.get(session_id)

    def lineage(self, session: SessionState) -> list[SessionState]:
        """Those of its ancestors that still exist, from the root down, and then the session."""
        return [*filter(None, map(self.find, session.ancestors)), session]

    def find_on(self, machine: str | None, session_id: str) -> SessionState | None:
        """`find` for an id that a machine has sent. It finds only that machine's sessions."""
        session = self.find(session_id)
        return session if session and session.machine == machine else None

    def session(self, session_id: str) -> SessionState:
        if session := self.find(session_id):
            return session
        raise not_found("session", session_id)

    def create(
        self, session_id: str, created: ev.SessionCreated, at: int | None = None
    ) -> SessionState:
        return self.restore(session_id, [_event(1, well_formed(created), None, at)])

    def restore(self, session_id: str, events: list[ev.Event]) -> SessionState:
        """Create a session from a valid log."""
        created = events[0].expect(ev.SessionCreated)
        session = SessionState.begin(session_id, created, events[0].time)
        self.sessions.insert(session)
        self._loaded[session_id] = self.changed[session_id] = session
        for event in events:
            self._record(session, event, event.decode())
        self.feed.announce(session_id, SessionAdded(session_id, session.summary()))
        self._announced[session_id] = session.summary()
        self._unexamined[session_id] = session
        return session

    def append(self, session: SessionState, payload: ev.Payload, at: int | None = None) -> ev.Event:
        """Add an event. An entry goes under the head and becomes it.

        With `at`, it is imported history, whose usage was not Covey's.
        """
        payload = well_formed(payload)
        if session.session_id not in self._announced:
            self._announced[session.session_id] = session.summary()
            self.changed[session.session_id] = session
        parent = session.head if isinstance(payload, ev.Entry) else None
        event = _event(session.seq + 1, payload, parent, at)
        if at is None:
            self.usage.record(session, payload, event.time)
        errand_id, share = session.errand.errand_id, Spent.by(session)
        self._record(session, event, payload)
        if session.errand.errand_id != errand_id:
            self.sessions.keep_share(session.session_id, errand_id, share)
        self._unexamined[session.session_id] = session
        self.drafts.remove_ended_by(session.session_id, payload)
        return event

    def delete(self, session: SessionState) -> None:
        session_id = session.session_id
        for ask in list(session.asks):
            self.append(session, ev.AskResolved(ask.ask_id))
        self.derive()
        # The notice comes first: it holds the highest position, so none is ever used twice.
        self.feed.announce(session_id, SessionRemoved(session_id))
        self.feed.forget(session_id)
        self.search.forget(session_id)
        self.log.forget(session_id)
        self.sessions.delete(session_id)
        del self._loaded[session_id]
        self.changed.pop(session_id, None)

    def summary(self, session: SessionState) -> Summary:
        """The summary as it will be committed. Make no change after asking for it."""
        self.derive()
        return session.summary()

    def derive(self) -> None:
        """Derive status and frames from the changes, and save them. Every write ends with this."""
        while self._unexamined:
            _, session = self._unexamined.popitem()
            for consequence in self._consequences:
                consequence(self, session)
        for session_id, before in list(self._announced.items()):
            session = self._loaded[session_id]
            status_change = self._log_status(session)
            for notice in notices_of_change(before, session.summary()):
                self.feed.announce(session_id, notice)
            if status_change:
                self.feed.announce(session_id, status_change)
            self.sessions.update(session)
        self._announced.clear()
        self._unexamined.clear()

    def _log_status(self, session: SessionState) -> SessionStatus | None:
        previous, status = session.status, session.true_status()
        if status == previous:
            return None
        if previous == "idle":
            self.claims.wanted.add(session.session_id)
        self.changes_status = True
        event = self.append(session, ev.StatusChanged(previous, status))
        return SessionStatus(session.session_id, previous, status, event.time, event.seq)

    def _record(self, session: SessionState, event: ev.Event, payload: ev.Payload | None) -> None:
        position = self.feed.advance()
        self.log.insert(position, session.session_id, self.images.detach(session.session_id, event))
        self.search.index(position, payload)
        session.apply(event, payload)


def _event(seq: int, payload: ev.Payload, parent: int | None, at: int | None) -> ev.Event:
    time = now() if at is None else at
    return ev.Event(seq, payload.TYPE, time, msgspec.Raw(msgspec.json.encode(payload)), parent)
