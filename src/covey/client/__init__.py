"""The Python client, over HTTP or in process."""
