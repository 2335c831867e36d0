"""MCP servers as a session sees them, and how far its start has got."""

from typing import Literal

from covey.protocol.base import Wire
from covey.protocol.events import Payload

LINK = "covey"
"""The mount through which another agent reaches Covey's tools. No server may take its name."""

MountState = Literal["starting", "ready", "failed", "needs_auth", "disabled"]


class Mount(Wire):
    server: str
    state: MountState
    """A `ready` server that was closed, as when long unused, starts again with the next turn."""
    error: str | None = None
    retryable: bool | None = None
    """With `error`: whether `mcp.reload` can help without a change of the configuration."""
    stderr: str | None = None
    """With `error`: the end of what the server's process had printed."""


class MountChanged(Payload):
    """Adds the mount, or replaces the one of the same server."""

    TYPE = "mount/changed"
    mount: Mount


class MountRemoved(Payload):
    """The server is no longer configured for the session."""

    TYPE = "mount/removed"
    server: str


class Startup(Wire):
    stage: Literal["stored", "agent", "mounts", "started"]
    error: str | None = None
    retryable: bool | None = None


class StartupChanged(Payload):
    """A session that never logs one is `stored` until its first turn, and then `started`."""

    TYPE = "session/startup"
    startup: Startup
