"""The files of a session's machine, as a person looks at them."""

from typing import Annotated, Literal

from msgspec import Meta

from covey.protocol.base import Wire
from covey.protocol.methods.folders import Paths
from covey.protocol.methods.request import Request

FilePath = Annotated[str, Meta(max_length=4096)]


class FolderEntry(Wire):
    name: str
    is_folder: bool


class FolderEntries(Wire):
    entries: list[FolderEntry]
    """Folders first, and each kind by name."""
    omitted: int
    """How many more there are, past the first 5,000."""


class FileList(Request[FolderEntries]):
    """What a folder holds, without `.git`. A relative `path` starts from the session's folder."""

    METHOD = "file.list"
    session_id: str
    path: FilePath = "."


class FileContent(Wire):
    path: str
    """Relative to the session's folder if it is in there, and else absolute."""
    kind: Literal["text", "image", "binary", "folder"]
    size: int
    """In bytes."""
    text: str = ""
    is_cut: bool = False
    """Whether `text` is only the first 2 MB."""
    image_url: str | None = None
    """A `data:` URL. An image of more than 20 MB counts as `binary`."""


class FileRead(Request[FileContent]):
    """A file as it is now, with no secret masked. It may be outside the session's folder.

    A relative `path` that does not exist stands for the one file whose path ends with it.
    """

    METHOD = "file.read"
    session_id: str
    path: FilePath


class FileFind(Request[Paths]):
    """The files in a session's folder that best match a few letters. Ignored ones are left out."""

    METHOD = "file.find"
    session_id: str
    query: FilePath
