"""The way by which scripts reach their host: the usual wire, on a Unix socket.

A socket in the file system can be reached from a sandbox that has no network, and by no browser.
"""

import asyncio
import secrets
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec
from aiohttp import web

from covey.host.actor import Actor
from covey.host.stream import BEAT_SECONDS
from covey.host.table import Exchange
from covey.protocol.base import Wire
from covey.protocol.envelope import ClientRequest, Result, ServerResponse, server_sent
from covey.protocol.errors import CoveyError, forbidden, invalid
from covey.protocol.limits import REQUEST_BYTES
from covey.protocol.script_environment import SOCKET_SCHEME

if TYPE_CHECKING:
    from covey.host.host import Host

Message = TypeVar("Message", bound=Wire)
Check = Callable[[Actor, str, bytes], Awaitable[None]]
"""Takes a request's method and payload, and raises a `CoveyError` to refuse it."""


class _Selection(Wire):
    sessions: list[str] = []
    since: str | None = None


class ScriptDoor:
    def __init__(self, api: "Host", check: Check) -> None:
        self._api = api
        self._check = check
        self._actors: dict[str, Actor] = {}
        self._folder = Path(tempfile.mkdtemp(prefix="covey-"))
        self._socket = self._folder / "socket"
        self.url = f"{SOCKET_SCHEME}{self._socket}"
        app = web.Application(client_max_size=REQUEST_BYTES)
        app.router.add_post("/api/events", self._events)
        app.router.add_post("/api/respond", self._respond)
        app.router.add_post("/api/{method}", self._call)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )

    async def open(self) -> None:
        await self._runner.setup()
        await web.UnixSite(self._runner, self._socket).start()

    async def close(self) -> None:
        await self._runner.cleanup()
        shutil.rmtree(self._folder, ignore_errors=True)

    def admit(self, actor: Actor) -> str:
        """A token that speaks for the actor until it is revoked or this process ends."""
        token = f"covey_script_{secrets.token_hex(24)}"
        self._actors[token] = actor
        return token

    def revoke(self, token: str) -> None:
        self._actors.pop(token, None)

    async def _call(self, request: web.Request) -> web.Response:
        actor, message = self._actor(request), await _read(request, ClientRequest)
        exchange = Exchange(f"script of {actor.session_id}", message.rpc_id)
        payload = bytes(message.payload)
        try:
            await self._check(actor, message.method, payload)
            result = await self._api.call(message.method, payload, exchange, actor)
        except CoveyError as refusal:
            result = Result(False, error=refusal.to_wire())
        answer = msgspec.json.encode(ServerResponse("server-response", message.rpc_id, result))
        return web.Response(body=answer, content_type="application/json")

    async def _respond(self, request: web.Request) -> web.Response:
        refusal = forbidden("Only a person may answer an ask.", "method", "respond")
        raise web.HTTPForbidden(text=_json(refusal))

    async def _events(self, request: web.Request) -> web.StreamResponse:
        self._actor(request)
        selection = await _read(request, _Selection)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        try:
            async with self._api.subscribe(selection.sessions, selection.since) as subscription:
                await response.prepare(request)
                chunk = f": covey\nid: {subscription.cursor}\n\n".encode()
                while _token(request) in self._actors:
                    await response.write(chunk)
                    chunk = b": beat\n\n"
                    with suppress(TimeoutError):
                        async with asyncio.timeout(BEAT_SECONDS):
                            chunk = b"".join(map(server_sent, await subscription.next()))
        except CoveyError as error:
            raise web.HTTPBadRequest(text=_json(error)) from None
        except ConnectionError:
            pass  # the script has ended
        return response

    def _actor(self, request: web.Request) -> Actor:
        if actor := self._actors.get(_token(request)):
            return actor
        refusal = forbidden("This token belongs to no script that is running.", "token", "")
        raise web.HTTPUnauthorized(text=_json(refusal))


def _token(request: web.Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


async def _read(request: web.Request, kind: type[Message]) -> Message:
    try:
        return msgspec.json.decode(await request.read(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise web.HTTPBadRequest(text=_json(invalid(f"Invalid message: {error}"))) from None


def _json(error: CoveyError) -> str:
    return msgspec.json.encode(error.to_wire()).decode()
