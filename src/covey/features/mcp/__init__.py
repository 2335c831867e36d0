"""Each session's MCP servers."""

LEASE = "mcp-start"
"""Held for as long as a mount is `starting`."""
