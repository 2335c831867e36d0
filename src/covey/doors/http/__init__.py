"""The HTTP door: the API, the event stream and the web app."""
