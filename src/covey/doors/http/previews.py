"""Previews: a folder's dev server, shown to a browser that is signed in.

A preview's pages are an agent's code, so each preview has an origin that is neither Covey's nor
another preview's. That is a port of its own on the host's address, or with `--preview-url` a name
of its own. The API refuses other origins, and `forwarding` passes none of Covey's cookies on.
"""

import asyncio
import hashlib
import socket
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import h11
from starlette.datastructures import Headers
from starlette.requests import cookie_parser
from starlette.responses import RedirectResponse, Response

from covey.common.background import Background
from covey.common.own_ports import marked_as_own
from covey.common.serving import listen
from covey.doors.http.authentication import TICKET_SECONDS
from covey.doors.http.forwarding import Browser, Forwarding, is_foreign
from covey.doors.http.pages import preview_refused, preview_unanswered
from covey.doors.http.site import Site, addressed_to
from covey.host.access import Access, Caller, new_secret
from covey.host.host import Host
from covey.host.table import Context, handles
from covey.protocol.errors import CoveyError, forbidden, invalid
from covey.protocol.methods.previews import PreviewLink, PreviewOpen

MOST_PREVIEWS = 64
"""Past this, the one that was opened longest ago is closed."""
RECHECK_SECONDS = 1.0

_ENTRANCE = "/.covey/enter/"
_PORTS = range(20_000, 30_000)
_URL_CHARACTERS = "/?#%&=+:@!$'()*,;~"


@dataclass
class _Preview:
    label: str
    """It follows from the machine, the folder and the port, so a page's storage outlasts a host."""
    session_id: str
    port: int
    own_port: int = 0
    listening: ExitStack = field(default_factory=ExitStack)
    tickets: dict[str, tuple[Caller, str]] = field(default_factory=dict)
    """Whom each lets in, and the page to which it leads."""
    secrets: dict[Caller, str] = field(default_factory=dict)
    """The value of each caller's cookie. It opens this preview, and nothing else."""

    @property
    def cookie_name(self) -> str:
        return f"covey-preview-{self.label}"

    def visitor(self, headers: Headers) -> Caller | None:
        shown = cookie_parser(headers.get("cookie", "")).get(self.cookie_name, "")
        return {secret: caller for caller, secret in self.secrets.items()}.get(shown)


@asynccontextmanager
async def serving_previews(
    host: Host, access: Access, site: Site, address: str
) -> AsyncIterator[None]:
    """Add `preview.open` to the host's methods. Previews listen on `address`, as the host does."""
    previews = _Previews(host, access, site, address)
    try:
        await previews.start()
        host.table.register(previews)
        yield
    finally:
        await previews.close()


