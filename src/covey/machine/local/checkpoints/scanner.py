"""Snapshots of one folder, for all the sessions that work in it."""

import asyncio
import hashlib
import os
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from covey.common.threads import in_thread
from covey.machine.local.checkpoints.scan import Scan, Scope, TooLargeError
from covey.machine.local.checkpoints.shadow import Shadow
from covey.machine.local.checkpoints.snapshots import Snapshot
from covey.settings.atomic import write_atomically

_READS_WORTH_SAVING = 50
_RETRY_AFTER_SCANS = 10
"""A folder that was too large is counted again after ten times as long as that count took."""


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
        write_atomically(self._saved, msgspec.msgpack.encode(saved), parents=True)

    def prune(self) -> None:
        """Keep only the blobs of the saved snapshot. No session may be at work in the folder."""
        saved = self.load()
        generation = self._begin_generation()
        kept = saved.snapshot.blobs() if saved else set()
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
        write_atomically(self._generation, generation.encode(), parents=True)
        return generation


class Scanner:
    def __init__(self, scope: Scope, cache: FolderCache) -> None:
        self.scope = scope
        self.cache = cache
        self._latest = Snapshot()
        self._generation = ""
        self._too_large = ""
        self._retry_at = 0.0
        self._one_at_a_time = asyncio.Lock()
        self._next: asyncio.Task[Snapshot] | None = None
        self._scans: set[asyncio.Task[Snapshot]] = set()

    async def snapshot(self) -> Snapshot:
        """One that begins after this call. All who ask while a scan runs share the next one.

        Raises `TooLargeError`, `GitError` or `OSError`. A cancel leaves the scan running.
        """
        if self._next is None:
            self._next = asyncio.create_task(self._scan_in_turn())
            self._scans.add(self._next)
            self._next.add_done_callback(self._forget)
        return await asyncio.shield(self._next)

    def retry_now(self) -> None:
        """Have the next snapshot count the files again, even if they have just been too many."""
        self._retry_at = 0.0

    async def close(self) -> None:
        for scan in self._scans:
            scan.cancel()
        await asyncio.gather(*self._scans, return_exceptions=True)

    def _forget(self, scan: "asyncio.Task[Snapshot]") -> None:
        self._scans.discard(scan)
        if not scan.cancelled():
            scan.exception()

    async def _scan_in_turn(self) -> Snapshot:
        async with self._one_at_a_time:
            self._next = None
            began = time.monotonic()
            if began < self._retry_at:
                raise TooLargeError(self._too_large)
            try:
                self._latest = await self._scan()
            except TooLargeError as error:
                self._too_large = str(error)
                self._retry_at = began + _RETRY_AFTER_SCANS * (time.monotonic() - began)
                raise
            return self._latest

    async def _scan(self) -> Snapshot:
        await in_thread(self._check_cache)
        scan = Scan(self.scope, self.cache.shadow, self._latest, self.cache.shadow.capture)
        snapshot = await scan.run()
        if scan.files_read >= _READS_WORTH_SAVING:
            saved = _Saved(self._generation, self.scope.max_file_bytes, snapshot)
            await in_thread(self.cache.save, saved)
        return snapshot

    def _check_cache(self) -> None:
        """Start from the saved snapshot if blobs of the latest one may have been removed."""
        if (generation := self.cache.generation()) != self._generation:
            saved = self.cache.load()
            fits = saved and saved.max_file_bytes == self.scope.max_file_bytes
            self._latest = saved.snapshot if saved and fits else Snapshot()
            self._generation = generation
