"""Covey: a self-hosted home for coding agents."""
