"""The conversations that this process has open: started on demand, and closed when idle."""

import asyncio
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from msgspec.structs import replace

from covey.common.background import Background
from covey.features.external_agents import codex
from covey.features.external_agents.conversation import Conversation
from covey.features.external_agents.launcher import Launcher, load
from covey.features.external_agents.link import Link
from covey.features.external_agents.profiles import Profile
from covey.features.external_agents.progress import Progress
from covey.features.external_agents.projects import project_settings
from covey.features.external_agents.thread import (
    RECORD,
    Thread,
    current_thread,
    save_thread,
    saved_thread,
)
from covey.features.external_agents.wire import AgentError
from covey.features.mcp.servers.config import STARTUP_SECONDS, seconds_from
from covey.features.mcp.servers.variables import EntryError
from covey.protocol.base import JsonObject
from covey.protocol.content import ToolSpec
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.mounts import LINK
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.features.external_agents.endpoint import Endpoint
    from covey.host.services import Services

MCP_PREFIX = "mcp__"
LEFT_RUNNING_SECONDS = 0.25


@dataclass
class _Open:
    conversation: Conversation
    cwd: str
    seq: int | None
    """That of the thread as this conversation last knew it. Another process may take it further."""
    reloads: int
    """How often its link had been reloaded, by whichever process, when this was opened."""
    idle_timer: asyncio.TimerHandle | None = None
    late_link: asyncio.Task[None] | None = None
    must_reconnect: bool = False
    own_pids: frozenset[int] = frozenset()
    """The agent's processes before its first prompt."""


