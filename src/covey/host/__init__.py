"""Assembly, the method table, scheduling and recovery."""
