"""Keeping all that follows from one prompt within its budget."""
