"""The ways in which `covey run` shows a session at work."""
