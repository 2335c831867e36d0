"""Language servers: the errors that an edit brings, and definitions and references."""
