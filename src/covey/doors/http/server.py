"""Serving the door on a socket."""

from covey.workspace.serving import STALL_SECONDS, listen, serving

__all__ = ["STALL_SECONDS", "listen", "serving"]