class Pool:
    def __init__(self, host: "Services") -> None:
        self.launcher = Launcher(host)
        self._host = host
        self._open: dict[str, _Open] = {}
        self._in_use: set[str] = set()
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._endpoint: Endpoint | None = None
        self._background = Background()

    async def acquire(
        self, session: SessionState, profile: Profile, thread: Thread | None, tools: list[ToolSpec]
    ) -> tuple[Conversation, bool]:
        session_id, profile = session.session_id, await self._profile_for(session, profile)
        async with self._changing(session_id):
            opened = self._open.get(session_id)
            if opened:
                opened.conversation.link.tools = tools
                reloads = await self._host.store.read(lambda tx: _reloads(tx, session_id))
                opened.must_reconnect |= reloads != opened.reloads
                opened.must_reconnect |= await self._has_outgrown_enclosure(opened)
            if opened is None or not self._is_fit(opened, session, profile, thread):
                await self._close(session_id)
                try:
                    opened = await self._start(session, profile, thread, tools)
                except AgentError as error:
                    raise CoveyError("unavailable", str(error)) from None
            if opened.idle_timer:
                opened.idle_timer.cancel()
            self._in_use.add(session_id)
            conversation = opened.conversation
            is_new, conversation.is_unused = conversation.is_unused, False
            return conversation, is_new

    def release(self, session_id: str, *, keep: bool) -> None:
        self._in_use.discard(session_id)
        if opened := self._open.get(session_id):
            opened.must_reconnect |= not keep
            self._background.start(self._watch_what_is_left(session_id, opened))
            self._close_when_idle(session_id, opened, None if keep else 0)

    async def remember(self, session_id: str, thread: Thread) -> None:
        def save(tx: Transaction) -> None:
            session = tx.find(session_id)
            saved = saved_thread(tx, session) if session else None
            if session and saved and saved.seq == thread.seq:  # or another runner has taken over
                save_thread(thread, tx, session)

        with suppress(CoveyError):  # then the agent is only told some things twice
            await self._host.store.write(save)
        if opened := self._open.get(session_id):
            opened.seq = thread.seq

    def warnings(self, session: SessionState, profile: Profile) -> list[str]:
        opened = self._open.get(session.session_id)
        project = opened.conversation.profile.project if opened else None
        if project is None or project.source == "on-disk":
            return []
        if project.source == "ignored":
            what = "ignores this project's settings and CLAUDE.md"
        else:
            what = "has the project's last accepted settings, without its commands and skills,"
        return [f"{profile.title} {what} until you {project.remedy}."]

    async def reload(self, session_id: str, profile: Profile, mcp_tools: list[ToolSpec]) -> None:
        """An agent takes its servers only as it starts, so one at work does so in its next turn."""
        async with self._changing(session_id):
            session, thread = await self._host.store.write(
                lambda tx: _note_reload(tx, tx.session(session_id))
            )
            if session.turn:
                return
            earlier = self._open.get(session_id)
            known = earlier.conversation.link.tools if earlier else []
            tools = [*(it for it in known if not it.name.startswith(MCP_PREFIX)), *mcp_tools]
            await self._close(session_id)
            profile = await self._profile_for(session, profile)
            with suppress(AgentError):  # the mount tells of it
                opened = await self._start(session, profile, thread, tools)
                if earlier:
                    self._close_when_idle(session_id, opened, None)
                else:  # only a turn knows all the tools, so this one has just proved the link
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
        if self._endpoint:
            await self._endpoint.close()
            await asyncio.to_thread(shutil.rmtree, self.launcher.addresses, ignore_errors=True)

    def _changing(self, session_id: str) -> asyncio.Lock:
        """It lasts only while somebody holds it or waits for it."""
        return self._locks.setdefault(session_id, asyncio.Lock())

    async def _profile_for(self, session: SessionState, profile: Profile) -> Profile:
        arguments = (self._host.settings, profile, Path(session.cwd))
        project = await asyncio.to_thread(project_settings, *arguments)
        return replace(profile.in_mode(session.mode), project=project)

    async def _watch_what_is_left(self, session_id: str, opened: _Open) -> None:
        """A command that the agent has left running may change files after the turn."""
        process, watch = opened.conversation.process, self._host.processes.watch

        async def is_left() -> bool:
            pids = await asyncio.to_thread(process.pids)
            is_idle = self._open.get(session_id) is opened and session_id not in self._in_use
            return is_idle and not pids <= opened.own_pids

        if await is_left():
            async with watch.changing(session_id, Path(opened.cwd), [Path("/")]):
                while await is_left():  # noqa: ASYNC110 (they are not ours to wait for)
                    await asyncio.sleep(LEFT_RUNNING_SECONDS)

    async def _has_outgrown_enclosure(self, opened: _Open) -> bool:
        """The deny rules, or the files that they cover, may have changed since its start."""
        try:
            current = await self.launcher.enclosure(Path(opened.cwd))
        except AgentError:
            return True  # the new start fails likewise, and reports it
        return current != opened.conversation.process.enclosure

    def _is_fit(
        self, opened: _Open, session: SessionState, profile: Profile, thread: Thread | None
    ) -> bool:
        conversation = opened.conversation
        return (
            conversation.process.is_alive
            and not (opened.must_reconnect or conversation.link.is_outdated)
            and conversation.profile == profile
            and opened.cwd == session.cwd
            and opened.seq == (thread.seq if thread else None)
        )

    async def _start(
        self, session: SessionState, profile: Profile, thread: Thread | None, tools: list[ToolSpec]
    ) -> _Open:
        session_id, seconds = session.session_id, _link_seconds()
        progress = Progress(self._host, session_id)
        try:
            await progress.reach("agent")
            if profile.project.source == "ignored" and not profile.can_ignore_project:
                raise AgentError(
                    f"{profile.title} would load this project's settings, which can run code. "
                    f"If you trust them, {profile.project.remedy}, then resume."
                )
            reloads = await self._host.store.read(lambda tx: _reloads(tx, session_id))
            process = await self.launcher.take(profile, Path(session.cwd))
            conversation = Conversation(process, Link(tools))
            seq = thread.seq if thread else None
            opened = _Open(conversation, session.cwd, seq, reloads)
            self._open[session_id] = opened
            setup = await self._setup(opened, seconds)
            began = asyncio.get_running_loop().time()
            await conversation.open(setup, thread.backend_id if thread else None)
            if profile.is_codex and self._endpoint:
                file, token = self.launcher.addresses / conversation.id, conversation.link.token
                await asyncio.to_thread(codex.post_address, file, self._endpoint.url, token)
            if thread and conversation.was_resumed:
                conversation.cost = thread.cost
            await self._await_link(opened, progress, began, seconds)
            opened.own_pids = await asyncio.to_thread(process.pids)
        except BaseException as error:
            is_cancel = isinstance(error, asyncio.CancelledError)
            why = "It was stopped while it was starting." if is_cancel else str(error)
            await asyncio.gather(self._close(session_id), progress.fail(why))
            raise
        return opened

    async def _setup(self, opened: _Open, link_seconds: float) -> JsonObject:
        conversation = opened.conversation
        profile, token = conversation.profile, conversation.link.token
        servers = []
        if conversation.process.can("mcpCapabilities", "http"):
            await load("covey.features.external_agents.endpoint")
            from covey.features.external_agents.endpoint import Endpoint

            self._endpoint = self._endpoint or Endpoint()
            self._endpoint.admit(conversation.link)
            headers = [{"name": "Authorization", "value": f"Bearer {profile.link_token(token)}"}]
            url = self._endpoint.url
            servers.append({"type": "http", "name": LINK, "url": url, "headers": headers})
        unmasked = conversation.process.enclosure.unmasked
        meta = profile.session_meta(token, link_seconds, unmasked)
        return {"cwd": opened.cwd, "mcpServers": servers, "_meta": meta}

    async def _await_link(
        self, opened: _Open, progress: Progress, began: float, seconds: float
    ) -> None:
        conversation = opened.conversation
        link, title = conversation.link, conversation.profile.title
        if not conversation.process.can("mcpCapabilities", "http"):
            why = f"{title} cannot use MCP servers over HTTP."
            await progress.start_without_link(why, retryable=False)
            return

        async def when_listed() -> None:
            await link.was_listed.wait()
            await progress.start()

        await progress.reach("mounts")
        with suppress(TimeoutError):
            async with asyncio.timeout_at(began + seconds):
                await link.has_answer.wait()
        if link.was_listed.is_set():
            await progress.start()
            return
        why = link.refusal or f"{title} did not ask for Covey's tools within {seconds:g} s."
        await progress.start_without_link(why, retryable=True)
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
        if opened.idle_timer:
            opened.idle_timer.cancel()
        if opened.late_link:
            opened.late_link.cancel()
        if self._endpoint:
            self._endpoint.revoke(opened.conversation.link)
        await asyncio.shield(self._background.start(self._end(opened.conversation)))

    async def _end(self, conversation: Conversation) -> None:
        process = conversation.process
        is_among_others = conversation.id and self.launcher.is_shared(process)
        if is_among_others and not await conversation.close():
            await process.close()  # it may still be at work; the other sessions will resume
        await self.launcher.give_back(process)


def _reloads(tx: Transaction, session_id: str) -> int:
    return tx.records.get(session_id, RECORD, "reloads", int) or 0


def _note_reload(tx: Transaction, session: SessionState) -> tuple[SessionState, Thread | None]:
    tx.records.put(session.session_id, RECORD, "reloads", _reloads(tx, session.session_id) + 1)
    return session, current_thread(tx, session)


def _link_seconds() -> float:
    try:
        return seconds_from("COVEY_MCP_STARTUP_TIMEOUT", STARTUP_SECONDS)
    except EntryError as error:
        raise invalid(str(error)) from None
