"""Starting, stopping and resuming work, and asking how it ended."""

from covey.host.feature import Features
from covey.host.handlers.inbox import release_held
from covey.host.inputs import enqueue, prepare_input
from covey.host.lifecycle import last_end, whole_text
from covey.host.scheduler import Scheduler
from covey.host.table import Context, digest_of, handles
from covey.host.team import authority, messages, resuming
from covey.machine.configs import Configs
from covey.protocol import events as ev
from covey.protocol.errors import forbidden, not_found
from covey.protocol.methods.sessions import (
    Queued,
    ReplyState,
    SessionCancel,
    SessionPrompt,
    SessionReply,
    SessionResume,
)
from covey.protocol.methods.waits import SessionRetryNow
from covey.protocol.sessions import Reply, Summary
from covey.protocol.state import SessionState
from covey.protocol.tree import HeadMoved
from covey.protocol.waits import WaitSkipped
from covey.store.receipts import ReceiptKey
from covey.store.store import Store
from covey.store.transaction import Transaction

CANCEL_SECONDS = 5
"""How long a cancel waits for an owner that is alive but frozen. It is committed either way."""


class TurnHandlers:
    def __init__(
        self, store: Store, configs: Configs, scheduler: Scheduler, features: Features
    ) -> None:
        self._store = store
        self._configs = configs
        self._scheduler = scheduler
        self._features = features

    @handles(SessionPrompt)
    async def prompt(self, ctx: Context[Queued], request: SessionPrompt) -> Queued:
        new, actor = await prepare_input(request), ctx.actor
        current = await self._store.session(request.session_id)
        scope = f"{request.METHOD}:{request.session_id}"
        key = ReceiptKey(scope, request.key, digest_of(request)) if request.key else None
        is_repeat = await self._store.read(lambda tx: tx.receipts.answer(key)) if key else None
        if actor:
            limits = (await self._configs.of(current)).limits
            actor.set_to_work.add(request.session_id)
        elif not is_repeat:  # Input hooks may have effects, so a repeat must not run them again.
            new = await self._features.rewrite_input(current, new)

        def work(tx: Transaction, session: SessionState) -> Queued:
            if key and (input_id := tx.receipts.answer(key)):
                if actor:
                    messages.pick_up(tx, authority.acting(tx, actor), session)
                return Queued(input_id)
            if actor:
                sender = authority.acting(tx, actor)
                if excess := authority.excess_over(session, sender):
                    message = f"An agent's script may not prompt this session: {excess}."
                    raise forbidden(message, "session", session.session_id)
                input_id = messages.send(tx, sender, session, new, limits, expect_reply=False)
                self._scheduler.place_woken(tx, session, sender)
            else:
                input_id = enqueue(tx, session, new)
            if key:
                tx.receipts.keep_with_session(key, input_id, session.session_id)
            return Queued(input_id)

        return await ctx.change(request.session_id, work)

    @handles(SessionCancel)
    async def cancel(self, ctx: Context[Summary], request: SessionCancel) -> Summary:
        stopping = {request.session_id}

        def stop(tx: Transaction, session: SessionState) -> Summary:
            if ctx.actor:
                authority.check_descendant(ctx.actor.session_id, session, "stop")
            # A session that is stopped may still be compacting.
            if session.stopped_by != "person" or (session.turn and not session.turn.cancelled):
                is_persons = ctx.actor is None or session.stopped_by == "person"
                tx.append(session, ev.SessionStopped("person" if is_persons else "parent"))
            summary = tx.summary(session)
            stopping.update(tx.changed)
            return summary

        def has_stopped(tx: Transaction) -> bool:
            """It does not wait for a session that is cut off from its machine."""
            sessions = filter(None, map(tx.find, stopping))
            reachable = (it for it in sessions if not (it.wait and it.wait.reason == "machine"))
            return not any(session.turn and session.turn.cancelled for session in reachable)

        await ctx.change(request.session_id, stop)
        await self._store.until(has_stopped, at_most=CANCEL_SECONDS)
        return (await self._store.session(request.session_id)).summary()

    @handles(SessionResume)
    async def resume(self, ctx: Context[Summary], request: SessionResume) -> Summary:
        def has_stopped(tx: Transaction) -> bool:
            session = tx.session(request.session_id)
            members = [session, *authority.descendants(tx, session)]
            return not any(member.turn and member.turn.cancelled for member in members)

        def work(tx: Transaction, session: SessionState) -> Summary:
            if session.wait:
                tx.append(session, WaitSkipped())
            release_held(tx, session)
            resuming.resume(tx, session, self._features)
            return tx.summary(session)

        # A turn that is being cancelled must end before it can be carried on.
        await self._store.until(has_stopped, at_most=CANCEL_SECONDS)
        summary = await ctx.change(request.session_id, work)
        session = await self._store.session(request.session_id)
        for feature in self._features:
            await feature.resumed(session)
        return summary

    @handles(SessionReply)
    async def reply(self, ctx: Context[ReplyState], request: SessionReply) -> ReplyState:
        def work(tx: Transaction) -> ReplyState:
            return ReplyState(_reply_to(tx, tx.session(request.session_id), request.input_id))

        return await self._store.read(work)

    @handles(SessionRetryNow)
    async def retry_now(self, ctx: Context[Summary], request: SessionRetryNow) -> Summary:
        def work(tx: Transaction) -> Summary:
            session = tx.session(request.session_id)
            # Children that stand in line are left there. If they all went at once, the provider
            # would refuse them.
            members = authority.descendants(tx, session)
            below = [each for each in members if each.wait and each.wait.reason != "queue"]
            for waiting in [session, *below] if session.wait else below:
                tx.append(waiting, WaitSkipped())
            return tx.summary(session)

        # With `change`, a short command would take over a dead web host's turn and interrupt it.
        return await ctx.commit(work)