class _Previews:
    def __init__(self, host: Host, access: Access, site: Site, address: str) -> None:
        self._host = host
        self._access = access
        self._site = site
        self._address = address
        self._previews: dict[str, _Preview] = {}
        self._opening = asyncio.Lock()
        self._connections = Background()
        self._shared = ExitStack()
        self._shared_port = 0
        """The one port of all previews, where their names tell them apart."""

    async def start(self) -> None:
        if not self._site.preview_url:
            return
        try:
            listener = listen(self._address, self._site.preview_port)
        except OSError as error:
            raise invalid(
                f"Previews cannot listen on port {self._site.preview_port}: {error.strerror}. "
                "Choose another with --preview-port."
            ) from None
        self._shared_port = await self._accept(listener, None, self._shared)

    async def close(self) -> None:
        self._shared.close()
        for preview in self._previews.values():
            preview.listening.close()
        await self._connections.cancel()

    @handles(PreviewOpen)
    async def open(self, ctx: Context[PreviewLink], request: PreviewOpen) -> PreviewLink:
        if ctx.exchange is None:
            raise forbidden("A preview needs a caller with a token.", "method", request.METHOD)
        session = await ctx.store.session(request.session_id)
        server = f"{session.machine}:{session.cwd}:{request.port}"
        label = hashlib.sha256(server.encode()).hexdigest()[:12]
        async with self._opening:
            preview = self._previews.pop(label, None) or await self._add(label, request)
            self._previews[label] = preview
        preview.session_id = session.session_id
        ticket = new_secret()
        preview.tickets[ticket] = (Caller(ctx.exchange.caller), request.path)
        asyncio.get_running_loop().call_later(TICKET_SECONDS, preview.tickets.pop, ticket, None)
        origin = self._site.preview_url and self._site.preview_url.replace("*", label)
        return PreviewLink(origin, preview.own_port, _ENTRANCE + ticket)

    async def _add(self, label: str, request: PreviewOpen) -> _Preview:
        if len(self._previews) >= MOST_PREVIEWS:
            self._previews.pop(next(iter(self._previews))).listening.close()
        preview = _Preview(label, request.session_id, request.port, self._shared_port)
        if not self._site.preview_url:
            try:
                listener = listen(self._address, _PORTS[int(label, 16) % len(_PORTS)])
            except OSError:
                listener = listen(self._address, 0)
            preview.own_port = await self._accept(listener, label, preview.listening)
        return preview

    async def _accept(self, listener: socket.socket, label: str | None, stack: ExitStack) -> int:
        """Serve the preview with this label, or with None the one that each request names."""

        def start(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._connections.start(self._attend(Browser(reader, writer), label))

        stack.enter_context(marked_as_own(listener.fileno()))
        stack.enter_context(closing(await asyncio.start_server(start, sock=listener)))
        port: int = listener.getsockname()[1]
        return port

    async def _attend(self, browser: Browser, label: str | None) -> None:
        with closing(browser), suppress(OSError, h11.ProtocolError):
            while request := await browser.next_request():
                if answer := await self._handle(browser, request, label):
                    await browser.answer(request, answer)

    async def _handle(
        self, browser: Browser, request: h11.Request, label: str | None
    ) -> Response | None:
        """Gives Covey's own answer, unless the server has given one."""
        headers, target = Headers(raw=list(request.headers)), request.target.decode("latin-1")
        preview = self._previews.get(label or addressed_to(headers)[0].partition(".")[0])
        if preview is None or is_foreign(headers):
            return preview_refused()
        if target.startswith(_ENTRANCE):
            return self._let_in(preview, target.removeprefix(_ENTRANCE))
        caller = preview.visitor(headers)
        if caller is None or not await self._access.admits(caller):
            return preview_refused()
        watch = self._connections.start(self._cut_when_signed_out(browser, caller))
        try:
            session = await self._host.store.session(preview.session_id)
            networks = self._host.machines.of(session).networks
            forwarding = Forwarding(browser, request, preview.port)
            await networks.connect(Path(session.cwd), preview.port, forwarding)
        except (OSError, CoveyError) as error:
            return preview_unanswered(preview.port, error)
        finally:
            watch.cancel()
        return None

    def _let_in(self, preview: _Preview, ticket: str) -> Response:
        if ticket not in preview.tickets:
            return preview_refused()
        caller, path = preview.tickets.pop(ticket)
        # Two slashes would begin the name of another host.
        page = "/" + quote(path.lstrip("/"), _URL_CHARACTERS)
        onward = RedirectResponse(page, 303, {"Cache-Control": "no-store"})
        onward.set_cookie(
            preview.cookie_name,
            preview.secrets.setdefault(caller, new_secret()),
            secure=(self._site.preview_url or "").startswith("https:"),
            httponly=True,
            samesite="lax",
        )
        return onward

    async def _cut_when_signed_out(self, browser: Browser, caller: Caller) -> None:
        """A WebSocket or an event stream would otherwise outlast its token."""
        while await self._access.admits(caller):  # noqa: ASYNC110
            await asyncio.sleep(RECHECK_SECONDS)
        browser.close()
