"""A scripted model, for tests and the demo."""
