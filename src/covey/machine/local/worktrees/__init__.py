"""Making, reading, merging and removing git worktrees. Failures are `GitError`s."""
