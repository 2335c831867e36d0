"""A network for each folder: its namespace, its ports, and the proxy that leads out of it."""
