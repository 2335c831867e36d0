"""The conversations that this process has open: started on demand, and closed when idle."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from weakref import WeakValueDictionary

from msgspec import Struct
from msgspec.structs import replace

from covey.common.background import Background
from covey.features.external_agents.conversation import Conversation, Link
from covey.features.external_agents.launcher import Launcher, preload
from covey.features.external_agents.profiles import session_meta, token_in_header
from covey.features.external_agents.thread import (
    RECORD,
    Thread,
    current_thread,
    save_thread,
    saved_thread,
)
from covey.host.places import Places
from covey.machine.interface import Machine
from covey.machine.interface.agents import AgentError, Launch, Profile
from covey.machine.machines import Machines
from covey.machine.rpc import DisconnectedError
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.content import ToolSpec
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.mounts import LINK, Mount, MountChanged, Startup, StartupChanged
from covey.protocol.state import SessionState
from covey.settings.mcp_lists import STARTUP_SECONDS, EntryError, seconds_from
from covey.store.leases import Lease
from covey.store.store import Store
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.features.external_agents.endpoint import Endpoint

LEASE = "link"
MCP_PREFIX = "mcp__"


class _Open(Struct):
    conversation: Conversation
    cwd: str
    seq: int | None
    """The thread's `seq` as this conversation last saved it. Another process may go further."""
    reloads: int
    """How often its link had been reloaded, by whichever process, when this was opened."""
    idle_timer: asyncio.TimerHandle | None = None
    idle_watch: asyncio.Task[None] | None = None
    late_link: asyncio.Task[None] | None = None
    must_reconnect: bool = False
    own_pids: frozenset[int] = frozenset()
    """The agent's processes before its first prompt."""

    def end_idleness(self) -> None:
        for pending in (self.idle_timer, self.idle_watch):
            if pending:
                pending.cancel()


class _StartLog:
    """Logs how far an agent's start has got: its `startup`, and its link as a mount."""

    def __init__(self, store: Store, session_id: str) -> None:
        self._store = store
        self._session_id = session_id

    async def reach(self, stage: Literal["agent", "mounts"]) -> None:
        await self._log(Startup(stage), Mount(LINK, "starting"))

    async def fail(self, why: str) -> None:
        await self._log(Startup("agent", why, retryable=True), _failed(why))

    async def start_without_link(self, why: str, *, retryable: bool) -> None:
        await self._log(Startup("started"), Mount(LINK, "failed", why, retryable))

    async def start(self) -> None:
        await self._log(Startup("started"), Mount(LINK, "ready"))

    async def _log(self, startup: Startup, link: Mount) -> None:
        lease = Lease(self._session_id, LEASE, LINK)

        def work(tx: Transaction) -> None:
            session = tx.find(self._session_id)
            if session and link.state == "starting":
                tx.leases.take(lease, self._store.presence.name)
            else:
                tx.leases.release(lease)
            if session and session.agent != NATIVE_AGENT:
                _append(tx, session, startup, link)

        # If this cannot be written, the mount fails through its lease once this process has ended.
        with suppress(CoveyError):
            await self._store.write(work)


