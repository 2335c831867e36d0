"""One running agent, and the connection to it. The only module that imports the ACP SDK."""

import asyncio
from contextlib import suppress
from typing import Any, Protocol, cast

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection

from covey.common.background import shielded
from covey.features.external_agents.wire import WITHDRAWN, AgentGoneError, dig, is_link_failure
from covey.machine.interface.agents import AgentError, Launch, RunningAgent
from covey.machine.interface.processes import Process
from covey.machine.rpc import DisconnectedError
from covey.protocol.base import JsonObject, well_formed
from covey.version import VERSION

STOP_SECONDS = 1.0
EXIT_SECONDS = 0.5
"""How long an agent whose output has ended may take to exit by itself, with its own status."""
AUTHENTICATION_REQUIRED = -32000
COMMANDS = "available_commands_update"


class Peer(Protocol):
    """Takes what the agent sends for one session."""

    def update(self, update: JsonObject) -> None: ...

    async def request_permission(self, params: JsonObject) -> JsonObject: ...


class Session(Peer, Protocol):
    def disconnected(self) -> None: ...


class AgentProcess:
    def __init__(self, launch: Launch) -> None:
        self.conditions = launch.conditions
        self.profile = launch.conditions.profile
        self.running: RunningAgent
        self.greeting: JsonObject = {}
        """Its answer to `initialize`."""
        self.login: str | None = None
        self.login_told = asyncio.Event()
        self.is_alive = True
        self._peers: dict[str, Session] = {}
        self._early: dict[str, list[JsonObject]] = {}
        """Updates that came before `attach` was called for their session, and are still needed."""
        self._starter = launch.starter
        self._closing: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._life: asyncio.Task[None] | None = None

    @property
    def version(self) -> str | None:
        version = dig(self.greeting, "agentInfo", "version")
        return None if version is None else str(version)

    def can(self, *capability: str) -> bool:
        return dig(self.greeting, "agentCapabilities", *capability) not in (None, False)

    async def start(self) -> None:
        """Whether or not this succeeds, `close` must follow."""
        connecting = asyncio.create_task(self._connect())
        self._life = asyncio.create_task(self._live(connecting))
        await shielded(connecting)
        hello = {
            "protocolVersion": PROTOCOL_VERSION,
            "clientCapabilities": {},
            "clientInfo": {"name": "covey", "version": VERSION},
        }
        self.greeting = await self.request("initialize", hello)
        if (spoken := dig(self.greeting, "protocolVersion")) != PROTOCOL_VERSION:
            raise AgentError(f"{self.profile.title} speaks ACP {spoken}, not {PROTOCOL_VERSION}.")

    def attach(self, session_id: str, peer: Session) -> None:
        self._peers[session_id] = peer
        for update in self._early.pop(session_id, []):
            peer.update(update)

    def detach(self, session_id: str) -> None:
        self._peers.pop(session_id, None)

    async def request(self, method: str, params: JsonObject) -> Any:
        """Only a prompt may take longer than the agent's `startup_timeout`."""
        title = self.profile.title
        seconds = None if method == "session/prompt" else self.profile.config.startup_timeout
        try:
            async with asyncio.timeout(seconds):
                return well_formed(await self._connection.send_request(method, params))
        except TimeoutError:
            cause = f"{title} did not answer `{method}` within {seconds:g} s."
            raise AgentError(await self._with_stderr(cause)) from None
        except RequestError as error:
            raise AgentError(well_formed(self._explain(error)), error.data) from None
        except ConnectionError:
            await self.close()
            cause = f"{title} ended unexpectedly, with status {await self.running.process.wait()}."
            raise AgentGoneError(await self._with_stderr(cause)) from None

    async def notify(self, method: str, params: JsonObject) -> None:
        with suppress(ConnectionError):
            await self._connection.send_notification(method, params)

    async def close(self) -> None:
        self.is_alive = False
        if not self._closing.done():
            self._closing.set_result(None)
        if self._life:
            await asyncio.shield(self._life)

    async def _connect(self) -> asyncio.StreamReader:
        self.running = await self._starter.start()
        output, writer = asyncio.StreamReader(), _Input(self.running.process)
        self._connection = Connection(self._receive, cast("asyncio.StreamWriter", writer), output)
        return output

    async def _live(self, connecting: "asyncio.Task[asyncio.StreamReader]") -> None:
        """It outlasts a cancelled `start`, so that whatever was started is stopped."""
        await asyncio.wait([connecting])
        if connecting.exception():
            return
        process = self.running.process
        reading = asyncio.create_task(_copy_output(process, connecting.result()))
        await asyncio.wait([reading, self._closing], return_when=asyncio.FIRST_COMPLETED)
        self.is_alive = False
        for peer in self._peers.values():
            peer.disconnected()
        with suppress(DisconnectedError):
            if reading.done():
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), EXIT_SECONDS)
            await process.stop(STOP_SECONDS)
        await reading
        with suppress(ConnectionError):
            await self._connection.close()

    async def _receive(self, method: str, params: Any, is_notification: bool) -> JsonObject | None:
        params = well_formed(params)
        session_id = str(dig(params, "sessionId"))
        peer = self._peers.get(session_id)
        if method == "session/request_permission":
            return await peer.request_permission(params) if peer else WITHDRAWN
        if not is_notification:
            raise RequestError.method_not_found(method)
        if method == "_auth/status_update":
            status = [dig(params, "authStatus", part) for part in ("label", "detail")]
            self.login = ": ".join(str(part) for part in status if part) or None
            self.login_told.set()
        elif method == "session/update" and isinstance(update := dig(params, "update"), dict):
            if peer:
                peer.update(update)
            elif update.get("sessionUpdate") == COMMANDS or is_link_failure(update):
                self._early.setdefault(session_id, []).append(update)
        return None

    def _explain(self, error: RequestError) -> str:
        details = dig(error.data, "details") or dig(error.data, "message")
        text = f"{self.profile.title}: {error}" + (f" ({details})" if details else "")
        if error.code == AUTHENTICATION_REQUIRED:
            return f"{text}. Sign in to {self.profile.title} in a terminal, then resume."
        return text

    async def _with_stderr(self, cause: str) -> str:
        said = (await self.running.process.last_errors()).strip()
        return f"{cause} It said:\n{said}" if said else cause


class _Input:
    """As much of a `StreamWriter` as the SDK uses."""

    def __init__(self, process: Process) -> None:
        self.write = process.write

    async def drain(self) -> None:
        """The machine buffers what the agent has not read yet."""


async def _copy_output(process: Process, output: asyncio.StreamReader) -> None:
    with suppress(DisconnectedError):
        while data := await process.read():
            output.feed_data(data)
    output.feed_eof()
