"""A project's own settings, and whether the person has accepted them."""