def _reply_to(tx: Transaction, session: SessionState, input_id: str) -> Reply | None:
    if waiting := session.waiting(input_id):
        if waiting in session.held:
            return Reply("cancelled", "")
        if session.stopped_by == "failure":
            end = last_end(tx, session)
            return None if session.is_waiting else Reply(end.outcome, "", end.error)
        if session.stopped_by and not session.turn:
            return Reply("cancelled" if session.stopped_by != "crash" else "interrupted", "")
        return None

    log, session_id = tx.log, session.session_id
    queued_at = int(input_id) if input_id.isdecimal() and len(input_id) < 16 else session.seq
    left = log.first(session_id, [ev.UserMessage, ev.InputRemoved], queued_at, input_id)
    if left is None:
        raise not_found("input", input_id)
    if left.type == ev.InputRemoved.TYPE:
        return Reply("cancelled", "")
    ended = _end_of_work(tx, session, left.seq)
    if ended is None:
        return None
    end = ended.expect(ev.TurnEnd)
    if end.outcome == "completed" and (stop := _stop_while_waiting(tx, session_id, ended.seq)):
        end = ev.TurnEnd("interrupted" if stop.by == "crash" else "cancelled")
    said = log.last(session_id, ev.AssistantMessage, left.seq, ended.seq)
    return Reply(end.outcome, whole_text(tx, session_id, said, left.seq) if said else "", end.error)


def _end_of_work(tx: Transaction, session: SessionState, read_at: int) -> ev.Event | None:
    """The end of the turn that read an input, or of the last turn that carried it on."""
    ended, after = None, read_at
    while event := tx.log.first(session.session_id, [ev.TurnStart, ev.TurnEnd, HeadMoved], after):
        match event.decode():
            case ev.TurnEnd():
                ended = event
            case ev.TurnStart(purpose="retry") if ended and not _has_completed(ended):
                pass
            case ev.TurnStart(purpose="input" | "retry" | "compact") | HeadMoved():
                return ended
        after = event.seq
    return ended if session.status == "idle" else None


def _has_completed(ended: ev.Event) -> bool:
    return ended.expect(ev.TurnEnd).outcome == "completed"


def _stop_while_waiting(
    tx: Transaction, session_id: str, ended_at: int
) -> ev.SessionStopped | None:
    """The stop that ended the session's wait for its children after that turn, if there was one."""
    event = tx.log.first(session_id, [ev.TurnStart, ev.StatusChanged, ev.SessionStopped], ended_at)
    match event and event.decode():
        case ev.SessionStopped() as stop:
            return stop
        case ev.StatusChanged(status="waiting_for_children") if event:
            return _stop_while_waiting(tx, session_id, event.seq)
    return None
