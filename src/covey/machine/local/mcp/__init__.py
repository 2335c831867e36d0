"""The part of MCP that needs the folder or the environment of this machine."""
