"""Folders on the host's machine."""

from covey.protocol.base import Wire
from covey.protocol.methods.request import Request


class Folder(Wire):
    path: str
    """Absolute and real."""
    parent: str | None
    folders: list[str]
    """The names of the folders in it, sorted."""
    trusted: bool
    needs_trust: bool
    """Whether it holds project settings that are ignored until it is trusted."""
    to_trust: str | None = None
    """The folder to trust for them to load: this one, or one above it in the same repository."""


class FolderGet(Request[Folder]):
    """Browse a folder: by default, the one in which the host was started."""

    METHOD = "folder.get"
    path: str | None = None


class FolderTrust(Request[Folder]):
    """Let a folder's own settings load, or stop them."""

    METHOD = "folder.trust"
    MUTATES = True
    path: str
    trusted: bool = True


class Paths(Wire):
    paths: list[str]
    """Relative to the folder, best match first."""


class FolderFind(Request[Paths]):
    """Up to 50 files under a folder whose path matches `query`, for completion."""

    METHOD = "folder.find"
    path: str
    query: str = ""


class LanguageServerInfo(Wire):
    name: str
    program: str | None = None
    """Null if it cannot be used."""
    suffixes: list[str] = []
    reason: str | None = None
    """Why it cannot be used."""
    is_fault: bool = False
    """It cannot be used although the person has configured or installed it."""


class LanguageServerInfos(Wire):
    servers: list[LanguageServerInfo]


class FolderLanguageServers(Request[LanguageServerInfos]):
    """The language servers that a folder's sessions would use. None is started."""

    METHOD = "folder.languageServers"
    path: str
