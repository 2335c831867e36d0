"""The life of worktrees. Whatever changes one holds its lock, and so does a turn as it begins."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from covey.agents.interface import Turn
from covey.host.background import Background, shielded
from covey.host.inputs import deliver
from covey.host.services import Services
from covey.host.worktrees.members import announce, check_idle, members, worktree_of
from covey.protocol.errors import CoveyError, ErrorDetails, conflict, not_found
from covey.protocol.events import Input
from covey.protocol.methods.worktrees import ListedWorktree, WorktreeMergeResult
from covey.protocol.state import SessionState
from covey.protocol.worktrees import Worktree
from covey.store.transaction import Transaction
from covey.workspace.git import GitError
from covey.workspace.paths import spell
from covey.workspace.worktrees import folders
from covey.workspace.worktrees.ledger import Ledger
from covey.workspace.worktrees.merging import Merge, NoMerge, plan_merge
from covey.workspace.worktrees.work import Work

DISCARDED = (
    "Your worktree was discarded, with all that was not merged. You now have a fresh one, "
    "from the checkout's latest commit."
)
NAMED_FILES = 20

Vet = Callable[[Merge], Awaitable[None]]
"""Has the last word on a merge, by raising. It must not wait for a person."""


class Keeper:
    def __init__(self, host: Services) -> None:
        self._host = host
        self._ledger = Ledger(host.home)
        self._builds = Background()
        self._merges = Background()

    async def close(self) -> None:
        await self._builds.cancel()
        await self._merges.finish()

    async def plan(self, cwd: Path, name: str) -> tuple[Worktree, Path]:
        try:
            return await folders.plan(cwd, name)
        except GitError as error:
            raise CoveyError("invalid", str(error), ErrorDetails(field="$.worktree")) from None

    async def find(self, path: str) -> Worktree | None:
        entry = await asyncio.to_thread(self._ledger.get, path)
        return entry.worktree if entry else None

    def build_soon(self, session_id: str, worktree: Worktree) -> None:
        """If this fails, the session's first turn tries again and reports the cause."""

        async def build() -> None:
            async with self._ledger.lock(worktree.path):
                session = await self._host.session(session_id)
                if worktree_of(session).state == "open":
                    await self._make(worktree, session)

        self._builds.start(build())

    async def open_for(self, turn: Turn) -> None:
        path = worktree_of(turn.session).path
        with reporting(path):
            async with self._ledger.lock(path):
                session = await self._host.session(turn.session.session_id)
                worktree = replace(worktree_of(session), state="open")
                if worktree_of(session).state == "discarded":
                    worktree.base = await (await folders.open_source(worktree)).head()
                if worktree != session.worktree:
                    await turn.transact(lambda tx, _: announce(tx, worktree))
                await self._make(worktree, session)

    async def preview(self, session: SessionState) -> Merge | NoMerge:
        worktree = worktree_of(session)
        await self._check_idle(worktree, jobs_too=False)
        with reporting(worktree.path):
            return await plan_merge(await Work.read(worktree), _commit_message(session, None))

    async def merge(
        self, session: SessionState, message: str | None, revision: str | None, vet: Vet
    ) -> WorktreeMergeResult:
        """It goes on if the caller is cancelled, since half a checkout is the worst outcome."""
        merging = self._merge(session, _commit_message(session, message), revision, vet)
        return await shielded(self._merges.start(merging))

    async def discard(self, worktree: Worktree, *, force: bool) -> None:
        with reporting(worktree.path):
            async with self._ledger.lock(worktree.path):
                await self._check_idle(worktree, jobs_too=True)
                if not force and await _is_unmerged(worktree):
                    message = "The worktree has unmerged work. Merge it, or discard it with force."
                    raise conflict(message, "worktree", worktree.path)
                await self._remove(worktree)
                await self._host.scheduler.write(lambda tx: _record_discard(tx, worktree))

    async def remove(self, path: str, *, force: bool) -> None:
        if (worktree := await self.find(path)) is None:
            raise not_found("worktree", path)
        await self.discard(worktree, force=force)

    async def release(self, deleted: SessionState) -> None:
        """Remove a worktree with its last session, unless that would lose work."""
        worktree = worktree_of(deleted)
        with reporting(worktree.path):
            async with self._ledger.lock(worktree.path):
                is_ours = await self.find(worktree.path)  # an imported session's is another home's
                if not is_ours or await self._members(worktree):
                    return
                if await _is_unmerged(worktree):
                    await asyncio.to_thread(self._ledger.put, worktree, deleted.title)
                else:
                    await self._remove(worktree)

    async def listing(self) -> list[ListedWorktree]:
        listed = []
        for entry in await asyncio.to_thread(self._ledger.all):
            worktree = entry.worktree
            sessions = await self._members(worktree)
            listed.append(
                ListedWorktree(
                    worktree.path,
                    worktree.branch,
                    worktree.source,
                    title=(sessions[0].title if sessions else "") or entry.title,
                    session_ids=[session.session_id for session in sessions],
                    unmerged=await _is_unmerged(worktree),
                )
            )
        return listed

    async def _make(self, worktree: Worktree, session: SessionState) -> None:
        if folders.exists(worktree):
            await asyncio.to_thread(folders.hide_from_git, worktree)
        else:
            await asyncio.to_thread(self._ledger.put, worktree, session.title)
            await folders.make(worktree)
        # The session's subfolder may hold no committed file.
        await asyncio.to_thread(Path(session.cwd).mkdir, parents=True, exist_ok=True)

    async def _merge(
        self, session: SessionState, message: str, revision: str | None, vet: Vet
    ) -> WorktreeMergeResult:
        worktree = worktree_of(session)
        with reporting(worktree.path):
            source = await folders.open_source(worktree)
            async with self._ledger.lock(worktree.path), self._ledger.lock(str(source.root)):
                await self._check_idle(worktree, jobs_too=False)
                work = await Work.read(worktree)
                if revision not in (None, work.tree):
                    cause = "The worktree has changed since it was reviewed. Review it again."
                    raise conflict(cause, "worktree", worktree.path)
                merge = await plan_merge(work, message)
                if isinstance(merge, Merge):
                    await vet(merge)
                    await merge.apply()
                    merged = replace(worktree, state="merged")
                    await self._host.scheduler.write(lambda tx: announce(tx, merged))
                return _result(merge, work.source_head, source.root)

    async def _remove(self, worktree: Worktree) -> None:
        await folders.remove(worktree)
        await asyncio.to_thread(self._ledger.remove, worktree.path)

    async def _members(self, worktree: Worktree) -> list[SessionState]:
        return await self._host.store.read(lambda tx: members(tx, worktree.path))

    async def _check_idle(self, worktree: Worktree, *, jobs_too: bool) -> None:
        await self._host.store.read(lambda tx: check_idle(tx, worktree.path, jobs_too=jobs_too))


