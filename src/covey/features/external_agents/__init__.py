"""Claude Code, Codex and other ACP agents."""
