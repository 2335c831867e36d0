"""A subscription as server-sent events."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from covey.doors.http.messages import CarrierError, decode, read_body
from covey.host.host import Host
from covey.host.stream import BEAT_SECONDS, Subscription
from covey.protocol.base import Wire
from covey.protocol.envelope import server_sent
from covey.protocol.errors import over_limit

SESSIONS_PER_STREAM = 10_000
"""A stream looks at each of its sessions whenever anything changes."""

_UNBUFFERED = {"Cache-Control": "no-store, no-transform", "X-Accel-Buffering": "no"}


class Selection(Wire):
    sessions: list[str] | str | None = None
    since: str | None = None
    looking: list[str] = []
    """The sessions that a person has before their eyes, and need not be notified of."""

    @classmethod
    async def of(cls, request: Request) -> "Selection":
        query = request.query_params
        selection = cls(query.getlist("sessions"), query.get("since"))
        if request.method == "POST" and (body := await read_body(request)):
            selection = decode(body, cls, "an object with `sessions` and `since`")
        # A browser reconnects to the URL that it began with, so the header is the later word.
        selection.since = request.headers.get("last-event-id") or selection.since or None
        if max(len(selection.session_ids), len(selection.looking)) > SESSIONS_PER_STREAM:
            raise CarrierError(400, over_limit("stream", SESSIONS_PER_STREAM, "sessions"))
        return selection

    @property
    def session_ids(self) -> list[str]:
        lists = [self.sessions] if isinstance(self.sessions, str) else self.sessions or []
        return [name.strip() for names in lists for name in names.split(",") if name.strip()]


class EventStream(Response):
    """Runs until the reader leaves or its token is revoked."""

    def __init__(
        self, host: Host, selection: Selection, is_admitted: Callable[[], Awaitable[bool]]
    ) -> None:
        self._host = host
        self._is_admitted = is_admitted
        self._selection = selection

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        sessions, since = self._selection.session_ids, self._selection.since
        async with (
            self._host.subscribe(sessions, since) as subscription,
            self._host.viewing(self._selection.looking),
        ):
            chunks = self._chunks(subscription)
            response = StreamingResponse(chunks, 200, _UNBUFFERED, "text/event-stream")
            await response(scope, receive, send)

    async def _chunks(self, subscription: Subscription) -> AsyncIterator[bytes]:
        clock = asyncio.get_running_loop().time
        chunk = f": covey\nid: {subscription.cursor}\n\n".encode()
        next_beat = clock() + BEAT_SECONDS
        while await self._is_admitted():
            yield chunk
            chunk = b""
            with suppress(TimeoutError):
                async with asyncio.timeout_at(next_beat):
                    chunk = b"".join(map(server_sent, await subscription.next()))
            if not chunk or clock() >= next_beat:
                chunk += b": beat\n\n"
                next_beat = clock() + BEAT_SECONDS
