"""Sessions in their own git worktrees."""
