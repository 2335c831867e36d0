"""One running agent, and the connection to it. The only module that imports the ACP SDK."""

import asyncio
import subprocess
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Protocol

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection

from covey.features.external_agents.enclosure import Enclosure
from covey.features.external_agents.profiles import Profile
from covey.features.external_agents.wire import (
    WITHDRAWN,
    AgentError,
    AgentGoneError,
    dig,
    is_link_failure,
    storable,
)
from covey.machine.local.children.child import STOP_GRACE, Child
from covey.machine.local.children.guardian import Guardian
from covey.protocol.base import JsonObject
from covey.version import VERSION

STDERR_BYTES_KEPT = 2_000
LAST_WORDS_SECONDS = 0.2
"""How long its pipes are still read after its exit: a child of its own may hold them open."""
AUTHENTICATION_REQUIRED = -32000
COMMANDS = "available_commands_update"


class Peer(Protocol):
    """Takes what the agent sends for one session."""

    def update(self, update: JsonObject) -> None: ...

    async def request_permission(self, params: JsonObject) -> JsonObject: ...


class Session(Peer, Protocol):
    def disconnected(self) -> None: ...


class AgentProcess:
    def __init__(self, profile: Profile, enclosure: Enclosure) -> None:
        self.profile = profile
        self.enclosure = enclosure
        self.greeting: JsonObject = {}
        """Its answer to `initialize`."""
        self.login: str | None = None
        self.login_told = asyncio.Event()
        self.is_alive = True
        self._peers: dict[str, Session] = {}
        self._early: dict[str, list[JsonObject]] = {}
        """What matters of the updates that came before their session's id was known."""
        self._stderr = b""
        self._ending = asyncio.Event()
        self._life: asyncio.Task[None] | None = None

    @property
    def version(self) -> str | None:
        version = dig(self.greeting, "agentInfo", "version")
        return None if version is None else str(version)

    def pids(self) -> frozenset[int]:
        """Of the agent and all that it has started. It blocks."""
        return self._child.pids() if self._child else frozenset()

    def can(self, *capability: str) -> bool:
        return dig(self.greeting, "agentCapabilities", *capability) not in (None, False)

    async def start(self, guardian: Guardian, cwd: Path, environment: Mapping[str, str]) -> None:
        """Whether or not this succeeds, `close` must follow."""
        pipe = subprocess.PIPE
        try:
            child = guardian.spawn(
                [*self.enclosure.launcher, *self.profile.command],
                cwd=cwd,
                environment=environment,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
            )
        except (OSError, ValueError) as error:
            raise AgentError(f"{self.profile.title} cannot be started: {error}") from None
        self._child = child
        connected = asyncio.Event()
        self._life = asyncio.create_task(self._live(child, connected))
        await connected.wait()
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
                return storable(await self._connection.send_request(method, params))
        except TimeoutError:
            cause = f"{title} did not answer `{method}` within {seconds:g} s."
            raise AgentError(self._with_stderr(cause)) from None
        except RequestError as error:
            raise AgentError(storable(self._explain(error)), error.data) from None
        except ConnectionError:
            await self.close(patience=LAST_WORDS_SECONDS)
            cause = f"{title} ended unexpectedly, with status {self._child.process.returncode}."
            raise AgentGoneError(self._with_stderr(cause)) from None

    async def notify(self, method: str, params: JsonObject) -> None:
        with suppress(ConnectionError):
            await self._connection.send_notification(method, params)

    async def close(self, patience: float = 0) -> None:
        self.is_alive = False
        if self._life:
            await self._child.wait_for_exit(patience)
            self._ending.set()
            await asyncio.shield(self._life)

    async def _live(self, child: Child, connected: asyncio.Event) -> None:
        loop = asyncio.get_running_loop()
        stdout, stderr = asyncio.StreamReader(), asyncio.StreamReader()
        with ExitStack() as pipes:
            for reader, pipe in ((stdout, child.process.stdout), (stderr, child.process.stderr)):
                reading, _ = await loop.connect_read_pipe(_feeding(reader), pipe)
                pipes.callback(reading.close)
            writing, protocol = await loop.connect_write_pipe(
                _feeding(asyncio.StreamReader()), child.process.stdin
            )
            pipes.callback(_abort, writing)
            stdin = asyncio.StreamWriter(writing, protocol, None, loop)
            self._connection = Connection(self._receive, stdin, stdout)
            connected.set()

            draining = asyncio.create_task(self._drain(stderr))
            endings = [asyncio.create_task(end.wait()) for end in (child.exited, self._ending)]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            self.is_alive = False
            for peer in self._peers.values():
                peer.disconnected()
            await child.stop(STOP_GRACE)
            await asyncio.wait([draining], timeout=LAST_WORDS_SECONDS)
            for task in (draining, *endings):
                task.cancel()
            with suppress(ConnectionError):
                await self._connection.close()
        await asyncio.sleep(0)  # a transport closes its pipe in the loop's next round

    async def _drain(self, stderr: asyncio.StreamReader) -> None:
        while chunk := await stderr.read(65_536):
            self._stderr = (self._stderr + chunk)[-STDERR_BYTES_KEPT:]

    async def _receive(self, method: str, params: Any, is_notification: bool) -> JsonObject | None:
        params = storable(params)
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

    def _with_stderr(self, cause: str) -> str:
        said = self._stderr.decode(errors="replace").strip()
        return f"{cause} It said:\n{said}" if said else cause


def _abort(pipe: asyncio.WriteTransport) -> None:
    if not pipe.is_closing():
        pipe.abort()


def _feeding(reader: asyncio.StreamReader) -> Callable[[], asyncio.StreamReaderProtocol]:
    return lambda: asyncio.StreamReaderProtocol(reader)
