"""The home folder and what people configure."""
