"""Claude Code, Codex and other ACP agents."""

LINK = "covey"
"""The name of the mount through which such an agent reaches Covey's tools."""
