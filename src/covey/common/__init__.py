"""Plumbing that both the host and a machine use."""
