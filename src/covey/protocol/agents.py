"""What agents other than the native one keep in the log."""
