"""What the chat knows of all sessions: who belongs to whom, and what waits for the person."""

from collections.abc import Iterable

from msgspec.structs import replace

from covey.cli.chat.link import Link
from covey.cli.output import one_line
from covey.protocol import frames
from covey.protocol.asks import Ask
from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import SessionGet, SessionList
from covey.protocol.methods.team import TeamGet
from covey.protocol.sessions import Summary

LISTED_SESSIONS = 1000


class Overview:
    def __init__(self, link: Link, session: Summary) -> None:
        self.sessions = {session.session_id: session}
        self.asks: dict[str, Ask] = {}
        """Those that are pending anywhere, oldest first."""
        self.calls: dict[str, str] = {}
        """What each member of the team was calling at the latest `load_team`."""
        self._link = link

    def learn(self, session: Summary) -> None:
        """Answers and frames can overtake each other, so the later state wins."""
        known = self.sessions.get(session.session_id)
        if known is None or known.seq <= session.seq:
            self.sessions[session.session_id] = session

    async def observe(self, frame: frames.FramePayload) -> None:
        match frame:
            case frames.SessionAdded() | frames.SessionUpdated():
                self.learn(frame.session)
            case frames.SessionStatus() if known := self.sessions.get(frame.session_id):
                self.learn(replace(known, status=frame.status, seq=frame.seq))
            case frames.ApprovalRequested() | frames.QuestionRequested():
                await self._load_with_ancestors(frame.session_id)
                self.asks[frame.ask.ask_id] = frame.ask
            case frames.ApprovalResolved() | frames.QuestionResolved():
                self.asks.pop(frame.ask_id, None)
            case frames.SessionRemoved(gone):
                self.asks = {key: ask for key, ask in self.asks.items() if ask.session_id != gone}

    async def load_team(self, session_id: str) -> list[str]:
        """Returns the ids of all members, each parent before its children."""
        members = (await self._link.call(TeamGet(session_id))).members
        for member in members:
            self.learn(member.session)
        self.calls = {it.session.session_id: it.call_subject for it in members if it.call_subject}
        return [member.session.session_id for member in members]

    async def load_recent(self) -> list[Summary]:
        page = await self._link.call(SessionList(archived=False, limit=LISTED_SESSIONS))
        for session in page.sessions:
            self.learn(session)
        return page.sessions

    def lineage(self, session_id: str) -> list[str]:
        """The session, its parent and so on upwards."""
        line = [session_id]
        while (known := self.sessions.get(line[-1])) and known.parent_id not in (None, *line):
            line.append(str(known.parent_id))
        return line

    def descendants(self, session_id: str) -> list[Summary]:
        children = (each for each in self.sessions.values() if each.parent_id)
        return [each for each in children if session_id in self.lineage(each.session_id)[1:]]

    def asks_under(self, session_id: str) -> list[Ask]:
        """Those of a session and of its descendants."""
        return [ask for ask in self.asks.values() if session_id in self.lineage(ask.session_id)]

    def name_of(self, session_id: str) -> str:
        known = self.sessions.get(session_id)
        return one_line(known.title if known else "", 60) or "Untitled"

    async def _load_with_ancestors(self, session_id: str) -> None:
        while (top := self.lineage(session_id)[-1]) not in self.sessions:
            try:
                self.learn(await self._link.client.call(SessionGet(top)))
            except CoveyError as error:
                if error.code != "not-found":
                    raise
                return


def cost_of(sessions: Iterable[Summary]) -> float | None:
    costs = [session.usage.cost for session in sessions if session.usage.cost is not None]
    return sum(costs) if costs else None
