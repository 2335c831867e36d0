"""Snapshots of the files around each turn."""
