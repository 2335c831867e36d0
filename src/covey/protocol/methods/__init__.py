"""The API. Each method is one `Request` class: its name, its payload and the type of its value."""

from covey.protocol.methods import (
    acceptance,
    agents,
    changes,
    extensions,
    folders,
    goals,
    host,
    imports,
    inbox,
    mcp,
    network,
    notifications,
    providers,
    scripts,
    sessions,
    settings,
    tasks,
    team,
    tree,
    undo,
    waits,
    worktrees,
)
from covey.protocol.methods.request import Request

__all__ = ["METHODS", "Request"]

METHODS = Request.declared_in(
    host,
    sessions,
    inbox,
    undo,
    waits,
    tasks,
    network,
    tree,
    changes,
    team,
    goals,
    worktrees,
    scripts,
    agents,
    mcp,
    extensions,
    imports,
    notifications,
    providers,
    settings,
    acceptance,
    folders,
)
