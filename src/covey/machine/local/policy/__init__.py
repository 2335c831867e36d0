"""Whether a call may run: the modes, the rules, and what they make of a shell command."""
