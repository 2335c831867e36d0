"""The way in for programs."""

import asyncio
import os
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

from covey.client.connection import Connection, Starter, Transport, Value, encode
from covey.client.scope import Scope
from covey.client.session import Session
from covey.common.locations import split_machine
from covey.protocol import script_environment
from covey.protocol.asks import Answers, Decision
from covey.protocol.base import Effort, Mode
from covey.protocol.errors import CoveyError
from covey.protocol.frames import Frame
from covey.protocol.methods import Request
from covey.protocol.methods.sessions import SessionCreate


class Client:
    """Use `async with Client.connect()` or `Client.embedded()`. A refusal raises `CoveyError`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @staticmethod
    @asynccontextmanager
    async def connect(url: str | None = None, token: str | None = None) -> AsyncIterator["Client"]:
        """A client of a running `covey web`. The defaults are `COVEY_URL` and `COVEY_TOKEN`."""
        from covey.client.http import HttpTransport

        starter = None if url else _starter()
        async with (
            HttpTransport.open(url, token) as transport,
            client_over(transport, starter) as client,
        ):
            yield client

    @staticmethod
    @asynccontextmanager
    async def embedded(
        home: str | os.PathLike[str] | None = None, *, can_ask: bool = True
    ) -> AsyncIterator["Client"]:
        """A client with a host of its own, in this process. Its turns end with the block.

        An ask waits until it is answered, with `respond` or in a web host on the same home.
        With `can_ask=False` it is denied at once instead.
        """
        from covey.app import open_host
        from covey.client.in_process import InProcessTransport
        from covey.host.host import HostOptions
        from covey.settings.home import Home

        place = Home.locate() if home is None else Home(await asyncio.to_thread(Path(home).resolve))
        async with (
            open_host(place, HostOptions(can_ask=can_ask)) as host,
            client_over(InProcessTransport(host)) as client,
        ):
            yield client

    @property
    def current(self) -> Session | None:
        """In a script: the session that started it."""
        starter = self._connection.starter
        return self.session(starter.session_id) if starter else None

    async def create(
        self,
        cwd: str | os.PathLike[str] = ".",
        *,
        title: str | None = None,
        agent: str | None = None,
        model: str | None = None,
        effort: Effort | None = None,
        mode: Mode | None = None,
        role: str | None = None,
        parent_id: str | None = None,
        prompt: str | None = None,
        worktree: bool = False,
        add_dirs: Sequence[str | os.PathLike[str]] | None = None,
        key: str | None = None,
        machine: str | None = None,
    ) -> Session:
        """Store a new session. The same `key` gives the same one.

        With a `machine`, the folders are that machine's.
        """
        spell = os.fspath if machine or split_machine(os.fspath(cwd))[0] else _absolute
        request = SessionCreate(
            cwd=spell(cwd),
            machine=machine,
            title=title,
            agent=agent,
            model=model,
            effort=effort,
            mode=mode,
            role=role,
            parent_id=parent_id,
            prompt=prompt,
            worktree=worktree,
            add_dirs=None if add_dirs is None else [spell(folder) for folder in add_dirs],
            key=key,
        )
        return self.session((await self.call(request)).session_id)

    def session(self, session_id: str) -> Session:
        """A handle on an existing session. Its first use checks that there is one."""
        return Session(self._connection, session_id)

    async def call(self, request: Request[Value]) -> Value:
        """Call any method of the API, given its class from `covey.protocol.methods`."""
        return await self._connection.call(request)

    async def respond(self, ask_id: str, answer: Decision | Answers) -> bool:
        """Answer an ask. Returns False if it was no longer pending."""
        acceptance = await self._connection.transport.respond(ask_id, encode(answer))
        if acceptance.reason in ("invalid", "storage"):
            raise CoveyError(acceptance.reason, acceptance.message or acceptance.reason)
        return acceptance.accepted

    def events(
        self, sessions: Collection[str] = (), since: str | None = None
    ) -> AbstractAsyncContextManager[AsyncIterator[Frame]]:
        """The host's frames, with the events and deltas of `sessions`: from now, or a cursor."""
        return self._connection.transport.subscribe(sessions, since)


@asynccontextmanager
async def client_over(
    transport: Transport, starter: Starter | None = None
) -> AsyncIterator[Client]:
    async with Scope() as scope:
        yield Client(Connection(transport, scope, starter))


def _starter() -> Starter | None:
    session_id = os.environ.get(script_environment.SESSION)
    return Starter(session_id, script_environment.ATTACHED in os.environ) if session_id else None


def _absolute(folder: str | os.PathLike[str]) -> str:
    """Relative to the program's folder, not the host's. The host expands `~`."""
    path = os.fspath(folder)
    return path if path.startswith("~") else os.path.abspath(path)
