"""OAuth logins that wait for a browser to come back."""

import asyncio
import ipaddress
import socket
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import parse_qs, urlsplit

from covey.common.background import Background
from covey.common.own_ports import marked_as_own
from covey.features.mcp.pool import Pool
from covey.features.mcp.server import Server
from covey.protocol.errors import CoveyError, ErrorDetails, invalid
from covey.protocol.methods.mcp import McpLoginPage
from covey.protocol.mounts import Mount

if TYPE_CHECKING:
    from covey.features.mcp.sdk.oauth import Account

LOGIN_SECONDS = 600
RETURN_PATH = "/mcp-login/{issuer_hash}/callback"
"""The SDK fills it in, so that one authorization server cannot pass for another."""


@dataclass
class _Login:
    address: "asyncio.Future[str]" = field(default_factory=asyncio.Future)
    outcome: "asyncio.Task[Mount]" = field(init=False)


class Logins:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._logins: dict[str, _Login] = {}
        self._background = Background()

    async def begin(self, server: Server, origin: str | None) -> McpLoginPage:
        account = await _account_of(server)
        await server.wait_settled()  # The server's refusal says where to log in.
        port = server.config.oauth.callback_port
        app_origin = None if port else _if_safe(origin)
        async with AsyncExitStack() as stack:
            if app_origin:
                redirect_uri = app_origin + RETURN_PATH
            else:
                redirect_uri = await self._listen(port, stack)
            login_id, url = await account.begin(redirect_uri)
            listener = stack.pop_all()
        login = self._logins[login_id] = _Login()
        login.outcome = self._background.start(self._complete(server, account, login))
        self._background.start(self._tidy_up(login_id, listener))
        return McpLoginPage(login_id, url, returns_to_origin=app_origin is not None)

    async def finish(self, login_id: str, address: str | None) -> Mount:
        login = self._logins.get(login_id)
        if login is None:
            raise invalid("This login is unknown or has expired. Start again.", field="$.loginId")
        if address is not None and not login.address.done():
            if _login_id_in(address.strip()) != login_id:
                message = "That is not the address at which this login ended. Paste all of it."
                raise invalid(message, field="$.address")
            login.address.set_result(address.strip())
        return await asyncio.shield(login.outcome)

    async def log_out(self, server: Server) -> None:
        await (await _account_of(server)).forget()
        await self._pool.restart(self._pool.at_address(server.config.url), time.time())

    async def close(self) -> None:
        await self._background.cancel()

    async def _complete(self, server: Server, account: "Account", login: _Login) -> Mount:
        name = server.config.name
        try:
            address = await asyncio.wait_for(login.address, LOGIN_SECONDS)
        except TimeoutError:
            message = f"The login to {name} was not finished within ten minutes."
            details = ErrorDetails(kind="MCP server", id=name)
            raise CoveyError("unavailable", message, details) from None
        await account.finish(address)
        await self._pool.restart(self._pool.at_address(server.config.url), time.time())
        return server.mount

    async def _tidy_up(self, login_id: str, listener: AsyncExitStack) -> None:
        async with listener:
            await asyncio.wait([self._logins[login_id].outcome])
        await asyncio.sleep(LOGIN_SECONDS)  # Whoever began it may still ask for the outcome.
        del self._logins[login_id]

    async def _listen(self, port: int | None, stack: AsyncExitStack) -> str:
        """Serve the page that ends a login on a loopback port, and return its address."""
        from aiohttp import web

        async def take_back(request: web.BaseRequest) -> web.Response:
            address = f"http://{request.host}{request.raw_path}"
            try:
                mount = await self.finish(_login_id_in(address), address)
            except CoveyError as error:
                return web.Response(status=400, text=error.message)
            return web.Response(text=f"Covey is logged in to {mount.server}. You can close this.")

        try:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", port or 0)))
        except OSError as error:
            raise invalid(f"Cannot use the callbackPort {port}: {error.strerror}.") from None
        stack.enter_context(marked_as_own(listener.fileno()))
        runner = web.ServerRunner(web.Server(take_back, access_log=None), shutdown_timeout=1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.SockSite(runner, listener).start()
        if port:  # A client that was registered for Claude Code has an address of this form.
            return f"http://localhost:{port}/callback"
        return f"http://127.0.0.1:{listener.getsockname()[1]}{RETURN_PATH}"


async def _account_of(server: Server) -> "Account":
    if not server.config.uses_oauth:
        why = "has an Authorization header" if server.config.url else "is a local command"
        raise invalid(f"{server.config.name} {why}, so it takes no login.", field="$.server")
    return await server.account()


def _login_id_in(address: str) -> str:
    return parse_qs(address.partition("?")[2].partition("#")[0]).get("state", [""])[0]


def _if_safe(origin: str | None) -> str | None:
    """OAuth sends a browser back only over HTTPS, or to its own machine."""
    with suppress(ValueError):
        parts = urlsplit(origin or "")
        host = parts.hostname or ""
        is_local = parts.scheme == "http" and (
            host == "localhost" or ipaddress.ip_address(host).is_loopback
        )
        if is_local or (parts.scheme == "https" and host):
            return f"{parts.scheme}://{parts.netloc}"
    return None
