"""The built web app, and the few pages that stand in for it."""

import asyncio
import html
from pathlib import Path

from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import HTMLResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

BUILT_APP = Path(__file__).with_name("static")

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Covey</title>
<body style="font: 1rem/1.5 system-ui; max-width: 34rem; margin: 20vh auto; padding: 0 1rem">
<h1>{title}</h1>
<p>{text}</p>
</html>
"""


def web_app(folder: Path) -> ASGIApp:
    """The app's files are public: they hold no data, and the app asks for a token itself."""
    return GZipMiddleware(_Files(folder), compresslevel=7)


def link_refused() -> Response:
    text = (
        "Each start of <code>covey web</code> prints a new link. Open the latest one, or "
        '<a href="./">go on to Covey</a> if this browser has signed in before.'
    )
    return _page(401, "This sign-in link is not valid", text)


def login_ended(status: int, text: str) -> Response:
    title = "You are logged in" if status == 200 else "The login failed"
    return _page(status, title, html.escape(text))


def preview_refused() -> Response:
    text = "Open it from the Preview panel of its session, in a browser that is signed in to Covey."
    return _page(401, "This preview needs sign-in", text)


def preview_unanswered(port: int, error: Exception) -> Response:
    """The page asks again by itself, since a dev server is often only starting."""
    is_refused = isinstance(error, OSError) and not isinstance(error, ConnectionAbortedError)
    text = "Start the server. This page keeps trying." if is_refused else html.escape(str(error))
    response = _page(502, f"Nothing answers on port {port}", text)
    response.headers["Refresh"] = "2"
    return response


class _Files(StaticFiles):
    def __init__(self, folder: Path) -> None:
        super().__init__(directory=folder, check_dir=False)
        self._index = folder / "index.html"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A cancel waits for the answer, which ends with its connection.

        Cancelled while it opens a file, Starlette would leak the descriptor or close it twice.
        """
        answering = asyncio.create_task(super().__call__(scope, receive, send))
        try:
            await asyncio.shield(answering)
        except asyncio.CancelledError:
            await answering
            raise

    async def check_config(self) -> None:
        """The folder may be built while the host runs."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        if path == "." and not self._index.exists():
            text = "Run <code>make web</code> in the source folder, then reload. The API works."
            return _page(503, "The web app is not built", text)
        response = await super().get_response(self._index.name if path == "." else path, scope)
        is_hashed = path.startswith("assets/")
        caching = "public, max-age=31536000, immutable" if is_hashed else "no-cache"
        response.headers["Cache-Control"] = caching
        return response


def _page(status: int, title: str, text: str) -> Response:
    return HTMLResponse(_PAGE.format(title=title, text=text), status, {"Cache-Control": "no-store"})
