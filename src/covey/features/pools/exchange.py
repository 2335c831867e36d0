"""What passes between a worktree at home and its copy with one worker."""

import asyncio
from contextlib import suppress
from pathlib import Path

from covey.features.pools import stays
from covey.machine.interface import Machine
from covey.machine.interface.transfers import Accepted, ConflictListener, Transfers
from covey.machine.pool.cluster import Placement
from covey.protocol.errors import CoveyError
from covey.protocol.state import SessionState
from covey.protocol.worktrees import Worktree
from covey.store.store import Store

ATTEMPTS = 5
BATCH_BYTES = 4 * 2**20
LARGEST_BYTES = 100 * 2**20
"""A checkpoint's copy of a larger file stays on its node."""


class Exchange:
    """Each method raises `CoveyError` if git or a disk fails."""

    def __init__(
        self, store: Store, seat: str, placement: Placement, home: Machine, node: Machine
    ) -> None:
        self._store = store
        self._seat = seat
        self._placement = placement
        self._home = home.transfers
        self._node = node.transfers
        self._accepted: Accepted | None = None
        self._lock = asyncio.Lock()

    async def furnish(self) -> None:
        """Send the history, the settings and the files as they are at home now."""
        async with self._lock:
            worktree = _open_worktree(await self._members())
            if worktree is None:
                raise CoveyError("unavailable", "The session's worktree was discarded.")
            origin, files = await self._home.origin(worktree), await self._home.included(worktree)
            await self._node.furnish(worktree, origin, files, Path(self._placement.repositories))
            await self.send_settings()
            await self._agree(worktree)

    async def send_settings(self) -> None:
        for session in (await self._members())[:1]:
            if (accepted := await self._home.accepted(Path(session.cwd))) != self._accepted:
                await self._node.adopt(accepted)
                self._accepted = accepted

    async def send_checkpoints(self) -> None:
        for session in await self._members():
            for session_id in _checkpoint_owners(session):
                await _copy_checkpoints(session_id, self._home, self._node, update=False)

    async def run(self) -> None:
        """Bring the node's work home, and send out what was changed at home meanwhile."""
        async with self._lock:
            members = await self._members()
            if worktree := _open_worktree(members):
                await self._agree(worktree)
            for session in members:
                await _copy_checkpoints(session.session_id, self._node, self._home, update=True)

    async def _agree(self, worktree: Worktree) -> None:
        """Any step fails if a person or a job changes a file that it is reading or replacing.

        Git's errors do not tell that apart from a lasting failure, so each is tried again.
        """
        for _ in range(ATTEMPTS - 1):
            with suppress(CoveyError):
                await self._try_to_agree(worktree)
                return
        await self._try_to_agree(worktree)

    async def _try_to_agree(self, worktree: Worktree) -> None:
        report = await self._node.report(worktree)
        agreement = await self._home.take_in(worktree, report, _Warner(self._store, self._seat))
        if not report.agreed == report.now == agreement.snapshot:
            await self._node.follow(worktree, report.now, agreement)

    async def _members(self) -> list[SessionState]:
        return (await self._store.read(lambda tx: stays.of(tx, self._seat)))[1]


class _Warner(ConflictListener):
    def __init__(self, store: Store, seat: str) -> None:
        self._store = store
        self._seat = seat

    async def kept(self, ref: str) -> None:
        await self._store.write(lambda tx: stays.tell_of_kept(tx, self._seat, ref))


def _open_worktree(members: list[SessionState]) -> Worktree | None:
    worktree = members[0].worktree if members else None
    return worktree if worktree and worktree.state != "discarded" else None


def _checkpoint_owners(session: SessionState) -> list[str]:
    origin = session.forked_from
    return [session.session_id, *([origin.session_id] if origin else [])]


async def _copy_checkpoints(
    session_id: str, source: Transfers, target: Transfers, *, update: bool
) -> None:
    """Without `update`, only what the target lacks."""
    found = await source.checkpoint_files(session_id)
    had = await target.checkpoint_files(session_id)
    due = [
        name
        for name, stamp in found.items()
        if stamp.size <= LARGEST_BYTES and (stamp != had.get(name) if update else name not in had)
    ]
    due.sort(key=lambda name: name.endswith("ledger"))  # A list comes after what it names.
    batch, total = [], 0
    for name in due:
        batch.append(name)
        total += found[name].size
        if total >= BATCH_BYTES or name == due[-1]:
            files = await source.read_checkpoints(session_id, batch)
            await target.write_checkpoints(session_id, files)
            batch, total = [], 0
