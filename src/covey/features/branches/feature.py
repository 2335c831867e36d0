"""Moving the head, forking and compacting on request."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from covey.agents.interface import Turn
from covey.agents.native.summaries import Summariser, SummaryError
from covey.features.branches import forks, moves, outline
from covey.host.feature import Feature, Features, SlashCommand
from covey.host.inputs import checked
from covey.host.table import Context, MethodTable, handles
from covey.host.tree import ROOT, find_entry, move_to
from covey.machine.configs import Configs
from covey.models.interface import ModelError, Unheard
from covey.models.providers import Providers
from covey.models.retries import RetryPolicy
from covey.protocol import events as ev
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.checkpoints import Restored
from covey.protocol.compaction import SummaryRejected
from covey.protocol.content import Limits, Usage
from covey.protocol.errors import CoveyError, ErrorDetails, conflict, invalid
from covey.protocol.events import Input, TurnStart
from covey.protocol.methods import tree as api
from covey.protocol.methods.changes import ChangesPreviewRestore
from covey.protocol.methods.request import Done
from covey.protocol.methods.tree import Moved
from covey.protocol.sessions import Summary
from covey.protocol.state import SessionState
from covey.protocol.tree import EntryLabelled, HeadMoved
from covey.store.store import Store
from covey.store.transaction import Transaction

SUMMARY_TOKENS = 1_000
ASSUMED_WINDOW = 128_000
PATIENCE_SECONDS = 10

INSTRUCTIONS = "The user is leaving this line of work. Stress what was tried and what it showed."
NOTE = (
    "The user explored another branch of this conversation, and then left it. Its changes to "
    "files may or may not still be there. This is a summary of it, not a request:\n\n{summary}"
)

logger = logging.getLogger(__name__)

MoveRequest = api.SessionBranch | api.SessionEdit | api.SessionRetry
Destination = Callable[[Transaction, SessionState], int]
Start = Callable[[Transaction, SessionState], str | None]
"""Opens a turn, and returns the id of its input if it has one."""


class BranchSummary(NamedTuple):
    note: ev.ContextNote
    usage: Usage


class BranchSummariser:
    """Summarises the branch that a session leaves, as a note on the branch that it goes to."""

    def __init__(self, store: Store, configs: Configs, providers: Providers) -> None:
        self._store = store
        self._configs = configs
        self._providers = providers

    async def summarise(
        self, session: SessionState, entries: Sequence[ev.Entry]
    ) -> BranchSummary | None:
        """None if nothing was said in these entries."""
        if not any(isinstance(entry, ev.UserMessage | ev.AssistantMessage) for entry in entries):
            return None
        is_native = session.agent == NATIVE_AGENT
        window = (session.context_window if is_native else None) or ASSUMED_WINDOW
        ask = partial(self._ask, session, session.model if is_native else None)
        summariser = Summariser(ask, window)
        try:
            summary = await summariser.summarise(entries, SUMMARY_TOKENS, INSTRUCTIONS)
        except (ModelError, SummaryError) as error:
            if summariser.usage != Usage():
                rejected = SummaryRejected(summariser.usage)
                await self._store.write(
                    lambda tx: tx.append(tx.session(session.session_id), rejected)
                )
            message = f"The branch could not be summarised, so the session is still on it. {error}"
            details = ErrorDetails(kind="session", id=session.session_id)
            raise CoveyError("unavailable", message, details) from None
        return BranchSummary(
            ev.ContextNote("branch", NOTE.format(summary=summary)), summariser.usage
        )

    async def _ask(
        self, session: SessionState, name: str | None, branch: Sequence[ev.Entry]
    ) -> ev.AssistantMessage:
        config = await self._configs.of(session)
        model = self._providers.open(name or config.model, config)
        policy = RetryPolicy(config.retry, PATIENCE_SECONDS)
        attempt, remaining = 1, min(policy.max_wait, PATIENCE_SECONDS)
        while True:
            try:
                return await model.reply(branch, "default", Unheard())
            except ModelError as error:
                # Retries are brief, since a person is waiting and is shown nothing of them.
                delay = policy.delay(error, attempt, attempt, remaining)
                if delay is None:
                    raise
            await asyncio.sleep(delay)
            attempt, remaining = attempt + 1, remaining - delay


class Files(Protocol):
    """What lets a session's files follow a move of its head."""

    async def catch_up(self, session_id: str) -> None:
        """Record the changes so far on the branch that is about to be left."""

    def require_no_restore(self, tx: Transaction, session_id: str) -> None: ...

    def begin_restore(
        self,
        tx: Transaction,
        session: SessionState,
        move: HeadMoved,
        include: list[str],
        exclude: list[str],
    ) -> Callable[[], Awaitable[Restored]]:
        """Part of the move's transaction. Returns the work that then puts the files back."""


