"""Creating, finding, changing and deleting sessions."""

import asyncio
import secrets
import shutil
from pathlib import Path

import msgspec

from covey.host.inputs import checked, enqueue
from covey.host.paths import existing_folder
from covey.host.table import Context, digest_of, handles
from covey.protocol.events import Input, SessionChanged, SessionCreated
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
from covey.store.receipts import ReceiptKey
from covey.store.transaction import Transaction


@handles(SessionCreate)
async def create(ctx: Context[Summary], request: SessionCreate) -> Summary:
    cwd = await asyncio.to_thread(existing_folder, ctx.host.cwd, request.cwd, "$.cwd")
    config = ctx.host.settings.config(cwd)
    agent = request.agent or "covey"
    ctx.host.agent(agent)
    if request.model is not None:
        ctx.host.providers.check(request.model, cwd)
    prompt = None if request.prompt is None else checked(Input("", "queue", request.prompt))
    key = request.key and ReceiptKey(request.METHOD, request.key, digest_of(request))

    def work(tx: Transaction) -> Summary:
        if key and (session_id := tx.receipts.answer(key)):
            return tx.session(session_id).summary()
        parent = None if request.parent_id is None else tx.session(request.parent_id)
        created = SessionCreated(
            cwd=str(cwd),
            agent=agent,
            model=request.model or (parent.model if parent else None),
            effort=request.effort or (parent or config).effort,
            mode=request.mode or (parent or config).mode,
            title=(request.title or "").strip(),
            parent_id=request.parent_id,
        )
        session = tx.create(secrets.token_hex(8), created)
        if key:
            tx.receipts.keep_with_session(key, session.session_id, session.session_id)
        if prompt:
            enqueue(tx, session, prompt)
        return tx.summary(session)

    return await ctx.commit(work)


@handles(SessionGet)
async def get(ctx: Context[Summary], request: SessionGet) -> Summary:
    return await ctx.host.store.read(lambda tx: tx.session(request.session_id).summary())


@handles(SessionList)
async def list_sessions(ctx: Context[SessionPage], request: SessionList) -> SessionPage:
    def work(tx: Transaction) -> SessionPage:
        sessions, after = tx.sessions.page(request)
        return SessionPage([each.summary() for each in sessions], after, str(tx.feed.position))

    return await ctx.host.store.read(work)


@handles(SessionSearch)
async def search(ctx: Context[Hits], request: SessionSearch) -> Hits:
    return await ctx.host.store.read(lambda tx: Hits(tx.search.find(request.query, request.limit)))


@handles(SessionUpdate)
async def update(ctx: Context[Summary], request: SessionUpdate) -> Summary:
    if request.model is not None:
        current = await ctx.host.store.read(lambda tx: tx.session(request.session_id))
        ctx.host.providers.check(request.model, Path(current.cwd))

    def work(tx: Transaction) -> Summary:
        session = tx.session(request.session_id)
        changes = {
            name: value
            for name, value in msgspec.structs.asdict(request).items()
            if value is not None and value != getattr(session, name)
        }
        if changes:
            tx.append(session, SessionChanged(**changes))
        return tx.summary(session)

    return await ctx.commit(work)


@handles(SessionDelete)
async def delete(ctx: Context[Done], request: SessionDelete) -> Done:
    host, session_id = ctx.host, request.session_id

    def work(tx: Transaction) -> Done:
        tx.delete(tx.session(session_id))
        return Done()

    session = await host.store.read(lambda tx: tx.session(session_id))
    done = await ctx.commit(work)
    await host.scheduler.drop(session_id)
    await host.processes.stop_session(session_id)
    for task in session.tasks:
        if task.state == "running":  # perhaps in another process
            await host.processes.stop_task(session_id, task.task_id)
    await asyncio.to_thread(shutil.rmtree, host.home.outputs(session_id), ignore_errors=True)
    return done
