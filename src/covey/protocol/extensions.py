"""What extensions keep in the log."""
