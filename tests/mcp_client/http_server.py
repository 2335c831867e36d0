"""An MCP server of the revision 2025-06-18 on HTTP, which is also its own authorization server."""

import secrets

from aiohttp import web
from yarl import URL


class HttpServer:
    def __init__(self):
        self.port = 0
        self.calls = []
        self.answer = "pong"
        self.headers = []
        self.unknown_session_status = 404
        self.needs_login = False
        self.access_tokens = set()
        self.refreshes = 0
        self.clients = []
        self._refresh_token = None
        self._sessions = set()

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def url(self):
        return f"{self.origin}/mcp"

    async def start(self):
        app = web.Application()
        app.router.add_post("/mcp", self._mcp)
        app.router.add_get("/.well-known/oauth-protected-resource/mcp", self._resource)
        app.router.add_get("/.well-known/oauth-authorization-server", self._metadata)
        app.router.add_post("/register", self._register)
        app.router.add_get("/authorize", self._authorize)
        app.router.add_post("/token", self._token)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]

    async def stop(self):
        self.forget_sessions()
        await self._runner.cleanup()

    def forget_sessions(self):
        self._sessions.clear()

    async def _mcp(self, request):
        self.headers.append(request.headers)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.needs_login and token not in self.access_tokens:
            return web.Response(status=401, headers={"WWW-Authenticate": "Bearer"})
        message = await request.json()
        if message["method"] == "initialize":
            self._sessions.add(session := secrets.token_hex())
            about = {"name": "remote", "version": "1"}
            hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
            return _result(message, hello | {"serverInfo": about}, {"Mcp-Session-Id": session})
        if request.headers.get("Mcp-Session-Id") not in self._sessions:
            return web.Response(status=self.unknown_session_status, text="No valid session ID")
        if message["method"] == "tools/list":
            tools = [{"name": n, "inputSchema": {"type": "object"}} for n in ("ping", "drop")]
            return _result(message, {"tools": tools})
        if message["method"] != "tools/call":
            return web.Response(status=202)
        self.calls.append(message["params"]["name"])
        if self.calls[-1] == "drop":
            request.transport.abort()
        return _result(message, {"content": [{"type": "text", "text": self.answer}]})

    async def _resource(self, request):
        return web.json_response({"resource": self.url, "authorization_servers": [self.origin]})

    async def _metadata(self, request):
        return web.json_response(
            {
                "issuer": self.origin,
                "authorization_endpoint": f"{self.origin}/authorize",
                "token_endpoint": f"{self.origin}/token",
                "registration_endpoint": f"{self.origin}/register",
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            }
        )

    async def _register(self, request):
        return web.json_response(await request.json() | {"client_id": "registered"}, status=201)

    async def _authorize(self, request):
        self.clients.append(request.query["client_id"])
        back = URL(request.query["redirect_uri"])
        raise web.HTTPFound(back.with_query(code="code", state=request.query["state"]))

    async def _token(self, request):
        """A refresh token is good for one use."""
        form = await request.post()
        if form["grant_type"] == "refresh_token":
            self.refreshes += 1
            if form["refresh_token"] != self._refresh_token:
                return web.json_response({"error": "invalid_grant"}, status=400)
        self._refresh_token, access_token = secrets.token_hex(), secrets.token_hex()
        self.access_tokens.add(access_token)
        tokens = {"access_token": access_token, "refresh_token": self._refresh_token}
        return web.json_response(tokens | {"token_type": "Bearer", "expires_in": 3600})


def _result(request, result, headers=None):
    body = {"jsonrpc": "2.0", "id": request["id"], "result": result}
    return web.json_response(body, headers=headers)
