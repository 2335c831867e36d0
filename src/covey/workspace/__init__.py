"""A session's files and processes."""
