"""What a person has set up for agents, in the files of Covey, Claude Code and Codex."""
