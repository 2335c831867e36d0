"""Snapshots of one folder, for all the sessions that work in it."""

import asyncio
import hashlib
import os
import secrets
import shutil
import threading
from contextlib import suppress
from pathlib import Path

import msgspec

from covey.workspace.checkpoints.scan import Scan, Scope, TooLargeError
from covey.workspace.checkpoints.shadow import Shadow, write_whole
from covey.workspace.checkpoints.snapshots import Snapshot, count_files

_READS_WORTH_SAVING = 50
_FILES_WORTH_SHARING = 200


class _Saved(msgspec.Struct):
    """Lets the next process start warm."""

    generation: str
    max_file_bytes: int
    snapshot: Snapshot


class FolderCache:
    """The contents that scans of a folder have read, shared by every process. It all blocks.

    It may be lost at any quiet moment: each checkpoint has its own link to what it needs.
    """

    def __init__(self, path: Path) -> None:
        self.shadow = Shadow(path)
        self._users = path / "users"
        self._generation = path / "generation"
        self._saved = path / "snapshot"

    @staticmethod
    def name_for(folder: Path) -> str:
        return hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]

    def users(self) -> list[str]:
        return [file.name for file in self._users.glob("*")]

    def add_user(self, session_id: str) -> None:
        self._users.mkdir(parents=True, exist_ok=True)
        (self._users / session_id).touch()

    def remove_user(self, session_id: str) -> None:
        (self._users / session_id).unlink(missing_ok=True)

    def generation(self) -> str:
        """Changes whenever blobs are removed, so that no process counts on one that is gone."""
        try:
            with open(self._generation, "rb", buffering=0) as file:
                return file.read().decode()
        except FileNotFoundError:
            return self._begin_generation()

    def load(self) -> _Saved | None:
        with suppress(OSError, msgspec.DecodeError):
            saved = msgspec.msgpack.decode(self._saved.read_bytes(), type=_Saved)
            if saved.generation == self.generation():
                return saved
        return None

    def save(self, saved: _Saved) -> None:
        write_whole(self._saved, msgspec.msgpack.encode(saved))

    def prune(self) -> None:
        """Keep only the blobs of the saved snapshot. No session may be at work in the folder."""
        saved = self.load()
        generation = self._begin_generation()
        listings = saved.snapshot.values() if saved else ()
        kept = {image.blob for listing in listings for image in listing.images.values()}
        for blob in set(self.shadow.blobs()) - kept:
            self.shadow.remove(blob)
        if saved:
            self.save(msgspec.structs.replace(saved, generation=generation))

    def discard(self) -> None:
        """No session may be at work in the folder."""
        self._generation.unlink(missing_ok=True)  # first, in case the rest is cut short
        shutil.rmtree(self.shadow.path, ignore_errors=True)

    def _begin_generation(self) -> str:
        generation = secrets.token_hex(8)
        write_whole(self._generation, generation.encode())
        return generation


class Scanner:
    def __init__(self, scope: Scope, cache: FolderCache) -> None:
        self.scope = scope
        self.cache = cache
        self.too_large: str | None = None
        """Why the folder is skipped. It is not counted again."""
        if Path(os.path.realpath(Path.home())).is_relative_to(scope.folder):
            self.too_large = "it holds your whole home directory"
        self._latest: Snapshot = {}
        self._generation = ""
        self._one_at_a_time = asyncio.Lock()
        self._next: asyncio.Task[Snapshot] | None = None
        self._scans: set[asyncio.Task[Snapshot]] = set()
        self._stop = threading.Event()

    async def snapshot(self) -> Snapshot:
        """One that begins after this call. All who ask while a scan runs share the next one.

        Raises `TooLargeError`, `GitError` or `OSError`. A cancel leaves the scan running.
        """
        if self._next is None:
            self._next = asyncio.create_task(self._scan_in_turn())
            self._scans.add(self._next)
            self._next.add_done_callback(self._forget)
        return await asyncio.shield(self._next)

    def snapshot_at_once(self) -> Snapshot | None:
        """For a small folder, where a scan costs less than handing it to another thread.

        It blocks, and needs an open span. None means that it takes `snapshot` after all.
        """
        if self.too_large or self.cache.generation() != self._generation:
            return None
        if not self._latest or count_files(self._latest) >= _FILES_WORTH_SHARING:
            return None
        # Scans may overlap: none alters an earlier snapshot, and any one will do to start from.
        scan = Scan(self.scope, self.cache.shadow, self._latest, self._stop)
        with suppress(TooLargeError):
            if scan.finish_alone(_READS_WORTH_SAVING):
                self._latest = scan.snapshot
                return scan.snapshot
        return None

    async def close(self) -> None:
        self._stop.set()
        await asyncio.gather(*self._scans, return_exceptions=True)

    def _forget(self, scan: "asyncio.Task[Snapshot]") -> None:
        self._scans.discard(scan)
        if not scan.cancelled():
            scan.exception()

    async def _scan_in_turn(self) -> Snapshot:
        async with self._one_at_a_time:
            self._next = None
            if self.too_large:
                raise TooLargeError(self.too_large)
            try:
                self._latest = await self._scan()
            except TooLargeError as error:
                self.too_large = str(error)
                raise
            return self._latest

    async def _scan(self) -> Snapshot:
        scan, is_done = await asyncio.to_thread(self._begin)
        while not is_done:
            await scan.judge()
            is_done = await asyncio.to_thread(scan.advance)
        if scan.files_read >= _READS_WORTH_SAVING:
            saved = _Saved(self._generation, self.scope.max_file_bytes, scan.snapshot)
            await asyncio.to_thread(self.cache.save, saved)
        return scan.snapshot

    def _begin(self) -> tuple[Scan, bool]:
        if (generation := self.cache.generation()) != self._generation:
            saved = self.cache.load()
            fits = saved and saved.max_file_bytes == self.scope.max_file_bytes
            self._latest = saved.snapshot if saved and fits else {}
            self._generation = generation  # last, as `snapshot_at_once` goes by it
        scan = Scan(self.scope, self.cache.shadow, self._latest, self._stop)
        return scan, scan.advance()
