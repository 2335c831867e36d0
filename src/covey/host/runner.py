"""Running one claimed session until it has nothing left to do."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol, TypeVar

from covey.agents.interface import Turn
from covey.host import lifecycle
from covey.host.drafts import LiveDrafts
from covey.host.machine_waits import WorkerLostError
from covey.host.turn import ClaimedTurn, SessionWork, failure_of
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.errors import CoveyError
from covey.protocol.events import AssistantMessage, TurnEnd
from covey.protocol.state import SessionState
from covey.store.claims import Claim, ClaimLostError
from covey.store.live_branch import read_live_branch, save_bookmark
from covey.store.store import Store
from covey.store.transaction import Transaction

logger = logging.getLogger(__name__)

T = TypeVar("T")

STORAGE_RETRY_SECONDS = 0.5
MAX_LOST_WORKERS = 3
"""A turn fails after losing this many workers with no reply from the model in between."""


class Runtime(Protocol):
    """What a runner needs of its process."""

    store: Store
    drafts: LiveDrafts
    run_agent: Callable[[Turn], Awaitable[TurnEnd]]


class Runner:
    def __init__(self, claim: Claim, runtime: Runtime) -> None:
        self.claim = claim
        self._runtime = runtime
        self._session: SessionState | None = None
        self._turn: ClaimedTurn | None = None
        self._agent: asyncio.Future[TurnEnd] | None = None
        self._is_leaving = False
        self._is_done = False
        self._lost_workers = 0
        self.task = asyncio.create_task(self._run())

    def observe(self, session: SessionState) -> None:
        """Learn of a committed state, from whichever process. A cancel takes effect here."""
        if self._session and session.seq < self._session.seq:
            return
        self._session = session
        if self._turn:
            self._turn.observe(session)
        if session.turn and session.turn.cancelled:
            self._cancel_agent()

    def leave(self) -> None:
        """Stop working, but leave the turn open and claimed: for a shutdown, or a lost claim."""
        self._is_leaving = True
        self._cancel_agent()

    def _cancel_agent(self) -> None:
        # The agent is cancelled only once, since a second cancel would cut its clean-up short.
        if agent := self._agent:
            self._agent = None
            agent.cancel()

    async def _run(self) -> None:
        self._runtime.drafts.open(self.claim)
        try:
            with suppress(ClaimLostError):
                while not self._is_leaving and await self._run_turn():
                    pass
        except Exception:
            logger.exception("The runner of session %s broke", self.claim.session_id)
            with suppress(ClaimLostError):
                await self._write(self._give_up)
        finally:
            self._runtime.drafts.close(self.claim)

    async def _run_turn(self) -> bool:
        """Open or repair a turn, load its branch and carry it on. Returns whether more is due."""
        session = await self._write(self._open_turn)
        if session.turn is None:
            return False
        turn = self._turn = await self._load(session)
        end = await self._run_agent(turn)
        if end is None:
            await turn.leave(lambda tx, session: None)
            return not self._is_leaving
        self._lost_workers = 0
        await turn.leave(lambda tx, session: self._end_turn(tx, session, end))
        return not self._is_done

    async def _load(self, session: SessionState) -> ClaimedTurn:
        assert session.turn
        store, session_id, start = self._runtime.store, session.session_id, session.turn.seq
        is_native = session.agent == NATIVE_AGENT
        branch, bookmark = await store.read(
            lambda tx: read_live_branch(tx, session_id, session.head, start, is_native=is_native)
        )
        if bookmark:
            await self._write(lambda tx, _: save_bookmark(tx, session_id, bookmark))
        turn = ClaimedTurn(
            session, self.claim.epoch, branch, store, self._write, self._runtime.drafts
        )
        turn.observe(self._session or session)
        return turn

    async def _run_agent(self, turn: ClaimedTurn) -> TurnEnd | None:
        """How the turn ends, or None if it stays open: for the next runner, or a new worker."""
        known = len(turn.branch)
        agent = self._agent = asyncio.ensure_future(self._runtime.run_agent(turn))
        if self._is_leaving or _is_cancelled(turn.session):
            self._cancel_agent()
        await asyncio.wait([agent])
        self._agent = None
        if agent.cancelled() and _is_cancelled(turn.session):
            return TurnEnd("cancelled")
        error = asyncio.CancelledError() if agent.cancelled() else agent.exception()
        if error is None:
            return agent.result()
        if isinstance(error, WorkerLostError):
            has_progressed = any(isinstance(it, AssistantMessage) for it in turn.branch[known:])
            self._lost_workers = 1 if has_progressed else self._lost_workers + 1
            if self._lost_workers < MAX_LOST_WORKERS:
                return None
        return None if self._is_leaving else failure_of(turn, error)

    def _open_turn(self, tx: Transaction, session: SessionState) -> SessionState:
        if session.turn:
            # A worker may still run a started call, or have its result. The agent asks it.
            may_rejoin = session.machine is not None and session.agent == NATIVE_AGENT
            lifecycle.salvage(tx, session, "Covey was interrupted", may_rejoin=may_rejoin)
        elif session.needs_runner:
            lifecycle.begin_turn(tx, session)
        else:
            self._step_down(tx, session)
        return session

    def _end_turn(self, tx: Transaction, session: SessionState, end: TurnEnd) -> None:
        lifecycle.end_turn(tx, session, end)
        tx.derive()
        self._is_done = not session.needs_runner
        if self._is_done:
            self._step_down(tx, session)

    def _step_down(self, tx: Transaction, session: SessionState) -> None:
        if session.true_status() == "idle":
            tx.claims.release(self.claim)
        else:
            tx.claims.park(self.claim)

    def _give_up(self, tx: Transaction, session: SessionState) -> None:
        lifecycle.interrupt(tx, session, "A bug in Covey ended the turn; its log has the details.")
        tx.claims.release(self.claim)

    async def _write(self, work: SessionWork[T]) -> T:
        """Write under the claim. While the disk is full it keeps trying, so nothing is lost."""

        def fenced(tx: Transaction) -> T:
            if not tx.claims.holds(self.claim):
                raise ClaimLostError
            return work(tx, tx.session(self.claim.session_id))

        while True:
            try:
                return await self._runtime.store.write(fenced)
            except ClaimLostError:
                self.leave()
                raise
            except CoveyError as error:
                if error.code != "storage":
                    raise
                if self._is_leaving:
                    raise ClaimLostError from error
            await asyncio.sleep(STORAGE_RETRY_SECONDS)


def _is_cancelled(session: SessionState) -> bool:
    return session.turn is not None and session.turn.cancelled
