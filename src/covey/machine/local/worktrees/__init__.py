"""Making, reading, merging and removing git worktrees. `manager` serves the host's requests."""
