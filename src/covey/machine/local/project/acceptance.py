"""Watches whatever may change a project's guarded files, and keeps the asks about them current.

The protection itself is `GuardedFiles`. This tells it when commands run.
"""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from covey.common.background import Background, shielded
from covey.common.threads import in_thread
from covey.common.worktree_paths import original, worktree_around
from covey.machine.diffs import unified_diff
from covey.machine.interface.acceptance import Acceptance, AcceptanceAsks, TurnWatch, Warnings
from covey.machine.interface.workspace import WorkspaceHandle
from covey.machine.local import paths
from covey.machine.local.access import Access
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.calls import LocalCall, Observer
from covey.machine.local.children.child import Child
from covey.machine.local.files.encodings import readable_text
from covey.machine.local.policy.policy import Policy
from covey.machine.local.processes import Processes
from covey.machine.local.project import layout, showing
from covey.machine.local.project.command_log import Span
from covey.machine.local.project.guarded import GuardedFiles, Review
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.project.versions import Survey, read_version, survey
from covey.machine.local.watch import ChangeWatch, Follow
from covey.machine.local.workspaces import LocalWorkspace
from covey.machine.needs import EditFile, Need, UseTool
from covey.machine.tools import Output
from covey.protocol.asks import Approval
from covey.protocol.errors import CoveyError
from covey.protocol.methods.acceptance import WaitingChange

logger = logging.getLogger(__name__)

POLL_SECONDS = 2.0
"""How soon a change by a job, or by a command that a crash cut, is put to the person."""
PATIENCE_SECONDS = 2.0
"""How long a command waits for the folder of another project, which may be on a hung mount."""
EVERYWHERE = [Path("/")]


class _Begun(NamedTuple):
    span: Span
    other_projects: list[Path]
    """Those within its reach. Each is noted in a thread of its own, since its mount may hang."""


