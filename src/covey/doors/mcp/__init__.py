"""The team tools over MCP, for agents outside Covey."""
