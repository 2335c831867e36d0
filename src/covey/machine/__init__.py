"""Where a session's folder is: on this machine, or behind a worker."""
