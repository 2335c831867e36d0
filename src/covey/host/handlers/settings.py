"""Defaults for new sessions, and permission rules."""
