"""Branches, forks and compaction."""