class LocalAcceptance(Acceptance, ChangeWatch):
    def __init__(self, settings: LocalSettings, processes: Processes) -> None:
        self._settings = settings
        self._guarded = settings.guarded
        self._processes = processes
        self._asks: AcceptanceAsks | None = None
        self._followers: dict[Child, tuple[str, asyncio.Task[None]]] = {}
        """For each command that runs, its session and the task that waits for its end."""
        self._news: dict[str, dict[Path, Review]] = {}
        """For each session with an open turn, the findings that it has not been told of yet."""
        self._unresponsive: set[Path] = set()
        self._work = Background()
        self._polling = Background()

    async def listen(self, asks: AcceptanceAsks) -> None:
        self._asks = asks
        self._work.start(self._end_abandoned())
        self._polling.start(self._poll_asks(asks))

    async def finish(self) -> None:
        await self._polling.cancel()
        for child, (_, follower) in self._followers.items():
            if child.is_alive():  # It is stuck in the kernel.
                follower.cancel()
        await self._work.finish()

    async def watch_turn(self, workspace: WorkspaceHandle, warnings: Warnings) -> TurnWatch:
        local = LocalWorkspace.of(workspace)
        session_id = local.access.place.session_id
        reviews = await in_thread(_note_around, self._guarded, local.access.cwd)
        await self._update_asks(session_id, reviews)
        self._news[session_id] = {}
        watch = _TurnWatch(self, self._guarded, local.access, warnings)
        watch.warn_of(reviews)
        local.observers.append(watch)
        return watch

    async def waiting(self, cwd: Path | None) -> list[WaitingChange]:
        def find() -> list[WaitingChange]:
            guarded = self._guarded
            reviews = (
                _note_around(guarded, cwd)
                if cwd
                else _note(guarded, sorted(guarded.known_folders()))
            )
            return [showing.waiting_change(review) for review in reviews if review.changes]

        return await in_thread(find)

    async def decide(
        self, folder: str, fingerprint: str, accept: bool, session_id: str | None
    ) -> bool:
        real = await _real_folder(folder)
        try:
            return await in_thread(self._guarded.decide, real, fingerprint, accept=accept)
        finally:
            await self._update_asks(session_id, await in_thread(_note, self._guarded, [real]))

    async def ask_again(self, session_id: str, cwd: Path) -> list[str]:
        reviews = await in_thread(_note_around, self._guarded, cwd)
        waiting = [replace(review, is_declined=False) for review in reviews if review.changes]
        for review in waiting:
            await in_thread(self._guarded.withdraw_refusal, review.folder)
        await self._update_asks(session_id, waiting)
        return list(map(showing.names, waiting))

    @asynccontextmanager
    async def starting(
        self, session_id: str, cwd: Path, reach: list[Path]
    ) -> AsyncIterator[Follow]:
        async def watch_to_end(child: Child, watch: AsyncExitStack) -> None:
            try:
                async with watch:
                    await child.wait()
            finally:
                del self._followers[child]

        def follow(child: Child) -> None:
            follower = self._work.start(watch_to_end(child, stack.pop_all()))
            self._followers[child] = session_id, follower

        if not reach:
            yield lambda child: None
            return
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self.changing(session_id, cwd, reach))
            yield follow

    @asynccontextmanager
    async def changing(
        self, session_id: str, cwd: Path | None, reach: list[Path]
    ) -> AsyncIterator[None]:
        """What changes within `reach` during this block is not the person's own work."""
        beginning = self._work.start(self._begin(session_id, cwd, reach))
        try:
            span, other_projects = await shielded(beginning)
            await self._note_in_time(other_projects)
            polling = self._polling.start(self._poll_span(span))
            try:
                yield
            finally:
                polling.cancel()
        finally:
            await shielded(self._work.start(self._end_after(beginning)))

    async def take_news(self, session_id: str, *, is_last: bool = False) -> list[Review]:
        """What was found since the last call, once the session's ended commands are noted."""
        followers = self._followers.items()
        due = [task for it, (owner, task) in followers if owner == session_id and not it.is_alive()]
        if due:
            await asyncio.wait(due)
        news = self._news.pop(session_id, {})
        if not is_last:
            self._news[session_id] = {}
        return list(news.values())

    async def _begin(self, session_id: str, cwd: Path | None, reach: list[Path]) -> _Begun:
        """What has changed up to now is not the work of this span, so it is noted first."""
        # Covey reads nothing from a session's worktree, and a merge of it is a span of its own.
        surveyed = os.fsencode(cwd) if cwd and worktree_around(cwd) is None else None
        guardian = os.fsencode(self._processes.guardian.stand_guard())
        span = Span(session_id, guardian, tuple(map(os.fsencode, reach)), surveyed)
        return await in_thread(_note_and_begin, self._guarded, span, cwd)

    async def _end_after(self, beginning: asyncio.Task[_Begun]) -> None:
        await asyncio.wait([beginning])
        if beginning.exception() is None:
            await self._end(beginning.result().span)

    async def _end(self, span: Span) -> None:
        try:
            reviews = await self._note_changes_by(span)
        finally:
            await in_thread(self._guarded.commands.end, span)
        if span.session_id in self._news:
            self._news[span.session_id] |= {review.folder: review for review in reviews}
        await self._update_asks(span.session_id, reviews)

    async def _end_abandoned(self) -> None:
        for span in await in_thread(self._guarded.commands.abandoned):
            await self._end(span)

    async def _poll_span(self, span: Span) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with _logged():
                await self._update_asks(span.session_id, await self._note_changes_by(span))

    async def _poll_asks(self, asks: AcceptanceAsks) -> None:
        """The person may have put a file back, or changed it further."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with _logged():
                await self._end_abandoned()
                folders = [await _real_folder(name) for name in await asks.pending()]
                await self._update_asks(None, await self._note_in_time(folders))

    async def _note_changes_by(self, span: Span) -> list[Review]:
        """Call it while the span still counts as running, or the changes pass for the person's."""
        reviews, other_projects = await in_thread(_note_surveyed, self._guarded, span)
        return reviews + await self._note_in_time(other_projects)

    async def _note_in_time(self, folders: Iterable[Path]) -> list[Review]:
        """Leaves out a folder that does not answer. The times of its files will still tell."""
        notes = {
            asyncio.create_task(in_thread(_note, self._guarded, [folder])): folder
            for folder in folders
            if folder not in self._unresponsive
        }
        if not notes:
            return []
        done, late = await asyncio.wait(notes, timeout=PATIENCE_SECONDS)
        for task in late:
            self._unresponsive.add(notes[task])
            task.add_done_callback(lambda task: self._unresponsive.discard(notes[task]))
        return [review for task in notes if task in done for review in task.result()]

    async def _update_asks(self, session_id: str | None, reviews: list[Review]) -> None:
        """If the host cannot store this, the changes still wait, and the next poll asks."""
        reviews = [review for review in reviews if review.is_known]
        if not (self._asks and reviews):
            return
        with suppress(CoveyError):
            pending = await self._asks.pending()
            for review in reviews:
                folder = paths.spell(review.folder)
                if not review.changes or review.is_declined:
                    if folder in pending:
                        await self._asks.withdraw(folder)
                elif pending.get(folder) != review.fingerprint:
                    approval = await in_thread(self._approval, review)
                    await self._asks.put(session_id, approval, review.fingerprint)

    def _approval(self, review: Review) -> Approval:
        boundaries = Boundaries(review.folder, self._settings.home, session_id="")
        policy = Policy(self._settings, boundaries, self._processes.sandbox)
        return showing.approval(review, partial(policy.may_read, mode="auto"))


