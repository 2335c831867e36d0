"""Covey: a self-hosted home for coding agents."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from covey.client.client import Client
    from covey.client.session import IdleEvent, Session
    from covey.protocol.errors import CoveyError
    from covey.protocol.sessions import Reply

__all__ = ["Client", "CoveyError", "IdleEvent", "Reply", "Session"]

_MODULES = {
    "Client": "covey.client.client",
    "CoveyError": "covey.protocol.errors",
    "IdleEvent": "covey.client.session",
    "Reply": "covey.protocol.sessions",
    "Session": "covey.client.session",
}


def __getattr__(name: str) -> object:
    """Exports load on first use, so that importing one module does not import them all."""
    if name not in _MODULES:
        raise AttributeError(f"module 'covey' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
