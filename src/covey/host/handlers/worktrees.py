"""Reviewing, merging and discarding a session's worktree."""
