"""Changing a file's text, and saving it."""