def _result(merge: Merge | NoMerge, head: str, root: Path) -> WorktreeMergeResult:
    files = [spell(path) for path in merge.paths]
    names = ", ".join(files[:NAMED_FILES]) or "no file"
    if len(files) > NAMED_FILES:
        names += f" and {len(files) - NAMED_FILES} more"
    if isinstance(merge, Merge):
        return WorktreeMergeResult("merged", files, f"Merged into {root}: {names}.", merge.result)
    messages = {
        "nothing": "There is nothing to merge.",
        "conflict": f"Not merged, and nothing was changed. These files conflict: {names}. Have the "
        f"session commit its work, run `git merge {head[:12]}` and resolve that; then merge again.",
        "overlap": f"Not merged, and nothing was changed. Uncommitted changes in {root} are in "
        f"the way: {names}. Commit or move them, then merge again.",
    }
    return WorktreeMergeResult(merge.outcome, files, messages[merge.outcome])


def _commit_message(session: SessionState, given: str | None) -> str:
    return (given or "").strip() or session.title or f"Work of session {session.session_id}"


def _record_discard(tx: Transaction, worktree: Worktree) -> None:
    for member in members(tx, worktree.path):
        if member.last_outcome and worktree_of(member).state != "discarded":
            deliver(tx, member, Input("", "inject", DISCARDED))
    announce(tx, replace(worktree, state="discarded"))


async def _is_unmerged(worktree: Worktree) -> bool:
    try:
        return await (await Work.read(worktree)).is_unmerged()
    except (GitError, OSError):
        return True


@contextmanager
def reporting(path: str) -> Iterator[None]:
    """Turns a failure of git or of the disk into a refusal."""
    try:
        yield
    except (GitError, OSError) as error:
        details = ErrorDetails(kind="worktree", id=path)
        raise CoveyError("unavailable", str(error), details) from None
