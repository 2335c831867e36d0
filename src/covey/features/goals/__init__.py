"""Keeping a session at a goal."""
