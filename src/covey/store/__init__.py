"""Everything durable, in one SQLite database."""
