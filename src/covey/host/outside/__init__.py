"""Agents that use the team tools from outside Covey."""
