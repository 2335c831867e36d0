"""The endpoints under `/api/`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route

from covey.doors.http.authentication import Authentication, ScriptAuthentication
from covey.doors.http.events import EventStream, Selection
from covey.doors.http.messages import (
    CarrierError,
    decode,
    json_response,
    read_body,
)
from covey.host.actor import Actor
from covey.host.host import Host
from covey.host.table import Exchange
from covey.protocol.envelope import (
    Acceptance,
    ClientRequest,
    ClientResponse,
    Result,
    ServerResponse,
)
from covey.protocol.errors import CoveyError, forbidden, invalid, not_found
from covey.protocol.methods import METHODS
from covey.protocol.nesting import is_too_deep, too_deep

ScriptCheck = Callable[[Actor, str, bytes], Awaitable[None]]
"""Takes a script's method and payload, and raises a `CoveyError` to refuse the request."""


@dataclass(frozen=True)
class Api:
    host: Host
    authentication: Authentication | ScriptAuthentication
    check_script: ScriptCheck | None = None

    def routes(self) -> Mount:
        endpoints = [
            Route("/events", self.events, methods=["GET", "POST"]),
            Route("/respond", self.respond, methods=["POST"]),
            Route("/{method:path}", self.call, methods=["POST"]),
        ]
        return Mount("/api", routes=endpoints)

    async def call(self, request: Request) -> Response:
        caller = await self.authentication.caller(request)
        body = await read_body(request)
        message = decode(body, ClientRequest, "a client-request")
        method = request.path_params["method"]
        if message.method != method:
            mismatch = f"The path names the method {method!r}, and the body another."
            raise CarrierError(400, invalid(mismatch, field="$.method"))
        if method not in METHODS:
            raise CarrierError(404, not_found("method", method))
        payload, exchange = bytes(message.payload), Exchange(caller.id, message.rpc_id)
        try:
            if is_too_deep(body):
                raise too_deep()
            if caller.actor and self.check_script:
                await self.check_script(caller.actor, method, payload)
            result = await self.host.call(method, payload, exchange, caller.actor)
        except CoveyError as refusal:
            result = Result(False, error=refusal.to_wire())
        status = 500 if result.error and result.error.code == "internal" else 200
        return json_response(ServerResponse("server-response", message.rpc_id, result), status)

    async def respond(self, request: Request) -> Response:
        if (await self.authentication.caller(request)).actor:
            refusal = forbidden("Only a person may answer an ask.", "method", "respond")
            raise CarrierError(403, refusal)
        body = await read_body(request)
        message = decode(body, ClientResponse, "a client-response")
        if is_too_deep(body):
            return json_response(Acceptance(False, "invalid", too_deep().message))
        # An error is no answer: it leaves the ask pending, as any other invalid value does.
        value = bytes(message.result.value) if message.result.ok else b"null"
        return json_response(await self.host.respond(message.rpc_id, value or b"null"))

    async def events(self, request: Request) -> Response:
        caller = await self.authentication.caller(request)
        selection = await Selection.of(request)
        if caller.actor:
            selection.looking = []  # A script must not keep notifications from the person.
        return EventStream(self.host, selection, partial(self.authentication.admits, caller))
