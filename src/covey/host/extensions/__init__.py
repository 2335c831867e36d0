"""Loading and calling extensions."""
