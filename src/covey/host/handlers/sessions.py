"""Creating, finding, changing and deleting sessions."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from covey.features.added_folders import pass_folders_down, resolve_folders
from covey.host.actor import Actor
from covey.host.creation import check_agent_and_model, plan_session, prepare_features
from covey.host.deletions import Deletions
from covey.host.paths import real_folder
from covey.host.table import Context, digest_of, handles
from covey.host.team import authority, messages, replies
from covey.protocol.errors import busy, forbidden
from covey.protocol.events import SessionChanged
from covey.protocol.methods.request import Done
from covey.protocol.methods.sessions import (
    Hits,
    SessionCreate,
    SessionDelete,
    SessionGet,
    SessionList,
    SessionPage,
    SessionSearch,
    SessionUpdate,
)
from covey.protocol.sessions import Summary
from covey.protocol.state import SessionState
from covey.store.receipts import ReceiptKey
from covey.store.transaction import Transaction


@handles(SessionCreate)
async def create(ctx: Context[Summary], request: SessionCreate) -> Summary:
    scope = f"{request.METHOD}:{ctx.actor.session_id}" if ctx.actor else request.METHOD
    key = ReceiptKey(scope, request.key, digest_of(request)) if request.key else None

    def made_before(tx: Transaction) -> str | None:
        return tx.receipts.answer(key) if key else None

    def repeat(tx: Transaction, session_id: str) -> Summary:
        session = tx.session(session_id)
        if ctx.actor and request.prompt:
            messages.pick_up(tx, tx.session(ctx.actor.session_id), session)
        return tx.summary(session)

    if known := await ctx.host.store.read(made_before):
        return await ctx.commit(lambda tx: repeat(tx, known))
    store_session = await plan_session(ctx.host, request, ctx.actor)

    def work(tx: Transaction) -> Summary:
        if known := made_before(tx):
            return repeat(tx, known)
        session = store_session(tx)
        if key:
            tx.receipts.keep_with_session(key, session.session_id, session.session_id)
        return tx.summary(session)

    return await ctx.commit(work)


@handles(SessionGet)
async def get(ctx: Context[Summary], request: SessionGet) -> Summary:
    return await ctx.host.store.read(lambda tx: tx.session(request.session_id).summary())


@handles(SessionList)
async def list_sessions(ctx: Context[SessionPage], request: SessionList) -> SessionPage:
    if request.cwd is not None:
        folder = await asyncio.to_thread(real_folder, ctx.host.cwd, request.cwd, "$.cwd")
        request = replace(request, cwd=str(folder))

    def work(tx: Transaction) -> SessionPage:
        sessions, after = tx.sessions.page(request)
        return SessionPage([each.summary() for each in sessions], after, str(tx.feed.position))

    return await ctx.host.store.read(work)


@handles(SessionSearch)
async def search(ctx: Context[Hits], request: SessionSearch) -> Hits:
    return await ctx.host.store.read(lambda tx: Hits(tx.search.find(request.query, request.limit)))


@handles(SessionUpdate)
async def update(ctx: Context[Summary], request: SessionUpdate) -> Summary:
    current = await ctx.host.session(request.session_id)
    if ctx.actor:
        _check_agents_update(ctx.actor, request, current)
    if request.agent is not None or request.model is not None:
        agent = current.agent if request.agent is None else request.agent
        check_agent_and_model(ctx.host, agent, request.model, Path(current.cwd))
    if request.add_dirs is not None:
        cwd, home = Path(current.cwd), ctx.host.home
        folders = await resolve_folders(request.add_dirs, current.add_dirs, cwd, home, ctx.actor)
        request = replace(request, add_dirs=folders)
    more_changes = await prepare_features(ctx.host, request, current, ctx.actor)

    def work(tx: Transaction) -> Summary:
        session = tx.session(request.session_id)
        changed = _differences(request, session)
        if changed.agent and session.turn:
            raise busy("Stop the session before you change its agent.", session.session_id)
        if changed.mode:
            authority.cap_modes(tx, session, changed.mode)
        if changed.add_dirs is not None:
            pass_folders_down(tx, session, changed.add_dirs)
        if changed != SessionChanged():
            tx.append(session, changed)
        for change in more_changes:
            change(tx, session)
        return tx.summary(session)

    return await ctx.commit(work)


def _check_agents_update(actor: Actor, request: SessionUpdate, session: SessionState) -> None:
    if request.cwd is not None:
        raise forbidden("Only a person may change a session's folder.", "session", actor.session_id)
    if request != SessionUpdate(actor.session_id, title=request.title):
        authority.check_descendant(actor.session_id, session, "change")


def _differences(request: SessionUpdate, session: SessionState) -> SessionChanged:
    wanted = {name: getattr(request, name) for name in SessionChanged.__struct_fields__}
    changed = SessionChanged(
        **{name: value for name, value in wanted.items() if value != getattr(session, name)}
    )
    return replace(changed, model=request.model) if changed.agent else changed


@handles(SessionDelete)
async def delete(ctx: Context[Done], request: SessionDelete) -> Done:
    host, session_id = ctx.host, request.session_id

    def work(tx: Transaction) -> Done:
        replies.withdraw(tx, tx.session(session_id))
        tx.delete(tx.session(session_id))
        return Done()

    session = await host.session(session_id)
    await host.feature(Deletions).announce(session)
    done = await ctx.commit(work)
    await host.feature(Deletions).clean_up(session)
    return done
