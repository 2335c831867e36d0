"""The driver for Claude Code, Codex and any other agent that speaks ACP."""
