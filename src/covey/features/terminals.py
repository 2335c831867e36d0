"""The person's terminals. No method here is open to agents, and none writes keys or output down."""

from contextlib import suppress

from covey.host.feature import Feature
from covey.host.places import Places
from covey.host.table import Context, handles
from covey.host.undos import GRACE_SECONDS
from covey.machine.interface.terminals import Terminals
from covey.machine.machines import Machines
from covey.protocol.errors import CoveyError
from covey.protocol.methods.request import Done
from covey.protocol.methods.terminals import (
    TerminalClose,
    TerminalInfo,
    TerminalInfos,
    TerminalList,
    TerminalOpen,
    TerminalOutput,
    TerminalRead,
    TerminalResize,
    TerminalWrite,
)
from covey.protocol.state import SessionState
from covey.store.store import Store

WAIT_SECONDS = 20
"""How long a read waits for output. It must be shorter than a reverse proxy's time-out."""


class OwnTerminals(Feature):
    def __init__(self, store: Store, machines: Machines, places: Places) -> None:
        self._store = store
        self._machines = machines
        self._places = places
        self._users: set[str] = set()
        """The sessions that have opened one, so that deleting another wakes no machine."""

    @handles(TerminalOpen)
    async def open(self, ctx: Context[TerminalInfo], request: TerminalOpen) -> TerminalInfo:
        session = await self._store.session(request.session_id)
        place = await self._places.of(session)
        self._users.add(session.session_id)
        return await self._machines.of(session).terminals.open(place, request.columns, request.rows)

    @handles(TerminalList)
    async def list_open(self, ctx: Context[TerminalInfos], request: TerminalList) -> TerminalInfos:
        terminals = await self._terminals(request.session_id)
        return TerminalInfos(await terminals.of(request.session_id))

    @handles(TerminalRead)
    async def read(self, ctx: Context[TerminalOutput], request: TerminalRead) -> TerminalOutput:
        terminals = await self._terminals(request.session_id)
        seconds = WAIT_SECONDS if request.wait else 0
        return await terminals.read(
            request.session_id, request.terminal_id, request.offset, seconds
        )

    @handles(TerminalWrite)
    async def write(self, ctx: Context[Done], request: TerminalWrite) -> Done:
        terminals = await self._terminals(request.session_id)
        await terminals.write(request.session_id, request.terminal_id, request.data, request.key)
        return Done()

    @handles(TerminalResize)
    async def resize(self, ctx: Context[Done], request: TerminalResize) -> Done:
        terminals = await self._terminals(request.session_id)
        await terminals.resize(
            request.session_id, request.terminal_id, request.columns, request.rows
        )
        return Done()

    @handles(TerminalClose)
    async def close_one(self, ctx: Context[Done], request: TerminalClose) -> Done:
        terminals = await self._terminals(request.session_id)
        await terminals.close(request.session_id, request.terminal_id, GRACE_SECONDS)
        ctx.undo = lambda: terminals.reopen(request.session_id, request.terminal_id)
        return Done()

    async def deleted(self, session: SessionState) -> None:
        if session.session_id not in self._users:
            return
        self._users.remove(session.session_id)
        terminals = self._machines.of(session).terminals
        with suppress(CoveyError):  # A machine that is out of reach ends them when its lease does.
            for each in await terminals.of(session.session_id):
                await terminals.close(session.session_id, each.terminal_id, 0)

    async def _terminals(self, session_id: str) -> Terminals:
        return self._machines.of(await self._store.session(session_id)).terminals
