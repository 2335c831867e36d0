"""Sessions that start, message and wait for one another."""