class _TurnWatch(TurnWatch, Observer):
    """Watches the effects that are no shell command, and warns of changes that need acceptance."""

    def __init__(
        self, acceptance: LocalAcceptance, guarded: GuardedFiles, access: Access, warnings: Warnings
    ) -> None:
        self._acceptance = acceptance
        self._guarded = guarded
        self._access = access
        self._session_id = access.place.session_id
        self._warnings = warnings
        self._until_call_ends = AsyncExitStack()
        """If a call is denied after its effect, this lasts until the next call or the turn ends."""
        self._until_turn_ends: AsyncExitStack | None = None
        self._link_targets: set[Path] = set()
        self._told: set[str] = set()

    async def cover_all(self) -> None:
        if self._until_turn_ends is None:
            self._until_turn_ends = AsyncExitStack()
            await self._watch(self._until_turn_ends, self._access.cwd, EVERYWHERE)

    async def close(self) -> None:
        await self._until_call_ends.aclose()
        if self._until_turn_ends:
            await self._until_turn_ends.aclose()
        await self._acceptance.take_news(self._session_id, is_last=True)

    async def before_effect(self, call: LocalCall, need: Need) -> None:
        if self._until_turn_ends:
            return
        match need:
            case UseTool(harmless=False):
                await self._watch(self._until_call_ends, self._access.cwd, EVERYWHERE)
            case EditFile(path) if guarded := layout.guarded_place(path):
                await self._vouch_afterwards(*guarded, need.diff)
            case EditFile(path) if any(map(path.is_relative_to, self._link_targets)):
                # Under an innocent name, the policy may have let this pass without an ask.
                if not await in_thread(self._access.boundaries.is_protected, path):
                    await self._watch(self._until_call_ends, None, [path])

    async def after_call(self, call: LocalCall, output: Output) -> Output:
        await self._until_call_ends.aclose()
        notes = [
            f"[The change to {showing.names(review)} is on disk, but Covey keeps to the earlier "
            "content until the user accepts it. Go on without it.]"
            for review in self.warn_of(await self._acceptance.take_news(self._session_id))
        ]
        return replace(output, text="\n".join([output.text, *notes])) if notes else output

    def warn_of(self, reviews: list[Review]) -> list[Review]:
        """Warn of the changes near this session that are new to this turn, and return them."""
        self._link_targets.update(path for review in reviews for path in review.link_targets)
        cwd = original(self._access.cwd)
        news = [
            review
            for review in reviews
            if review.changes and review.fingerprint not in self._told
            if cwd.is_relative_to(review.folder) or review.folder.is_relative_to(cwd)
        ]
        self._told.update(review.fingerprint for review in news)
        warnings = [
            f"A change to {showing.names(review)} has no effect until you accept it, in Needs you "
            "or with `covey accept`."
            for review in news
            if not review.is_declined
        ]
        if warnings:
            self._warnings.warn(warnings)
        return news

    async def _watch(self, stack: AsyncExitStack, cwd: Path | None, reach: list[Path]) -> None:
        await stack.enter_async_context(self._acceptance.changing(self._session_id, cwd, reach))

    async def _vouch_afterwards(self, folder: Path, name: str, diff: str) -> None:
        """The policy has allowed this very diff, so it counts even if a job runs meanwhile."""
        guarded, mask = self._guarded, self._access.secrets.masker.mask

        def vouch() -> None:
            after = read_version(folder, name)[0]
            old = None if before.data is None else mask(readable_text(before.data))
            made = unified_diff(name, old, mask(readable_text(after.data or b"")))
            if after != before and _hunks(made) == _hunks(diff):
                with suppress(CoveyError):
                    guarded.vouch(folder, name, after)

        review = await in_thread(guarded.note, folder)
        before = await in_thread(guarded.version, folder, name)
        if all(change.name != name for change in review.changes):
            self._until_call_ends.push_async_callback(in_thread, vouch)


