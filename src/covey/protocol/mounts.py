"""MCP servers as a session sees them, and how far its start has got."""

from typing import Literal

from covey.protocol.base import Wire
from covey.protocol.events import Payload


class Mount(Wire):
    server: str
    state: Literal["starting", "ready", "failed", "needs_auth", "disabled"]
    error: str | None = None
    retryable: bool | None = None


class MountChanged(Payload):
    TYPE = "mount/changed"
    mount: Mount


class MountRemoved(Payload):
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
