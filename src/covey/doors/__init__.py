"""Ways into a host: HTTP with the web app, and the Agent Client Protocol."""