class Pool:
    def __init__(
        self, store: Store, places: Places, launcher: Launcher, machines: Machines
    ) -> None:
        self._store = store
        self._places = places
        self._launcher = launcher
        self._machines = machines
        self._open: dict[str, _Open] = {}
        self._in_use: set[str] = set()
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._links: dict[str, Link] = {}
        self._endpoints: dict[str | None, Endpoint] = {}
        """By machine."""
        self._background = Background()

    async def acquire(
        self, session: SessionState, profile: Profile, thread: Thread | None, tools: list[ToolSpec]
    ) -> tuple[Conversation, bool]:
        """Returns a conversation whose link is ready or has failed, and whether it is unused."""
        session_id = session.session_id
        async with self._changing(session_id):
            if opened := self._open.get(session_id):
                opened.conversation.link.tools = tools
            if opened is None or not await self._can_go_on(opened, session, profile, thread):
                await self._close(session_id)
                try:
                    opened = await self._start(session, profile, thread, tools)
                except AgentError as error:
                    raise CoveyError("unavailable", str(error)) from None
            opened.end_idleness()
            self._in_use.add(session_id)
            conversation = opened.conversation
            is_new, conversation.is_unused = conversation.is_unused, False
            return conversation, is_new

    def release(self, session_id: str, *, keep: bool) -> None:
        self._in_use.discard(session_id)
        if opened := self._open.get(session_id):
            opened.must_reconnect |= not keep
            opened.idle_watch = self._background.start(self._watch_commands(session_id, opened))
            self._close_when_idle(session_id, opened, None if keep else 0)

    async def remember(self, session_id: str, thread: Thread) -> None:
        """Save a thread, even if its turn has been cancelled."""

        def save(tx: Transaction) -> None:
            session = tx.find(session_id)
            saved = saved_thread(tx, session) if session else None
            # If the saved thread has another `seq`, another runner has taken the session over.
            if session and saved and saved.seq == thread.seq:
                save_thread(thread, tx, session)

        with suppress(CoveyError):  # At worst, the agent is then told some things twice.
            await self._store.write(save)
        if opened := self._open.get(session_id):
            opened.seq = thread.seq

    async def reload(self, session_id: str, profile: Profile, mcp_tools: list[ToolSpec]) -> None:
        """Restart the agent, since it takes its MCP servers only when it starts.

        One that is at work is restarted before its next turn instead.
        """
        async with self._changing(session_id):
            session, thread = await self._store.write(
                lambda tx: _note_reload(tx, tx.session(session_id))
            )
            if session.turn:
                return
            earlier = self._open.get(session_id)
            known = earlier.conversation.link.tools if earlier else []
            tools = [*(it for it in known if not it.name.startswith(MCP_PREFIX)), *mcp_tools]
            await self._close(session_id)
            with suppress(AgentError):  # The link's mount shows the error.
                opened = await self._start(session, profile, thread, tools)
                if earlier:
                    self._close_when_idle(session_id, opened, None)
                else:  # Only a turn knows all the tools, so this start has only tested the link.
                    await self._close(session_id)

    def retry_link(self, session_id: str) -> None:
        """Have the next turn connect anew if the link has failed."""
        opened = self._open.get(session_id)
        if opened and opened.late_link and not opened.late_link.done():
            opened.must_reconnect = True

    async def drop(self, session_id: str) -> None:
        async with self._changing(session_id):
            if session_id not in self._in_use:
                await self._close(session_id)

    def drop_soon(self, session_id: str) -> None:
        self._background.start(self.drop(session_id))

    async def close(self) -> None:
        await asyncio.gather(*map(self.drop, list(self._open)))
        await self._background.finish()
        for endpoint in self._endpoints.values():
            await endpoint.close()

    async def forget_endpoint(self, name: str | None, machine: Machine) -> None:
        """A new worker does not have the port of the one before."""
        if endpoint := self._endpoints.pop(name, None):
            await endpoint.close()

    def _changing(self, session_id: str) -> asyncio.Lock:
        """The lock is kept only while somebody holds it or waits for it."""
        return self._locks.setdefault(session_id, asyncio.Lock())

    async def _plan(self, session: SessionState, profile: Profile) -> Launch:
        if session.mode == "full":
            profile = replace(profile, pass_env=("*",))
        place = await self._places.of(session)
        return await self._launcher.plan(
            profile, session.machine, place.cwd, place.environment, with_project=True
        )

    async def _watch_commands(self, session_id: str, opened: _Open) -> None:
        """A command that the agent has left running may change files after the turn."""
        running = opened.conversation.process.running
        with suppress(DisconnectedError):
            await running.watch_commands(session_id, Path(opened.cwd), opened.own_pids)

    async def _can_go_on(
        self, opened: _Open, session: SessionState, profile: Profile, thread: Thread | None
    ) -> bool:
        """Whether the open conversation is still the one that a new start would give."""
        conversation = opened.conversation
        reloads = await self._store.read(lambda tx: _reloads(tx, session.session_id))
        try:
            launch = await self._plan(session, profile)
        except AgentError:
            return False  # The new start will fail in the same way, and report it.
        return (
            conversation.process.is_alive
            and conversation.process.conditions == launch.conditions
            and not (opened.must_reconnect or conversation.link.is_outdated)
            and opened.reloads == reloads
            and opened.cwd == session.cwd
            and opened.seq == (thread.seq if thread else None)
        )

    async def _start(
        self, session: SessionState, profile: Profile, thread: Thread | None, tools: list[ToolSpec]
    ) -> _Open:
        session_id, seconds = session.session_id, _link_seconds()
        log = _StartLog(self._store, session_id)
        try:
            await log.reach("agent")
            reloads = await self._store.read(lambda tx: _reloads(tx, session_id))
            process = await self._launcher.take(await self._plan(session, profile))
            conversation = Conversation(process, Link(tools))
            opened = _Open(conversation, session.cwd, thread.seq if thread else None, reloads)
            self._open[session_id] = opened
            url = None
            if conversation.takes_link:
                url = await self._admit(session.machine, conversation)
            began = asyncio.get_running_loop().time()
            await _open_session(opened, url, thread, seconds)
            await self._await_link(opened, log, began, seconds)
            opened.own_pids = await process.running.pids()
        except BaseException as error:
            is_cancel = isinstance(error, asyncio.CancelledError)
            why = "It was stopped while it was starting." if is_cancel else str(error)
            await asyncio.gather(self._close(session_id), log.fail(why))
            raise
        return opened

    async def _admit(self, machine: str | None, conversation: Conversation) -> str:
        """Let a conversation's token in at the endpoint, and return the endpoint's address."""
        await preload("covey.features.external_agents.endpoint")
        from covey.features.external_agents.endpoint import Endpoint

        if machine not in self._endpoints:
            self._endpoints[machine] = Endpoint(self._machines.named(machine).relay, self._links)
        self._links[conversation.link.token] = conversation.link
        return await self._endpoints[machine].url()

    async def _await_link(
        self, opened: _Open, log: _StartLog, began: float, seconds: float
    ) -> None:
        conversation = opened.conversation
        link, title = conversation.link, conversation.profile.title
        if not conversation.takes_link:
            why = f"{title} cannot use MCP servers over HTTP."
            await log.start_without_link(why, retryable=False)
            return

        async def when_listed() -> None:
            await link.was_listed.wait()
            await log.start()

        await log.reach("mounts")
        with suppress(TimeoutError):
            async with asyncio.timeout_at(began + seconds):
                await link.has_answer.wait()
        if link.was_listed.is_set():
            await log.start()
            return
        why = link.refusal or f"{title} did not ask for Covey's tools within {seconds:g} s."
        await log.start_without_link(why, retryable=True)
        opened.late_link = self._background.start(when_listed())

    def _close_when_idle(self, session_id: str, opened: _Open, seconds: float | None) -> None:
        if seconds is None:
            seconds = opened.conversation.profile.config.idle_timeout
        loop = asyncio.get_running_loop()
        opened.idle_timer = loop.call_later(seconds, self.drop_soon, session_id)

    async def _close(self, session_id: str) -> None:
        opened = self._open.pop(session_id, None)
        if opened is None:
            return
        opened.end_idleness()
        if opened.late_link:
            opened.late_link.cancel()
        self._links.pop(opened.conversation.link.token, None)
        await asyncio.shield(self._background.start(self._end(opened.conversation)))

    async def _end(self, conversation: Conversation) -> None:
        process = conversation.process
        is_among_others = conversation.id and self._launcher.is_shared(process)
        if is_among_others and not await conversation.close():
            # The conversation may still be at work. The other sessions resume in a new process.
            await process.close()
        await self._launcher.give_back(process)


