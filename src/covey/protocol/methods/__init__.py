"""The API. Each method is one `Request` class: its name, its payload and the type of its value."""

from covey.protocol.methods import folders, host, inbox, providers, sessions, settings, tasks
from covey.protocol.methods.request import Request

__all__ = ["METHODS", "Request"]

METHODS = Request.declared_in(host, sessions, inbox, tasks, providers, settings, folders)
