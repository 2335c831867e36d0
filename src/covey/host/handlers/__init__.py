"""The kernel's methods."""
