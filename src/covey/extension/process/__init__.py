"""What runs in the process of an extension. It is private, and imports as little as it can."""
