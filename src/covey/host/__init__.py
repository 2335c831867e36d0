"""The kernel: the method table, sessions, turns, asks, teams, scheduling and recovery."""
