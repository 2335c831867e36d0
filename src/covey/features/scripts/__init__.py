"""What the host runs as a session's tasks: scripts that conduct sessions, and `!command`."""