async def _real_folder(spelled: str) -> Path:
    return await in_thread(paths.resolve, spelled, Path("/"))


def _note_and_begin(guarded: GuardedFiles, span: Span, cwd: Path | None) -> _Begun:
    found = _survey_of(span)
    surveyed, other_projects = _folders_to_note(guarded, span, found)
    _note(guarded, [*(guarded.folders(cwd) if cwd else []), *surveyed])
    repositories = tuple(map(os.fsencode, found.repositories))
    return _Begun(guarded.commands.begin(replace(span, repositories=repositories)), other_projects)


def _note_surveyed(guarded: GuardedFiles, span: Span) -> tuple[list[Review], list[Path]]:
    """Also returns the other projects within the span's reach, which are not noted yet."""
    found = _survey_of(span)
    for root in found.repositories:
        if os.fsencode(root) not in span.repositories:
            guarded.note_repository_by_command(root)
    surveyed, other_projects = _folders_to_note(guarded, span, found)
    return _note(guarded, surveyed), other_projects


def _survey_of(span: Span) -> Survey:
    return survey(Path(os.fsdecode(span.surveyed))) if span.surveyed else Survey([], [])


def _folders_to_note(
    guarded: GuardedFiles, span: Span, found: Survey
) -> tuple[list[Path], list[Path]]:
    """Those in the surveyed tree, and those of other projects within the span's reach.

    The survey misses a folder whose guarded files are all gone, but that one is known.
    """
    known = guarded.known_folders()
    other_projects = [it for it in known if span.reaches(it) and not span.has_surveyed(it)]
    return [*found.with_settings, *filter(span.has_surveyed, known)], other_projects


def _note_around(guarded: GuardedFiles, cwd: Path) -> list[Review]:
    """Note the folders whose settings apply in `cwd`, and the known ones below it."""
    below = [folder for folder in guarded.known_folders() if folder.is_relative_to(cwd)]
    return _note(guarded, [*guarded.folders(cwd), *below])


def _note(guarded: GuardedFiles, folders: Iterable[Path]) -> list[Review]:
    reviews = []
    for folder in dict.fromkeys(folders):
        # Damaged records are reported by whatever needs that folder's settings.
        with suppress(CoveyError):
            reviews.append(guarded.note(folder))
    return reviews


@contextmanager
def _logged() -> Iterator[None]:
    try:
        yield
    except (CoveyError, OSError) as error:
        logger.debug("Could not look at the guarded files: %s", error)


def _hunks(diff: str) -> str:
    return diff.split("\n", 2)[-1]
