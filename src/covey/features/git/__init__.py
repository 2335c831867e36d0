"""Git and pull requests, for the person."""
