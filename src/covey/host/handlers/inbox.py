"""Changing the inputs that wait."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from covey.host.inputs import checked, deliver
from covey.host.lifecycle import waiting_input
from covey.host.table import Context, handles
from covey.protocol.errors import not_found
from covey.protocol.events import Input, InputEdited, InputRemoved
from covey.protocol.methods.inbox import InboxDrop, InboxEdit, InboxHold, InboxRemove, InboxSteer
from covey.protocol.methods.request import Done
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction


class InboxHandlers:
    @handles(InboxEdit)
    async def edit_input(self, ctx: Context[Done], request: InboxEdit) -> Done:
        def work(tx: Transaction, session: SessionState) -> Done:
            edited = replace(_find(tx, session, request.input_id), text=request.text)
            tx.append(session, InputEdited(checked(edited)))
            return Done()

        return await ctx.change(request.session_id, work)

    @handles(InboxRemove)
    async def remove_input(self, ctx: Context[Done], request: InboxRemove) -> Done:
        def work(tx: Transaction, session: SessionState) -> Done:
            removed = _find(tx, session, request.input_id)
            ids = [item.input_id for item in (session.held if removed.held else session.inbox)]
            behind = ids[ids.index(removed.input_id) + 1 :]
            tx.append(session, InputRemoved(removed.input_id))
            ctx.undo = partial(_put_back, ctx, session.session_id, [removed], behind)
            return Done()

        return await ctx.change(request.session_id, work)

    @handles(InboxSteer)
    async def steer(self, ctx: Context[Done], request: InboxSteer) -> Done:
        def work(tx: Transaction, session: SessionState) -> Done:
            steered = replace(_find(tx, session, request.input_id), delivery="steer")
            tx.append(session, InputEdited(steered))
            return Done()

        return await ctx.change(request.session_id, work)

    @handles(InboxHold)
    async def hold(self, ctx: Context[Done], request: InboxHold) -> Done:
        def work(tx: Transaction, session: SessionState) -> Done:
            for message in _held_by_stop(tx, session):
                tx.append(session, InputEdited(replace(message, held=True)))
            return Done()

        return await ctx.change(request.session_id, work)

    @handles(InboxDrop)
    async def drop(self, ctx: Context[Done], request: InboxDrop) -> Done:
        def work(tx: Transaction, session: SessionState) -> Done:
            dropped = [replace(message, held=True) for message in _held_by_stop(tx, session)]
            for message in dropped:
                tx.append(session, InputRemoved(message.input_id))
            ctx.undo = partial(_put_back, ctx, session.session_id, dropped)
            return Done()

        return await ctx.change(request.session_id, work)


def release_held(tx: Transaction, session: SessionState) -> None:
    """Each goes to the front of the inbox, so the last is released first."""
    for waiting in session.held[::-1]:
        tx.append(session, InputEdited(replace(waiting_input(tx, session, waiting), held=False)))


def _held_by_stop(tx: Transaction, session: SessionState) -> list[Input]:
    if not session.stopped_by:
        return []
    due = (waiting_input(tx, session, it) for it in session.inbox if it.delivery != "inject")
    return [message for message in due if message.sender is None]


async def _put_back(
    ctx: Context[Done], session_id: str, inputs: list[Input], behind: Sequence[str] = ()
) -> None:
    """Undo a removal. The inputs go ahead of the first input in `behind` that still waits."""

    def work(tx: Transaction) -> None:
        session = ctx.scheduler.take_over(tx, session_id)
        before = next(filter(session.waiting, behind), None)
        for each in inputs:
            # If the sender expected a reply, it got one when the input was removed.
            sender = each.sender and replace(each.sender, request_id=None)
            deliver(tx, session, replace(each, sender=sender), before)

    await ctx.store.write(work)


def _find(tx: Transaction, session: SessionState, input_id: str) -> Input:
    if waiting := session.waiting(input_id):
        return waiting_input(tx, session, waiting)
    raise not_found("waiting input", input_id)
