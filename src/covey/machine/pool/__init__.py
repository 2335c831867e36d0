"""Pools: a cluster places a worker for each worktree. Only the `ray_` modules import Ray."""
