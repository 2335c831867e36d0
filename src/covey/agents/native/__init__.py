"""Covey's own agent."""
