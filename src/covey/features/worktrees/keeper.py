"""The life of worktrees. Whatever changes one holds its lock, and so does a turn as it begins."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from covey.agents.interface import Turn
from covey.common.background import Background
from covey.features.checkpoints.feature import Checkpoints
from covey.features.worktrees.members import announce, check_idle, members, worktree_of
from covey.features.worktrees.merger import Merger, MergeRequest, Vet, plan
from covey.host.inputs import deliver
from covey.host.services import Services
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.git import GitError
from covey.machine.local.shell import Confinement
from covey.machine.local.worktrees import folders
from covey.machine.local.worktrees.keeping import keep
from covey.machine.local.worktrees.ledger import Ledger, LedgerEntry
from covey.machine.local.worktrees.merging import Merge, Messages, NoMerge
from covey.machine.local.worktrees.work import Work
from covey.protocol.errors import CoveyError, ErrorDetails, conflict, not_found
from covey.protocol.events import Input, StepWarning
from covey.protocol.methods.worktrees import ListedWorktree, WorktreeMergeResult
from covey.protocol.state import SessionState
from covey.protocol.worktrees import Worktree, describe_kept
from covey.store.transaction import Transaction

DISCARDED = (
    "Your worktree was discarded, with all that was not merged. You now have a fresh one, "
    "from the checkout's latest commit."
)
VANISHED = (
    "The worktree {path} was removed, wholly or in part, and not by Covey. Covey makes it again "
    "from what git has: the commits of {branch}, and what was staged. Other changes to the "
    "removed files are gone."
)


class Keeper:
    def __init__(self, host: Services) -> None:
        self._host = host
        self._ledger = Ledger(host.home)
        self._builds = Background()
        self.merger = Merger(self._ledger, self._confine, host.processes)

    async def close(self) -> None:
        await self._builds.cancel()
        await self.merger.close()

    async def plan(self, cwd: Path, name: str) -> tuple[Worktree, Path]:
        try:
            return await folders.plan(cwd, name)
        except GitError as error:
            raise CoveyError("invalid", str(error), ErrorDetails(field="$.worktree")) from None

    async def find(self, path: str) -> Worktree | None:
        entry = await self._entry(path)
        return entry.worktree if entry else None

    async def read(self, worktree: Worktree) -> Work:
        entry = await self._entry(worktree.path)
        return await Work.read(worktree, self._confine, entry.written if entry else ())

    async def is_unmerged(self, worktree: Worktree) -> bool:
        """Also true if git cannot tell."""
        try:
            work = await self.read(worktree)
            has_unread_remains = work.own is None and await folders.has_remains(worktree)
            return has_unread_remains or await work.is_unmerged()
        except (GitError, OSError):
            return True

    async def has_vanished(self, worktree: Worktree) -> bool:
        entry = await self._entry(worktree.path)
        return bool(entry and not entry.is_being_made) and not await folders.is_whole(worktree)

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
                worktree = replace(worktree_of(session), state="open", kept="")
                if worktree_of(session).state == "discarded":
                    worktree.base = await (await folders.open_source(worktree)).head()
                    await self._put(LedgerEntry(worktree, session.title, is_being_made=True))
                if worktree != session.worktree:
                    await turn.transact(lambda tx, _: announce(tx, worktree))
                await self._make(worktree, session)

    async def preview(self, session: SessionState) -> Merge | NoMerge:
        worktree = worktree_of(session)
        await self._check_idle(worktree, jobs_too=False)
        with reporting(worktree.path):
            return await plan(await self.read(worktree), _messages(session, None), None)

    async def merge(
        self, session: SessionState, message: str | None, revision: str | None, vet: Vet
    ) -> WorktreeMergeResult:
        path = worktree_of(session).path
        with reporting(path):
            async with self._ledger.lock(path):
                session = await self._host.session(session.session_id)
                worktree = worktree_of(session)
                await self._check_idle(worktree, jobs_too=False)
                had_vanished = worktree.state != "discarded" and await self._make(worktree, session)
                merged = partial(announce, worktree=replace(worktree, state="merged"))
                request = MergeRequest(
                    session.session_id,
                    partial(self.read, worktree),
                    _messages(session, message),
                    revision,
                    vet,
                    shell=lambda: self._host.workspace(replace(session, cwd=path)).shell,
                    confinement=await self._confinement_of_hooks(session),
                    record=partial(self._host.store.write, merged),
                    checkpoint=partial(
                        self._host.feature(Checkpoints).recording, session.parent_id
                    ),
                )
                source = await folders.open_source(worktree)
                result = await self.merger.merge(source.root, request)
        if had_vanished:
            result.message = f"{_vanished(worktree)} {result.message}"
        return result

    async def discard(self, worktree: Worktree, *, force: bool) -> str:
        """Returns the name of the ref that keeps its unmerged work, if it had any."""
        with reporting(worktree.path):
            async with self._ledger.lock(worktree.path):
                await self._check_idle(worktree, jobs_too=True)
                kept = ""
                if work := await self._unmerged_work(worktree):
                    if not force and await work.is_unmerged():
                        cause = (
                            "The worktree has unmerged work. Merge it, or discard it with force."
                        )
                        raise conflict(cause, "worktree", worktree.path)
                    kept = await keep(work, await self._title(worktree))
                await self._remove(worktree)
                discarded = replace(worktree, state="discarded", kept=kept or worktree.kept)
                await self._host.store.write(lambda tx: _record_discard(tx, discarded))
                return discarded.kept

    async def remove(self, path: str, *, force: bool) -> str:
        if (worktree := await self.find(path)) is None:
            raise not_found("worktree", path)
        return await self.discard(worktree, force=force)

    async def release(self, deleted: SessionState) -> None:
        """Remove a worktree with its last session, unless that would lose work."""
        worktree = worktree_of(deleted)
        with reporting(worktree.path):
            async with self._ledger.lock(worktree.path):
                entry = await self._entry(worktree.path)  # An imported session's has none here.
                if entry is None or await self._members(worktree):
                    return
                entry = replace(entry, worktree=worktree, title=deleted.title)
                await self._put(entry)
                if work := await self._unmerged_work(worktree):
                    await self._put(replace(entry, kept=await keep(work, deleted.title)))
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
                    unmerged=await self.is_unmerged(worktree),
                    kept=entry.kept,
                )
            )
        return listed

    async def _make(self, worktree: Worktree, session: SessionState) -> bool:
        """See to it that the folder is there, and tell whether it had vanished."""
        entry = await self._entry(worktree.path)
        had_vanished = False
        if await folders.is_whole(worktree):
            await asyncio.to_thread(folders.hide_from_git, worktree)
        else:
            had_vanished = not entry.is_being_made if entry else session.last_outcome is not None
            if had_vanished:
                await self._host.store.write(lambda tx: _record_vanishing(tx, worktree))
            entry = replace(entry or LedgerEntry(worktree, session.title), is_being_made=True)
            await self._put(entry)
            await folders.make(worktree, self._confine)
        if entry and entry.is_being_made:
            await self._put(replace(entry, is_being_made=False))
        # The session's subfolder may hold no committed file.
        await asyncio.to_thread(Path(session.cwd).mkdir, parents=True, exist_ok=True)
        return had_vanished

    async def _unmerged_work(self, worktree: Worktree) -> Work | None:
        """What a removal would lose, including what is left of a worktree that has vanished."""
        has_remains = await folders.has_remains(worktree)
        if not await folders.has_repository(worktree):
            if has_remains:
                raise GitError(
                    f"The repository of {worktree.path} is gone, so no ref can keep its work. "
                    "Take what you need and delete that folder, then discard it again."
                )
            return None
        if has_remains and not await folders.is_whole(worktree):
            if await self.has_vanished(worktree):
                await self._host.store.write(lambda tx: _record_vanishing(tx, worktree))
            await folders.make(worktree, self._confine)
        work = await self.read(worktree)
        return work if work.by_products or await work.is_unmerged() else None

    async def _confine(self, folder: Path) -> list[str] | None:
        return await self._host.processes.launcher(Boundaries(folder, self._host.home, "git"))

    async def _confinement_of_hooks(self, session: SessionState) -> Confinement | None:
        if (await self._host.processes.sandbox()).available:
            return "folder"
        return "none" if session.mode == "full" else None

    async def _remove(self, worktree: Worktree) -> None:
        await folders.remove(worktree)
        await asyncio.to_thread(self._ledger.remove, worktree.path)

    async def _entry(self, path: str) -> LedgerEntry | None:
        return await asyncio.to_thread(self._ledger.get, path)

    async def _put(self, entry: LedgerEntry) -> None:
        await asyncio.to_thread(self._ledger.put, entry)

    async def _title(self, worktree: Worktree) -> str:
        sessions, entry = await self._members(worktree), await self._entry(worktree.path)
        return (sessions[0].title if sessions else "") or (entry and entry.title) or "untitled"

    async def _members(self, worktree: Worktree) -> list[SessionState]:
        return await self._host.store.read(lambda tx: members(tx, worktree.path))

    async def _check_idle(self, worktree: Worktree, *, jobs_too: bool) -> None:
        await self._host.store.read(lambda tx: check_idle(tx, worktree.path, jobs_too=jobs_too))


def _messages(session: SessionState, given: str | None) -> Messages:
    text = (given or "").strip() or session.title or f"Work of session {session.session_id}"
    # Hooks that check messages know a merge by git's own wording.
    return Messages(text, f"Merge branch '{worktree_of(session).branch}': {text}")


def _vanished(worktree: Worktree) -> str:
    return VANISHED.format(path=worktree.path, branch=worktree.branch)


def _record_vanishing(tx: Transaction, worktree: Worktree) -> None:
    for member in members(tx, worktree.path):
        tx.append(member, StepWarning(_vanished(worktree)))
        for_model = f"{_vanished(worktree)} Check what is there before you go on."
        deliver(tx, member, Input("", "inject", for_model))


def _record_discard(tx: Transaction, worktree: Worktree) -> None:
    for member in members(tx, worktree.path):
        if member.last_outcome and worktree_of(member).state != "discarded":
            deliver(tx, member, Input("", "inject", DISCARDED + describe_kept(worktree.kept)))
    announce(tx, worktree)


@contextmanager
def reporting(path: str) -> Iterator[None]:
    """Turns a failure of git or of the disk into a refusal."""
    try:
        yield
    except (GitError, OSError) as error:
        details = ErrorDetails(kind="worktree", id=path)
        raise CoveyError("unavailable", str(error), details) from None
