"""Events and notices of all sessions in commit order, from which streams catch up."""

import sqlite3
from collections.abc import Collection

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from covey.protocol import frames
from covey.protocol.asks import Ask
from covey.protocol.frames import Frame, FramePayload
from covey.store.images import Images, has_images, page_length
from covey.store.table import Table, json_text

PAGE_POSITIONS = 200

_decode = msgspec.json.Decoder(list[Frame]).decode

# Frames are put together as text, so that an event is never parsed on its way to a stream.
# Session and ask ids need no escaping: they are made of letters, digits, `_` and `-`.
_NOTICE = """printf('{"cursor":"%d","rpcId":"%s","method":"%s","payload":%s}',
                    position, coalesce(ask_id, 'frame-' || position), method, payload)"""
_EVENT = """printf('{"cursor":"%d","rpcId":"frame-%d","method":"session/event",'
                   || '"payload":{"sessionId":"%s","event":%s}}',
                   position, position, session_id, body)"""


class FeedPage(Struct):
    frames: list[Frame]
    position: int
    """The position up to which the feed was read."""
    is_last: bool


class Feed(Table):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._position: int | None = None

    @property
    def position(self) -> int:
        """The position of the latest event or notice."""
        if self._position is None:
            self._position = self._db.execute(
                "SELECT max(coalesce((SELECT max(position) FROM events), 0),"
                " coalesce((SELECT max(position) FROM notices), 0))"
            ).fetchone()[0]
        return self._position

    def advance(self) -> int:
        self._position = self.position + 1
        return self._position

    def announce(self, session_id: str, notice: FramePayload) -> None:
        ask_id = None
        if isinstance(notice, frames.ApprovalRequested | frames.QuestionRequested):
            ask_id = notice.ask.ask_id
        self._db.execute(
            "INSERT INTO notices (position, session_id, method, ask_id, payload)"
            " VALUES (?, ?, ?, ?, ?)",
            (self.advance(), session_id, notice.METHOD, ask_id, json_text(notice)),
        )

    def forget(self, session_id: str) -> None:
        """Remove the notices that hold a session's text.

        The others tell a slow reader how it ended.
        """
        self._db.execute(
            "DELETE FROM notices WHERE session_id = ? AND (ask_id IS NOT NULL OR method IN (?, ?))",
            (session_id, frames.SessionAdded.METHOD, frames.SessionUpdated.METHOD),
        )

    def after(self, position: int, sessions: Collection[str]) -> FeedPage:
        """The next notices, with the events of some sessions."""
        end = min(position + PAGE_POSITIONS, self.position)
        # The plus keeps SQLite from walking the whole of each session by its index.
        select = f"""
            SELECT {_NOTICE} AS frame FROM notices WHERE position > :start AND position <= :end
            UNION ALL
            SELECT {_EVENT} FROM events WHERE position > :start AND position <= :end
            AND +session_id IN (SELECT value FROM json_each(:sessions))
        """
        parameters = {"start": position, "end": end, "sessions": json_text(list(sessions))}
        found = _decode(self._json_array("frame", select, parameters))
        found.sort(key=lambda frame: int(frame.cursor))
        if (length := page_length(frame.payload for frame in found)) < len(found):
            found, end = found[:length], int(found[length - 1].cursor)
        return FeedPage([self._with_images(frame) for frame in found], end, end == self.position)

    def _with_images(self, frame: Frame) -> Frame:
        if frame.method != frames.SessionEvent.METHOD or not has_images(frame.payload):
            return frame
        payload = msgspec.json.decode(frame.payload, type=frames.SessionEvent)
        payload.event = Images(self._db).attach(payload.event)
        return replace(frame, payload=msgspec.Raw(msgspec.json.encode(payload)))

    def request_of(self, ask: Ask) -> Frame | None:
        """The frame that announced an ask."""
        select = f"""
            SELECT {_NOTICE} AS frame FROM notices WHERE session_id = ? AND ask_id = ?
            ORDER BY position DESC LIMIT 1
        """
        found = _decode(self._json_array("frame", select, (ask.session_id, ask.ask_id)))
        return found[0] if found else None
