"""The door as an ASGI application."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from covey.common.serving import http_protocols
from covey.doors.http.api import Api, ScriptCheck
from covey.doors.http.authentication import Authentication, ScriptAuthentication, Tickets
from covey.doors.http.messages import CarrierError, json_response
from covey.doors.http.pages import BUILT_APP, login_ended, web_app
from covey.doors.http.pairing import pair
from covey.doors.http.site import Site
from covey.doors.http.tokens import TokenHandlers
from covey.host.access import Access
from covey.host.actor import Actor
from covey.host.host import Host
from covey.machine.relay import ProtocolFactory
from covey.protocol.errors import CoveyError, invalid, not_found
from covey.protocol.methods.mcp import McpFinishLogin

CONTENT_SECURITY_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "worker-src 'self'",
    "connect-src 'self'",
    "manifest-src 'self'",
    "font-src 'self'",
    "style-src 'self' 'unsafe-inline'",  # diagrams and maths style themselves
    "img-src 'self' data: blob:",  # a remote image would let a model's reply send data away
    "frame-src http: https:",  # a preview, at whatever address the browser knows this host by
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'none'",
)
SECURITY_HEADERS = (
    (b"content-security-policy", "; ".join(CONTENT_SECURITY_POLICY).encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
)


def build_app(
    host: Host,
    access: Access,
    site: Site,
    built_app: Path = BUILT_APP,
) -> ASGIApp:
    authentication = Authentication(access, site, Tickets())
    host.table.register(TokenHandlers(access))
    files = web_app(built_app)

    async def front_page(request: Request) -> ASGIApp:
        return await authentication.sign_in(request) if "token" in request.query_params else files

    async def mcp_login(request: Request) -> Response:
        """A browser comes here from another site, so its proof is the `state`, not a cookie."""
        state = request.query_params.get("state", "")
        try:
            mount = await host.request(McpFinishLogin(state, str(request.url)))
        except CoveyError as error:
            return login_ended(400, error.message)
        return login_ended(200, f"Covey is logged in to {mount.server}. You can close this page.")

    routes = [
        Api(host, authentication).routes(),
        Route("/mcp-login/{issuer}/callback", mcp_login),
        Route("/pair", partial(pair, authentication, site), methods=["POST"]),
        Route("/", front_page),
        Mount("/", files),
    ]
    return _Guard(_application(routes), site)


def serve_scripts(
    host: Host, actors: Mapping[str, Actor], check: ScriptCheck
) -> AbstractAsyncContextManager[ProtocolFactory]:
    """The API alone, for a Unix socket, which no browser can reach. `actors` are by token."""
    return http_protocols(_application([Api(host, ScriptAuthentication(actors), check).routes()]))


def _application(routes: Sequence[BaseRoute]) -> ASGIApp:
    return Starlette(
        routes=routes,
        exception_handlers={
            CarrierError: _refuse,
            CoveyError: _refuse,
            HTTPException: _refuse,
            ClientDisconnect: _ignore,
            Exception: _refuse,  # Starlette raises it again afterwards, so that it is logged
        },
    )


class _Guard:
    """What holds for every request and every response."""

    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app = app
        self._site = site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *SECURITY_HEADERS]
            await send(message)

        app = self._app
        try:
            self._site.check_host(Headers(scope=scope))
        except CarrierError as refusal:
            app = refusal.response()
        await app(scope, receive, send_guarded)


async def _refuse(request: Request, error: Exception) -> Response:
    """Whatever the status, the body is an `RpcError`."""
    match error:
        case CarrierError():
            return error.response()
        case CoveyError():
            return json_response(error.to_wire(), 400 if error.code == "invalid" else 503)
        case HTTPException(status_code=405):
            refusal = invalid(f"This path does not take {request.method}. Methods take POST.")
            response = json_response(refusal.to_wire(), 405)
            response.headers.update(error.headers or {})
            return response
        case HTTPException():
            return json_response(not_found("path", request.scope["path"]).to_wire(), 404)
    bug = CoveyError("internal", "A bug in Covey broke this request; its log has the details.")
    return json_response(bug.to_wire(), 500)


async def _ignore(request: Request, error: Exception) -> Response:
    """The client left while it was sending, so nobody reads this."""
    return Response(status_code=400)
