"""Finishing the checkpoints that a crash or a moved folder has cut short."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from covey.common.background import Background, shielded
from covey.common.threads import in_thread
from covey.machine.interface.checkpoints import owner_of
from covey.machine.local.checkpoints.recording import Recording, Watch
from covey.machine.local.checkpoints.scan import Scope
from covey.machine.local.checkpoints.storage import Storage


class Recovery:
    """Each checkpoint has its own task, so a hung folder delays only those who work in it."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._taking_over = asyncio.Lock()
        self._tasks = Background()
        self._folders: dict[asyncio.Task[None], Path] = {}

    def start(self) -> "asyncio.Task[None]":
        """The task ends once the work on each checkpoint has begun."""
        return self._tasks.start(self._take_over())

    async def finish_for(self, session_id: str) -> None:
        """Call it before a session's checkpoints are read, or its files are changed."""
        await shielded(self.start())
        if self._folders and (session := await self._storage.log.session(session_id)):
            await _all_done(self._tasks_in(session.folders))

    async def close(self) -> None:
        await self._tasks.finish()

    async def _take_over(self) -> None:
        async with self._taking_over:
            for name, died_at in await in_thread(self._storage.unfinished.take_over):
                with suppress(OSError):  # The checkpoint then reads as unknown.
                    await self._begin(name, died_at)

    async def _begin(self, name: str, died_at: int) -> None:
        storage = self._storage
        session = await storage.log.session(owner_of(name))
        try:
            watch = await in_thread(_read_watch, storage.checkpoint(name).watch_file)
        except (OSError, msgspec.DecodeError):  # Its changes stay unknown.
            session = None
        if session is None:
            await in_thread(storage.unfinished.remove, name)
            return
        limits = watch or Watch()
        folder = Path(os.fsdecode(limits.folder)) if limits.is_added else session.cwd
        hidden = tuple(folder / os.fsdecode(path) for path in limits.hidden)
        scope = Scope(folder, hidden, limits.max_files, limits.max_file_bytes, limits.is_added)
        earlier = self._tasks_in([folder])

        async def resume() -> None:
            await _all_done(earlier)
            with suppress(OSError):
                if await in_thread(os.path.isdir, session.cwd):
                    await Recording(storage, name, scope).resume(watch, died_at)
                else:
                    await in_thread(storage.unfinished.abandon, name)

        task = self._tasks.start(resume())
        self._folders[task] = folder
        task.add_done_callback(self._folders.pop)

    def _tasks_in(self, folders: Sequence[Path]) -> list["asyncio.Task[None]"]:
        return [
            task
            for task, busy in self._folders.items()
            if any(busy.is_relative_to(each) or each.is_relative_to(busy) for each in folders)
        ]


async def _all_done(tasks: Sequence["asyncio.Task[None]"]) -> None:
    """A cancel leaves the tasks running."""
    if tasks:
        await asyncio.wait(tasks)


def _read_watch(file: Path) -> Watch | None:
    """None if no effect was under way."""
    try:
        return msgspec.msgpack.decode(file.read_bytes(), type=Watch)
    except FileNotFoundError:
        return None
