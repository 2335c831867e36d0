"""Looking at a session's files: the tree, quick open and the viewer."""

from pathlib import Path

from covey.host.feature import Feature
from covey.host.table import Context, handles
from covey.machine.machines import Machines
from covey.protocol.methods.files import FileContent, FileFind, FileList, FileRead, FolderEntries
from covey.protocol.methods.folders import Paths

MOST_FOUND = 50


class FileViewing(Feature):
    def __init__(self, machines: Machines) -> None:
        self._machines = machines

    @handles(FileList)
    async def entries(self, ctx: Context[FolderEntries], request: FileList) -> FolderEntries:
        session = await ctx.store.session(request.session_id)
        return await self._machines.of(session).files.entries(Path(session.cwd), request.path)

    @handles(FileRead)
    async def read(self, ctx: Context[FileContent], request: FileRead) -> FileContent:
        session = await ctx.store.session(request.session_id)
        return await self._machines.of(session).files.read(Path(session.cwd), request.path)

    @handles(FileFind)
    async def find(self, ctx: Context[Paths], request: FileFind) -> Paths:
        session = await ctx.store.session(request.session_id)
        folders = self._machines.of(session).folders
        return Paths(await folders.find_paths(Path(session.cwd), request.query, MOST_FOUND))
