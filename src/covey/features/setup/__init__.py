"""What a person has set up for agents: roles, subfolders' instructions, hooks, `/context`."""
