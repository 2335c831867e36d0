"""Creating, finding, changing and deleting sessions."""

from pathlib import Path

from msgspec.structs import replace

from covey.common.locations import split_machine, with_machine
from covey.host.actor import Actor, is_in_reach
from covey.host.added_folders import pass_folders_down, resolve_folders
from covey.host.creation import SessionMaker
from covey.host.deletions import Deletions
from covey.host.table import Context, digest_of, handles
from covey.host.team import authority, messages, replies
from covey.machine.configs import Configs
from covey.machine.machines import Machines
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
from covey.settings.home import Home
from covey.store.receipts import ReceiptKey
from covey.store.store import Store
from covey.store.transaction import Transaction


class SessionHandlers:
    def __init__(
        self,
        store: Store,
        home: Home,
        configs: Configs,
        maker: SessionMaker,
        deletions: Deletions,
        machines: Machines,
    ) -> None:
        self._store = store
        self._home = home
        self._configs = configs
        self._maker = maker
        self._deletions = deletions
        self._machines = machines

    @handles(SessionCreate)
    async def create(self, ctx: Context[Summary], request: SessionCreate) -> Summary:
        scope = f"{request.METHOD}:{ctx.actor.session_id}" if ctx.actor else request.METHOD
        key = ReceiptKey(scope, request.key, digest_of(request)) if request.key else None

        def made_before(tx: Transaction) -> str | None:
            return tx.receipts.answer(key) if key else None

        def answer(tx: Transaction, session: SessionState) -> Summary:
            if ctx.actor:
                ctx.actor.set_to_work.add(session.session_id)
            return tx.summary(session)

        def repeat(tx: Transaction, session_id: str) -> Summary:
            session = tx.session(session_id)
            if ctx.actor and request.prompt:
                messages.pick_up(tx, tx.session(ctx.actor.session_id), session)
            return answer(tx, session)

        if known := await self._store.read(made_before):
            return await ctx.commit(lambda tx: repeat(tx, known))
        store_session = await self._maker.plan(request, ctx.actor)

        def work(tx: Transaction) -> Summary:
            if known := made_before(tx):
                return repeat(tx, known)
            session = store_session(tx)
            if key:
                tx.receipts.keep_with_session(key, session.session_id, session.session_id)
            return answer(tx, session)

        return await ctx.commit(work)

    @handles(SessionGet)
    async def get(self, ctx: Context[Summary], request: SessionGet) -> Summary:
        return (await self._store.session(request.session_id)).summary()

    @handles(SessionList)
    async def list_sessions(self, ctx: Context[SessionPage], request: SessionList) -> SessionPage:
        if request.cwd is not None:
            machine, given = split_machine(request.cwd)
            folder = await self._machines.named(machine).folders.resolve(given, "$.cwd")
            request = replace(request, cwd=with_machine(machine, str(folder)))

        def work(tx: Transaction) -> SessionPage:
            sessions, after = tx.sessions.page(request)
            summaries = [each.summary() for each in sessions if is_in_reach(ctx.actor, each)]
            return SessionPage(summaries, after, str(tx.feed.position))

        return await self._store.read(work)

    @handles(SessionSearch)
    async def search(self, ctx: Context[Hits], request: SessionSearch) -> Hits:
        def work(tx: Transaction) -> Hits:
            hits = tx.search.find(request.query, request.limit)
            if ctx.actor and ctx.actor.machine:
                hits = [it for it in hits if is_in_reach(ctx.actor, tx.session(it.session_id))]
            return Hits(hits)

        return await self._store.read(work)

    @handles(SessionUpdate)
    async def update(self, ctx: Context[Summary], request: SessionUpdate) -> Summary:
        current = await self._store.session(request.session_id)
        cwd = Path(current.cwd)
        if ctx.actor:
            _check_agents_update(ctx.actor, request, current)
        if request.agent is not None or request.model is not None:
            agent = current.agent if request.agent is None else request.agent
            self._maker.check_agent_and_model(agent, request.model, await self._configs.of(current))
        if request.add_dirs is not None:
            folders = await resolve_folders(
                self._machines.of(current).folders,
                request.add_dirs,
                current.add_dirs,
                cwd,
                self._home,
                ctx.actor,
            )
            request = replace(request, add_dirs=folders)
        more_changes = await self._maker.prepare(request, current, ctx.actor)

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

    @handles(SessionDelete)
    async def delete(self, ctx: Context[Done], request: SessionDelete) -> Done:
        session_id = request.session_id

        def work(tx: Transaction) -> Done:
            replies.withdraw(tx, tx.session(session_id))
            tx.delete(tx.session(session_id))
            return Done()

        session = await self._store.session(session_id)
        await self._deletions.announce(session)
        done = await ctx.commit(work)
        await self._deletions.clean_up(session)
        return done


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
