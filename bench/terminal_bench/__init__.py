"""Covey as an agent for Harbor, which runs Terminal-Bench.

`docs/development/contributing.md` says how to run it.
"""
