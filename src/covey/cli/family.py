"""A run's session and its descendants, as one stream."""

from collections.abc import AsyncGenerator

from covey.cli.output import one_line
from covey.client.client import Client
from covey.protocol.errors import CoveyError
from covey.protocol.frames import FramePayload
from covey.protocol.methods.sessions import SessionGet
from covey.protocol.sessions import Summary

NAME_WIDTH = 50
SHORT_ID = 8


class Family:
    """A descendant joins with the first frame that mentions it, however old it is."""

    def __init__(self, client: Client, root: Summary) -> None:
        self._client = client
        self._members = {root.session_id: root}
        self._strangers: set[str] = set()

    def name_of(self, session_id: str) -> str:
        """For a person: the title, and enough of the id for `covey sessions show`."""
        title = one_line(self._members[session_id].title, NAME_WIDTH) or "Untitled"
        return f"{title} ({session_id[:SHORT_ID]})"

    async def frames(self, since: str) -> AsyncGenerator[FramePayload, None]:
        """The known frames of the members and of the host. A pending ask may come repeatedly."""
        while True:
            followed = list(self._members)
            async with self._client.events(followed, since) as stream:
                async for frame in stream:
                    since = frame.cursor
                    if (payload := frame.decode()) and await self._concerns_us(payload):
                        yield payload
                    if len(self._members) > len(followed):
                        break

    async def _concerns_us(self, payload: FramePayload) -> bool:
        session_id = getattr(payload, "session_id", None)
        if session_id is None:
            return True
        if session_id in self._members and (summary := getattr(payload, "session", None)):
            self._members[session_id] = summary
        return await self._admit(session_id)

    async def _admit(self, session_id: str) -> bool:
        if session_id not in self._members and session_id not in self._strangers:
            # Imported sessions may be each other's parents, so this must precede the recursion.
            self._strangers.add(session_id)
            session = await self._find(session_id)
            if session and session.parent_id and await self._admit(session.parent_id):
                self._members[session_id] = session
        return session_id in self._members

    async def _find(self, session_id: str) -> Summary | None:
        try:
            return await self._client.call(SessionGet(session_id))
        except CoveyError as error:
            if error.code != "not-found":
                raise
            return None
