"""A session's folder."""

from covey.protocol.events import Payload


class FolderChanged(Payload):
    """The session has followed its folder to another place."""

    TYPE = "session/folder"
    cwd: str
