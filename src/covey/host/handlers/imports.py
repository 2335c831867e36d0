"""Bringing in other programs' histories."""
