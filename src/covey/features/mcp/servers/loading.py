"""Importing the MCP SDK without holding up the event loop."""

import asyncio
import importlib
import logging
from functools import cache


async def load_sdk() -> None:
    """Afterwards the modules of `covey.features.mcp.servers.sdk` import at once."""
    await asyncio.to_thread(_load)


@cache
def _load() -> None:
    # What it would log of a server's faults reaches the person as that mount's error.
    for name in ("mcp.client", "mcp.shared", "client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    importlib.import_module("covey.features.mcp.servers.sdk.link")
