"""Finding, loading and running extensions and prompt templates."""
