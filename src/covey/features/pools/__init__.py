"""Sessions in a pool: each worktree gets a seat on a node, and its work comes home."""
