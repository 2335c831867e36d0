"""The transfers of this machine, put together."""

import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from covey.common.atomic import write_atomically
from covey.common.threads import in_thread
from covey.machine.interface.transfers import (
    Accepted,
    Agreement,
    CheckpointFile,
    ConflictListener,
    Head,
    Offer,
    Origin,
    Report,
    SideFile,
    Snapshot,
    Stamp,
    Transfers,
)
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.checkpoints.storage import Storage
from covey.machine.local.git import GitError
from covey.machine.local.paths import spell
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.sandbox.repository import find_repository
from covey.machine.local.transfers import agreements, furnishing, joining, snapshots
from covey.machine.local.transfers.packs import PackOffer, fetch, present
from covey.machine.local.worktrees import folders
from covey.machine.local.worktrees.checkout import Checkout, Confine, holder_of
from covey.machine.local.worktrees.contents import Contents
from covey.machine.local.worktrees.manager import reporting
from covey.machine.local.worktrees.registry import Registration, Registry
from covey.protocol.worktrees import Worktree

HISTORY_COMMITS = 1000


class LocalTransfers(Transfers):
    def __init__(self, settings: LocalSettings, confine: Confine, checkpoints: Storage) -> None:
        self._home = settings.home
        self._guarded = settings.guarded
        self._confine = confine
        self._checkpoints = checkpoints
        self._registry = Registry(settings.home)
        self._agreed_file = settings.home.path / "agreed.json"
        """A node's worker has a home of its own, and only one worktree."""

    async def origin(self, worktree: Worktree) -> Origin:
        with reporting(worktree.path):
            return await furnishing.describe(worktree)

    async def included(self, worktree: Worktree) -> list[SideFile]:
        with reporting(worktree.path):
            boundaries = await in_thread(Boundaries, Path(worktree.path), self._home, "git")
            return await furnishing.included(worktree, boundaries)

    async def furnish(
        self, worktree: Worktree, origin: Origin, files: list[SideFile], repositories: Path
    ) -> None:
        with reporting(worktree.path):
            await furnishing.furnish(worktree, origin, files, repositories)
            async with self._registry.lock(worktree.path):
                await self._make_copy(worktree)

    async def _make_copy(self, worktree: Worktree) -> None:
        entry = await in_thread(self._registry.get, worktree.path)
        if entry is None or not await folders.is_whole(worktree):
            # What is missing from a folder that is made again was not deleted as work.
            await in_thread(self._agreed_file.unlink, missing_ok=True)
            await folders.make(worktree, self._confine)
            entry = Registration(worktree, "", preparation=None)
        elif entry.worktree.branch != worktree.branch:
            own = await Checkout.open(Path(worktree.path))
            names = (entry.worktree.branch, worktree.branch)
            await own.git("branch", "-m", "--", *names, ok=(0, 1, 128))
        await in_thread(self._registry.put, replace(entry, worktree=worktree))
        # The session's subfolder may hold no committed file.
        subfolder = Path(worktree.origin).relative_to(holder_of(Path(worktree.path)))
        await in_thread((worktree.path / subfolder).mkdir, parents=True, exist_ok=True)

    async def accepted(self, cwd: Path) -> Accepted:
        guarded = self._guarded
        return await in_thread(lambda: [(it, guarded.in_force(it)) for it in guarded.folders(cwd)])

    async def adopt(self, accepted: Accepted) -> None:
        for folder, files in accepted:
            with reporting(str(folder)):
                await in_thread(self._guarded.adopt, folder, files)

    async def report(self, worktree: Worktree) -> Report:
        async with self._opened(worktree) as own:
            now = await self._snapshot(own, worktree)
            agreed = await agreements.last_agreed(own, self._agreed_file, now)
            if agreed is None:
                return Report(None, now, _offer(own, now))
            # Home may lack what an interrupted exchange has left.
            offer = PackOffer(own.git, _objects(own), now.objects, agreed.snapshot.objects)
            return Report(agreed.snapshot, now, offer, agreed.mark)

    async def take_in(
        self, worktree: Worktree, report: Report, listener: ConflictListener
    ) -> Agreement:
        async with self._opened(worktree) as own:
            agreed = ours = await self._snapshot(own, worktree)
            taken = await agreements.last_taken(own, report, ours)
            if taken and report.now != taken.snapshot:
                if report.now != ours:
                    agreed = await self._take_changes(own, worktree, ours, report, taken, listener)
                await agreements.record_taken(own, agreements.Record(report.now, report.mark))
            return Agreement(agreed, _offer(own, agreed))

    async def _take_changes(
        self,
        own: Checkout,
        worktree: Worktree,
        ours: Snapshot,
        report: Report,
        taken: agreements.Record,
        listener: ConflictListener,
    ) -> Snapshot:
        """Apply the node's changes at home. What they override is kept and told first."""
        haves = [*ours.objects, *taken.snapshot.objects]
        await fetch(own.git, _objects(own), report.offer, haves, is_trusted=False)
        joined = await joining.join(own, taken.snapshot, ours, report.now)
        if joined.overridden - taken.kept:
            await listener.kept(await snapshots.keep(own, worktree, ours))
        kept = taken.kept | joined.overridden
        await agreements.record_taken(own, replace(taken, coming=report.now, kept=kept))
        await self._apply(own, worktree, ours, joined.snapshot)
        return joined.snapshot

    async def follow(self, worktree: Worktree, reported: Snapshot, agreement: Agreement) -> None:
        new = agreement.snapshot
        if new != reported:
            async with self._opened(worktree) as own:
                haves = reported.objects
                await fetch(own.git, _objects(own), agreement.offer, haves, is_trusted=True)
                if await in_thread(self._agreed_file.exists):
                    await agreements.record_agreed(self._agreed_file, reported, coming=new)
                await self._apply(own, worktree, reported, new)
        with reporting(worktree.path):
            await agreements.record_agreed(self._agreed_file, new)

    async def offer_head(self, cwd: Path) -> Head | None:
        with reporting(str(cwd)):
            checkout = await _checkout_around(cwd)
            if checkout is None or (commit := await checkout.find("HEAD^{commit}")) is None:
                return None
            latest = await checkout.git("rev-list", f"--max-count={HISTORY_COMMITS}", commit)
            first = await checkout.git("rev-list", "--max-parents=0", commit)
            history = [*latest.text.split(), *first.text.split()]
            offer = PackOffer(checkout.git, _objects(checkout), [commit])
            return Head(checkout.root, spell(await checkout.branch()), commit, history, offer)

    async def take_head(self, cwd: Path, head: Head, branch: str | None) -> bool:
        with reporting(str(cwd)):
            checkout = await _checkout_around(cwd)
            if checkout is None or not (shared := await present(checkout.git, head.history)):
                return False
            if head.commit not in shared:
                await fetch(checkout.git, _objects(checkout), head.offer, shared, is_trusted=False)
            if branch:
                await checkout.git("update-ref", f"refs/heads/{branch}", head.commit)
            return True

    async def report_for_merge(self, worktree: Worktree) -> Report:
        async with self._opened(worktree) as own:
            await own.check_at_rest()
            tree = (await Contents.read(own)).tree
            now = replace(await self._snapshot(own, worktree), files=tree)
            return Report(None, now, _offer(own, now))

    async def remove_copy(self, worktree: Worktree) -> None:
        with reporting(worktree.path):
            await folders.remove(worktree)
            await in_thread(self._registry.remove, worktree.path)

    async def checkpoint_files(self, session_id: str) -> dict[CheckpointFile, Stamp]:
        def stamps() -> dict[str, Stamp]:
            folder, found = self._checkpoints.folder_of(session_id), {}
            for file in folder.rglob("*"):
                with suppress(OSError, msgspec.ValidationError):
                    name = msgspec.convert(str(file.relative_to(folder)), CheckpointFile)
                    checksum = zlib.crc32(file.read_bytes()) if file.name == "ledger" else 0
                    found[name] = Stamp(file.stat().st_size, checksum)
            return found

        return await in_thread(stamps)

    async def read_checkpoints(
        self, session_id: str, names: list[CheckpointFile]
    ) -> dict[CheckpointFile, bytes]:
        def read() -> dict[str, bytes]:
            found = {}
            for name in names:
                with suppress(OSError):
                    found[name] = (self._checkpoints.folder_of(session_id) / name).read_bytes()
            return found

        return await in_thread(read)

    async def write_checkpoints(self, session_id: str, files: dict[CheckpointFile, bytes]) -> None:
        def write() -> None:
            self._checkpoints.make_root()
            for name, data in files.items():
                write_atomically(self._checkpoints.folder_of(session_id) / name, data, parents=True)

        with reporting(str(self._checkpoints.folder_of(session_id))):
            await in_thread(write)

    async def _snapshot(self, own: Checkout, worktree: Worktree) -> Snapshot:
        entry = await self._registration(worktree)
        return await snapshots.take(own, worktree, entry.written, entry.provided)

    async def _apply(self, own: Checkout, worktree: Worktree, old: Snapshot, new: Snapshot) -> None:
        entry = await self._registration(worktree)
        await snapshots.apply(own, worktree, old, new, entry.provided)

    async def _registration(self, worktree: Worktree) -> Registration:
        return await in_thread(self._registry.get, worktree.path) or Registration(worktree, "")

    @asynccontextmanager
    async def _opened(self, worktree: Worktree) -> AsyncIterator[Checkout]:
        with reporting(worktree.path):
            async with self._registry.lock(worktree.path):
                if not await folders.is_whole(worktree):
                    raise GitError(f"The worktree {worktree.path} is gone.")
                yield await Checkout.open(Path(worktree.path), self._confine)


async def _checkout_around(folder: Path) -> Checkout | None:
    repository = await in_thread(find_repository, folder)
    return await Checkout.open(repository.entry.parent) if repository else None


def _objects(own: Checkout) -> Path:
    return own.repository.common / "objects"


def _offer(own: Checkout, snapshot: Snapshot) -> Offer:
    return PackOffer(own.git, _objects(own), snapshot.objects)
