"""Child processes of any kind: how they start, what they inherit, and how they all end."""
