"""All that imports the MCP SDK. That is slow, so `server.py` does it only when one is needed."""