class Branches(Feature):
    def __init__(
        self,
        store: Store,
        configs: Configs,
        providers: Providers,
        table: MethodTable,
        features: Features,
        files: Files,
    ) -> None:
        self._store = store
        self._table = table
        self._features = features
        self._files = files
        self._summariser = BranchSummariser(store, configs, providers)
        self._moves: dict[asyncio.Event, str] = {}
        """For each move under way in this process, the event that it sets last and its session."""

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        from covey.features.branches.commands import TreeCommands

        return TreeCommands(self._store, self._table).all()

    async def prepare_folder(self, turn: Turn) -> None:
        for ended, session_id in list(self._moves.items()):
            if session_id == turn.session.session_id:
                await ended.wait()

    @handles(api.SessionBranch)
    async def branch(self, ctx: Context[Moved], request: api.SessionBranch) -> Moved:
        def destination(tx: Transaction, session: SessionState) -> int:
            entry = find_entry(tx, session, request.entry).seq
            return moves.latest_leaf(tx, session, entry) if request.to_leaf else entry

        return await self._move(ctx, request, destination)

    @handles(api.SessionEdit)
    async def edit(self, ctx: Context[Moved], request: api.SessionEdit) -> Moved:
        current = await self._store.session(request.session_id)
        old, above = await self._store.read(
            lambda tx: moves.message_to_edit(tx, current, request.entry)
        )
        new = Input("", "queue", request.text)
        if request.keep_attachments:
            new = replace(new, images=old.images, files=old.files)
        new = await self._features.rewrite_input(current, checked(new))
        start = partial(moves.start_with, new=new)
        return await self._move(ctx, request, lambda tx, session: above, start)

    @handles(api.SessionRetry)
    async def retry(self, ctx: Context[Moved], request: api.SessionRetry) -> Moved:
        def destination(tx: Transaction, session: SessionState) -> int:
            entry = session.head if request.entry is None else request.entry
            return moves.message_to_retry(tx, session, entry)

        return await self._move(ctx, request, destination, moves.start_retry)

    @handles(api.SessionFork)
    async def fork(self, ctx: Context[Summary], request: api.SessionFork) -> Summary:
        def work(tx: Transaction) -> Summary:
            origin = tx.session(request.session_id)
            entry = origin.head if request.entry is None else request.entry
            return tx.summary(forks.fork(tx, origin, entry, request.title, self._features))

        return await ctx.commit(work)

    @handles(api.SessionLabel)
    async def label(self, ctx: Context[Done], request: api.SessionLabel) -> Done:
        def work(tx: Transaction) -> Done:
            session = tx.session(request.session_id)
            entry = find_entry(tx, session, request.entry)
            tx.append(session, EntryLabelled(entry.seq, " ".join(request.label.split())))
            return Done()

        return await ctx.commit(work)

    @handles(api.SessionTree)
    async def tree(self, ctx: Context[api.Tree], request: api.SessionTree) -> api.Tree:
        def work(tx: Transaction) -> api.Tree:
            session = tx.session(request.session_id)
            return api.Tree(session.head, outline.nodes_of(tx, session))

        return await self._store.read(work)

    @handles(api.SessionSiblings)
    async def siblings(
        self, ctx: Context[api.BranchPoints], request: api.SessionSiblings
    ) -> api.BranchPoints:
        def work(tx: Transaction) -> api.BranchPoints:
            return api.BranchPoints(outline.siblings_of(tx, tx.session(request.session_id)))

        return await self._store.read(work)

    @handles(api.SessionCompact)
    async def compact(self, ctx: Context[Summary], request: api.SessionCompact) -> Summary:
        def work(tx: Transaction, session: SessionState) -> Summary:
            moves.require_idle(session)
            if session.head == ROOT:
                raise invalid("There is nothing to compact yet.")
            tx.append(session, TurnStart(Limits(), "compact", request.note.strip()))
            return tx.summary(session)

        return await ctx.change(request.session_id, work)

    async def _move(
        self,
        ctx: Context[Moved],
        request: MoveRequest,
        destination: Destination,
        start: Start | None = None,
    ) -> Moved:
        """The move, its summary, the lease on its files and a turn's start are one transaction."""
        session_id, include, exclude = request.session_id, request.include, request.exclude
        summary, summarised_head, restore, has_moved = None, None, None, False
        await self._files.catch_up(session_id)
        if include or exclude:
            await self._check_paths(request, destination)
        if request.summarise:
            summary, summarised_head = await self._summarise(session_id, destination)

        def work(tx: Transaction, session: SessionState) -> Moved:
            nonlocal has_moved, restore
            moves.require_idle(session)
            self._files.require_no_restore(tx, session_id)
            if summarised_head not in (None, session.head):
                message = "The session went on while its branch was being summarised. Try again."
                raise conflict(message, "session", session_id)
            move = move_to(tx, session, destination(tx, session))
            if start:  # The model stays, since a retry is often meant to try another one.
                move = replace(move, model=session.model, effort=session.effort)
            tx.append(session, replace(move, summary_usage=summary.usage if summary else None))
            if summary:
                tx.append(session, summary.note)
            if request.restore_files:
                restore = self._files.begin_restore(tx, session, move, include, exclude)
            input_id = start(tx, session) if start else None
            has_moved = True
            return Moved(move.head, move.previous_head, tx.summary(session), input_id)

        with self._holding_next_turn(session_id):
            moved = await ctx.change(session_id, work)
            if not has_moved:  # Another process had the same request.
                return moved
            session = await self._store.session(session_id)
            if restore:
                moved = replace(moved, restored=await restore())
            await self._announce(session, moved.previous_head)
        return moved

    async def _check_paths(self, request: MoveRequest, destination: Destination) -> None:
        """A wrong path refuses the whole move, so it must be found before the head has moved."""
        if not request.restore_files:
            raise invalid("include and exclude need restoreFiles.", field="$.restoreFiles")
        session = await self._store.session(request.session_id)
        moves.require_idle(session)
        target = await self._store.read(lambda tx: destination(tx, session))
        await self._table.request(
            ChangesPreviewRestore(request.session_id, target, request.include, request.exclude)
        )

    async def _summarise(
        self, session_id: str, destination: Destination
    ) -> tuple[BranchSummary | None, int]:
        """A summary of what the move leaves behind, and the head at which it was made."""
        session = await self._store.session(session_id)
        moves.require_idle(session)
        entries = await self._store.read(
            lambda tx: moves.left_behind(tx, session, destination(tx, session))
        )
        return await self._summariser.summarise(session, entries), session.head

    @contextmanager
    def _holding_next_turn(self, session_id: str) -> Iterator[None]:
        """The session's next turn waits until its files and the features have followed a move."""
        ended = asyncio.Event()
        self._moves[ended] = session_id
        try:
            yield
        finally:
            del self._moves[ended]
            ended.set()

    async def _announce(self, session: SessionState, previous_head: int) -> None:
        """The move is committed, so a feature that fails must not make it look refused."""
        for feature in self._features:
            try:
                await feature.head_moved(session, previous_head)
            except Exception:
                logger.exception("%s could not follow a move", type(feature).__name__)
