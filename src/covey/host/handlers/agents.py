"""The agents that can run a session."""
