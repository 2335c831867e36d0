"""Watches whatever may change a project's guarded files, and keeps the asks about them current.

The protection itself is the gate in `settings/guarded.py`. This tells it when commands run.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Output
from covey.common.background import Background, shielded
from covey.common.worktree_paths import original
from covey.features.acceptance import asks, showing, watching
from covey.host.feature import Feature, SlashCommand, warn_once
from covey.machine.local import paths
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.children.child import Child
from covey.machine.local.diffs import unified_diff
from covey.machine.local.encodings import readable_text
from covey.machine.local.policy.policy import Policy
from covey.machine.local.project import layout
from covey.machine.local.project.command_log import Span
from covey.machine.local.project.guarded import GuardedFiles, Review
from covey.machine.local.project.versions import read_version
from covey.machine.local.watch import ChangeWatch
from covey.machine.local.workspace import Workspace
from covey.machine.needs import EditFile, Need, UseTool
from covey.protocol.asks import Approval, Ask
from covey.protocol.content import ToolCall
from covey.protocol.errors import CoveyError, conflict
from covey.protocol.events import AskResolved, TurnEnd
from covey.protocol.methods.acceptance import WaitingChange
from covey.protocol.methods.sessions import Command
from covey.protocol.state import SessionState

if TYPE_CHECKING:
    from covey.host.services import Services

logger = logging.getLogger(__name__)

LOOK_SECONDS = 2.0
"""How soon a change by a job, or by a command that a crash cut, is put to the person."""
EVERYWHERE = [Path("/")]

_ACCEPT = Command("accept", "Ask again about changed settings that wait for your acceptance")


class Acceptance(Feature, ChangeWatch):
    def __init__(self, host: "Services") -> None:
        super().__init__(host)
        self._guarded = host.settings.guarded
        self._spans: set[Span] = set()
        self._followers: dict[Child, asyncio.Task[None]] = {}
        self._news: dict[str, dict[Path, Review]] = {}
        """By session, while it has a turn here: what its spans found, for its hooks to tell."""
        self._work = Background()
        self._looking = Background()
        host.processes.watch = self

    async def start(self) -> None:
        self._work.start(self._end_abandoned())
        self._looking.start(self._keep_looking())

    async def finish(self) -> None:
        await self._looking.cancel()
        for child, follower in self._followers.items():
            if child.is_alive():  # It is stuck in the kernel.
                follower.cancel()
        await self._work.finish()

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _TurnWatch(self, self._guarded, turn, workspace)

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        return [SlashCommand(_ACCEPT, self._ask_again)]

    async def follow(self, session_id: str, cwd: Path, child: Child, reach: list[Path]) -> None:
        has_begun = asyncio.Event()

        async def to_its_end() -> None:
            try:
                async with self.changing(session_id, cwd, reach):
                    has_begun.set()
                    await child.wait()
            finally:
                has_begun.set()
                del self._followers[child]

        follower = self._followers[child] = self._work.start(to_its_end())
        await has_begun.wait()
        if follower.done():
            follower.result()

    async def answered(self, ask: Ask, resolution: AskResolved) -> None:
        if ask.is_for_acceptance and isinstance(ask.request, Approval) and resolution.decision:
            folder = paths.resolve(ask.request.target, Path("/"))
            accept = resolution.decision.decision != "deny"
            await self._decide(folder, asks.fingerprint_of(ask), accept, ask.session_id)

    @asynccontextmanager
    async def changing(
        self, session_id: str, cwd: Path | None, reach: list[Path]
    ) -> AsyncIterator[None]:
        """What changes within `reach` during this block is not the person's own work."""
        beginning = self._work.start(self._begin(session_id, cwd, reach))
        try:
            await shielded(beginning)
            yield
        finally:
            await shielded(self._work.start(self._end_after(beginning)))

    async def waiting(self, cwd: Path | None) -> list[WaitingChange]:
        """In the folders around `cwd`, or in all that are known."""

        def find() -> list[WaitingChange]:
            guarded = self._guarded
            reviews = (
                watching.around(guarded, cwd)
                if cwd
                else watching.note(guarded, sorted(guarded.known_folders()))
            )
            return [showing.waiting_change(review) for review in reviews if review.changes]

        return await asyncio.to_thread(find)

    async def accept(self, folder: Path, fingerprint: str) -> None:
        if not await self._decide(folder, fingerprint, True, None):
            cause = "The files have changed again since that diff was made. Look at the new one."
            raise conflict(cause, "folder", paths.spell(folder))

    async def turn_starts(self, session_id: str, cwd: Path) -> list[Review]:
        self._news[session_id] = {}
        reviews = await asyncio.to_thread(watching.around, self._guarded, cwd)
        await self._update_asks(session_id, reviews)
        return reviews

    async def take_news(self, session_id: str, *, is_last: bool = False) -> list[Review]:
        """What was found since the last call, once the commands that have ended are noted."""
        if due := [task for child, task in self._followers.items() if not child.is_alive()]:
            await asyncio.wait(due)
        news = self._news.pop(session_id, {})
        if not is_last:
            self._news[session_id] = {}
        return list(news.values())

    async def _begin(self, session_id: str, cwd: Path | None, reach: list[Path]) -> Span:
        guardian = self.host.processes.guardian.stand_guard()
        arguments = (self._guarded, session_id, guardian, cwd, reach)
        span = await asyncio.to_thread(watching.begin, *arguments)
        self._spans.add(span)
        return span

    async def _end_after(self, beginning: asyncio.Task[Span]) -> None:
        await asyncio.wait([beginning])
        if beginning.exception() is None:
            await self._end(beginning.result())

    async def _end(self, span: Span) -> None:
        self._spans.discard(span)
        reviews = await asyncio.to_thread(watching.end, self._guarded, span)
        if span.session_id in self._news:
            self._news[span.session_id] |= {review.folder: review for review in reviews}
        await self._update_asks(span.session_id, reviews)

    async def _end_abandoned(self) -> None:
        for span in await asyncio.to_thread(self._guarded.commands.abandoned):
            await self._end(span)

    async def _keep_looking(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            try:
                await self._look()
            except (CoveyError, OSError) as error:
                logger.debug("Could not look at the guarded files: %s", error)

    async def _look(self) -> None:
        await self._end_abandoned()
        for span in list(self._spans):
            if span in self._spans:
                reviews = await asyncio.to_thread(watching.look, self._guarded, span)
                await self._update_asks(span.session_id, reviews)
        # The person may have put a file back, or changed it further.
        if asked := await self.host.store.read(lambda tx: [it[2] for it in asks.pending(tx)]):
            folders = (paths.resolve(folder, Path("/")) for folder in asked)
            reviews = await asyncio.to_thread(watching.note, self._guarded, folders)
            await self._update_asks(None, reviews)

    async def _decide(
        self, folder: Path, fingerprint: str, accept: bool, session_id: str | None
    ) -> bool:
        guarded = self._guarded
        try:
            return await asyncio.to_thread(guarded.decide, folder, fingerprint, accept=accept)
        finally:
            reviews = await asyncio.to_thread(watching.note, guarded, [folder])
            await self._update_asks(session_id, reviews)

    async def _ask_again(self, session: SessionState, args: str) -> str:
        reviews = await asyncio.to_thread(watching.around, self._guarded, Path(session.cwd))
        waiting = [replace(review, is_declined=False) for review in reviews if review.changes]
        for review in waiting:
            await asyncio.to_thread(self._guarded.withdraw_refusal, review.folder)
        await self._update_asks(session.session_id, waiting)
        if not waiting:
            return "No change waits for your acceptance here."
        names = "; ".join(map(showing.names, waiting))
        return f"The changes to {names} are in Needs you. `covey accept` shows them too."

    async def _update_asks(self, session_id: str | None, reviews: list[Review]) -> None:
        """If this cannot be written, the changes still wait, and the next look asks."""
        if not (reviews := [review for review in reviews if review.is_known]):
            return
        host = self.host
        with suppress(CoveyError):
            for review in await host.store.read(lambda tx: asks.out_of_date(tx, reviews)):
                await self._update_ask(session_id, review)

    async def _update_ask(self, session_id: str | None, review: Review) -> None:
        host = self.host

        def describe() -> Approval:
            boundaries = Boundaries(review.folder, host.home, session_id="")
            policy = Policy(host.settings, boundaries, host.processes.sandbox)
            return showing.approval(review, lambda path: policy.may_read(path, "auto"))

        approval = await asyncio.to_thread(describe)
        await host.store.write(lambda tx: asks.update(tx, session_id, review, approval))


class _TurnWatch(Hooks):
    """Covers the effects that are no command of Covey's, and tells of what has come to wait."""

    def __init__(
        self, feature: Acceptance, guarded: GuardedFiles, turn: Turn, workspace: Workspace
    ) -> None:
        self._feature = feature
        self._guarded = guarded
        self._turn = turn
        self._session_id = turn.session.session_id
        self._cwd = workspace.cwd
        self._boundaries = workspace.boundaries
        self._masker = workspace.secrets.masker
        self._until_call_ends = AsyncExitStack()
        self._until_turn_ends: AsyncExitStack | None = None
        self._link_targets: set[Path] = set()
        self._told: set[str] = set()

    async def before_turn(self) -> None:
        self._tell(await self._feature.turn_starts(self._session_id, self._cwd))

    async def before_step(self) -> None:
        await self._until_call_ends.aclose()  # A call that failed had no `after_call`.

    async def before_effect(self, need: Need | None = None) -> None:
        if self._until_turn_ends:
            return
        match need:
            case None:  # Another agent works, whose commands and edits Covey does not run.
                self._until_turn_ends = AsyncExitStack()
                await self._watch(self._until_turn_ends, self._cwd, EVERYWHERE)
            case UseTool(harmless=False):
                await self._watch(self._until_call_ends, self._cwd, EVERYWHERE)
            case EditFile(path) if guarded := layout.guarded_place(path):
                await self._vouch_afterwards(*guarded, need.diff)
            case EditFile(path) if any(map(path.is_relative_to, self._link_targets)):
                # Under an innocent name, the policy may have let this pass without an ask.
                if not self._boundaries.is_protected(path):
                    await self._watch(self._until_call_ends, None, [path])

    async def after_call(self, call: ToolCall, output: Output) -> Output:
        await self._until_call_ends.aclose()
        news = self._tell(await self._feature.take_news(self._session_id))
        notes = [
            f"[The change to {showing.names(review)} is on disk, but Covey keeps to the earlier "
            "content until the user accepts it. Go on without it.]"
            for review in news
        ]
        return replace(output, text="\n".join([output.text, *notes])) if notes else output

    async def after_turn(self, end: TurnEnd) -> None:
        await self._until_call_ends.aclose()
        if self._until_turn_ends:
            await self._until_turn_ends.aclose()
        await self._feature.take_news(self._session_id, is_last=True)

    async def _watch(self, stack: AsyncExitStack, cwd: Path | None, reach: list[Path]) -> None:
        await stack.enter_async_context(self._feature.changing(self._session_id, cwd, reach))

    async def _vouch_afterwards(self, folder: Path, name: str, diff: str) -> None:
        """The policy has allowed this very diff, so it counts even if a job runs meanwhile."""
        guarded, mask = self._guarded, self._masker.mask

        def vouch() -> None:
            after = read_version(folder, name)[0]
            old = None if before.data is None else mask(readable_text(before.data))
            made = unified_diff(name, old, mask(readable_text(after.data or b"")))
            if after != before and _hunks(made) == _hunks(diff):
                with suppress(CoveyError):
                    guarded.vouch(folder, name, after)

        review = await asyncio.to_thread(guarded.note, folder)
        before = await asyncio.to_thread(guarded.version, folder, name)
        if all(change.name != name for change in review.changes):
            self._until_call_ends.push_async_callback(asyncio.to_thread, vouch)

    def _tell(self, reviews: list[Review]) -> list[Review]:
        """Warn of the changes near this session that are new to this turn, and return them."""
        self._link_targets.update(path for review in reviews for path in review.link_targets)
        cwd = original(self._cwd)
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
        warn_once(self._turn, warnings)
        return news


def _hunks(diff: str) -> str:
    return diff.split("\n", 2)[-1]
