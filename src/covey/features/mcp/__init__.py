"""Each session's MCP servers."""
