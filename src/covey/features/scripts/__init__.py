"""Python files that conduct sessions."""