def _reloads(tx: Transaction, session_id: str) -> int:
    return tx.records.get(session_id, RECORD, "reloads", int) or 0


def _note_reload(tx: Transaction, session: SessionState) -> tuple[SessionState, Thread | None]:
    tx.records.put(session.session_id, RECORD, "reloads", _reloads(tx, session.session_id) + 1)
    return session, current_thread(tx, session)


def fail_lost_start(tx: Transaction, lease: Lease) -> None:
    session = tx.find(lease.session_id)
    if session and session.startup and Mount(LINK, "starting") in session.mounts:
        why = "Covey ended while the agent was starting."
        _append(tx, session, Startup(session.startup.stage, why, retryable=True), _failed(why))


def _failed(why: str) -> Mount:
    return Mount(LINK, "failed", why, retryable=True)


def _append(tx: Transaction, session: SessionState, startup: Startup, link: Mount) -> None:
    if session.startup != startup:
        tx.append(session, StartupChanged(startup))
    if link not in session.mounts:
        tx.append(session, MountChanged(link))


async def _open_session(
    opened: _Open, url: str | None, thread: Thread | None, link_seconds: float
) -> None:
    conversation = opened.conversation
    process, token, servers = conversation.process, conversation.link.token, []
    if url:
        bearer = f"Bearer {token_in_header(process.profile, token)}"
        headers = [{"name": "Authorization", "value": bearer}]
        servers.append({"type": "http", "name": LINK, "url": url, "headers": headers})
    meta = session_meta(process.conditions, token, link_seconds)
    setup = {"cwd": opened.cwd, "mcpServers": servers, "_meta": meta}
    await conversation.open(setup, thread.backend_id if thread else None)
    if url and process.profile.is_codex:
        await process.running.post_address(conversation.id, url, token)
    if thread and conversation.was_resumed:
        conversation.cost = thread.cost


def _link_seconds() -> float:
    try:
        return seconds_from("COVEY_MCP_STARTUP_TIMEOUT", STARTUP_SECONDS)
    except EntryError as error:
        raise invalid(str(error)) from None
