"""Keeping credentials from commands, and their values from the log and the model."""
