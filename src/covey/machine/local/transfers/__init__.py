"""A worktree on a node and its original at home. See `machine.interface.transfers`."""
