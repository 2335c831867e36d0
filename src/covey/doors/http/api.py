"""The endpoints under `/api/`."""

from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import Response

from covey.doors.http.authentication import Authentication
from covey.doors.http.events import EventStream, Selection
from covey.doors.http.messages import (
    CarrierError,
    decode,
    json_response,
    read_body,
)
from covey.host.access import Access
from covey.host.host import Host
from covey.host.table import Exchange
from covey.protocol.envelope import (
    Acceptance,
    ClientRequest,
    ClientResponse,
    Result,
    ServerResponse,
)
from covey.protocol.errors import invalid, not_found
from covey.protocol.methods import METHODS
from covey.protocol.nesting import is_too_deep, too_deep


@dataclass(frozen=True)
class Api:
    host: Host
    access: Access
    authentication: Authentication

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
        if is_too_deep(body):
            result = Result(False, error=too_deep().to_wire())
        else:
            exchange = Exchange(caller.id, message.rpc_id)
            result = await self.host.call(method, bytes(message.payload), exchange)
        status = 500 if result.error and result.error.code == "internal" else 200
        return json_response(ServerResponse("server-response", message.rpc_id, result), status)

    async def respond(self, request: Request) -> Response:
        await self.authentication.caller(request)
        body = await read_body(request)
        message = decode(body, ClientResponse, "a client-response")
        if is_too_deep(body):
            return json_response(Acceptance(False, "invalid", too_deep().message))
        # An error is no answer: it leaves the ask pending, as any other invalid value does.
        value = bytes(message.result.value) if message.result.ok else b"null"
        return json_response(await self.host.respond(message.rpc_id, value or b"null"))

    async def events(self, request: Request) -> Response:
        caller = await self.authentication.caller(request)
        return EventStream(self.host, self.access, caller, await Selection.of(request))
