"""Inputs that still wait."""

from msgspec.structs import replace

from covey.host.inputs import checked
from covey.host.lifecycle import waiting_input
from covey.host.table import Context, handles
from covey.protocol.errors import not_found
from covey.protocol.events import Input, InputEdited, InputRemoved
from covey.protocol.methods.inbox import InboxEdit, InboxRemove, InboxSteer
from covey.protocol.methods.request import Done
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction


@handles(InboxEdit)
async def edit(ctx: Context[Done], request: InboxEdit) -> Done:
    def work(tx: Transaction, session: SessionState) -> Done:
        edited = replace(_find(tx, session, request.input_id), text=request.text)
        tx.append(session, InputEdited(checked(edited)))
        return Done()

    return await ctx.change(request.session_id, work)


@handles(InboxRemove)
async def remove(ctx: Context[Done], request: InboxRemove) -> Done:
    def work(tx: Transaction, session: SessionState) -> Done:
        tx.append(session, InputRemoved(_find(tx, session, request.input_id).input_id))
        return Done()

    return await ctx.change(request.session_id, work)


@handles(InboxSteer)
async def steer(ctx: Context[Done], request: InboxSteer) -> Done:
    def work(tx: Transaction, session: SessionState) -> Done:
        steered = replace(_find(tx, session, request.input_id), delivery="steer")
        tx.append(session, InputEdited(steered))
        return Done()

    return await ctx.change(request.session_id, work)


def _find(tx: Transaction, session: SessionState, input_id: str) -> Input:
    if waiting := session.waiting(input_id):
        return waiting_input(tx, session, waiting)
    raise not_found("waiting input", input_id)
