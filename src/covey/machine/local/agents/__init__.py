"""Claude Code, Codex and other agents, as programs on this machine."""
