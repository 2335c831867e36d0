"""Turning the histories of Claude Code and Codex into sessions."""
