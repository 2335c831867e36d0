"""Showing a folder's dev server to a browser that is signed in, wherever that browser is."""

from typing import Annotated

from msgspec import Meta

from covey.protocol.base import Wire
from covey.protocol.methods.request import Request


class PreviewPorts(Wire):
    ports: list[int]


class PreviewList(Request[PreviewPorts]):
    """The ports on which programs in a session's folder listen, in the sandbox or outside it."""

    METHOD = "preview.list"
    session_id: str


class PreviewLink(Wire):
    origin: str | None
    """Given if the host has a `--preview-url`. Else it is the host's own name, with `port`."""
    port: int
    """Where the host listens for this preview, in plain HTTP."""
    entrance: str
    """A path that lets one browser in, within five minutes, and leads on to the page."""


class PreviewOpen(Request[PreviewLink]):
    """A way for one browser to a port of the session's folder. It lasts as the caller's token does.

    Only a host that serves HTTP has this method.
    """

    METHOD = "preview.open"
    session_id: str
    port: Annotated[int, Meta(ge=1, le=65535)]
    path: Annotated[str, Meta(pattern="^/", max_length=4096)] = "/"
