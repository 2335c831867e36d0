"""The files of a machine, for a person's eyes. No rule binds these calls, and nothing is masked."""

from pathlib import Path

from covey.machine.rpc import Interface
from covey.protocol.methods.files import FileContent, FolderEntries


class FileBrowser(Interface):
    """A relative `path` starts from `cwd`. Each method raises `CoveyError` if it cannot be read."""

    async def entries(self, cwd: Path, path: str) -> FolderEntries:
        raise NotImplementedError

    async def read(self, cwd: Path, path: str) -> FileContent:
        raise NotImplementedError
