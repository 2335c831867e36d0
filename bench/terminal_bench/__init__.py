"""Covey as an agent for Harbor, which runs Terminal-Bench. See `docs/terminal-bench.md`."""
