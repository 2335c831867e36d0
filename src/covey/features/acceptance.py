"""Asking the person to accept what commands have changed in a project's guarded files.

The machine watches the commands, and holds their changes back. The asks that this keeps hold up no
work, and outlast their turn.
"""

import secrets
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.common.locations import with_machine
from covey.host.feature import Feature, SlashCommand, warn_once
from covey.host.table import Context, handles
from covey.machine.interface import Machine
from covey.machine.interface.acceptance import AcceptanceAsks, TurnWatch, Warnings
from covey.machine.machines import Machines
from covey.protocol.asks import Approval, Ask
from covey.protocol.base import now
from covey.protocol.errors import conflict
from covey.protocol.events import AskRequested, AskResolved, TurnEnd
from covey.protocol.methods.acceptance import AcceptanceAccept, AcceptanceList, WaitingChanges
from covey.protocol.methods.sessions import Command
from covey.protocol.state import SessionState
from covey.store.store import Store
from covey.store.transaction import Transaction

_ACCEPT = Command("accept", "Ask again about changed settings that wait for your acceptance")


class Acceptance(Feature):
    def __init__(self, store: Store, machines: Machines) -> None:
        self._store = store
        self._machines = machines

    async def start(self) -> None:
        await self._machines.prepare_each(self._listen)

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _Watching(turn, workspace)

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        return [SlashCommand(_ACCEPT, self._ask_again)]

    async def answered(self, ask: Ask, resolution: AskResolved) -> None:
        if ask.is_for_acceptance and isinstance(ask.request, Approval) and resolution.decision:
            accept = resolution.decision.decision != "deny"
            session = await self._store.session(ask.session_id)
            await self._machines.of(session).acceptance.decide(
                ask.request.target, _fingerprint_of(ask), accept, ask.session_id
            )

    @handles(AcceptanceList)
    async def list_changes(
        self, ctx: Context[WaitingChanges], request: AcceptanceList
    ) -> WaitingChanges:
        if request.cwd is None:
            return await self._waiting(None, None)
        folder = await self._machines.existing(request.cwd, "$.cwd")
        return await self._waiting(folder.machine, folder.path)

    @handles(AcceptanceAccept)
    async def accept(
        self, ctx: Context[WaitingChanges], request: AcceptanceAccept
    ) -> WaitingChanges:
        folder = await self._machines.existing(request.folder, "$.folder")
        acceptance = self._machines.named(folder.machine).acceptance
        if not await acceptance.decide(str(folder.path), request.fingerprint, True, None):
            cause = "The files have changed again since that diff was made. Look at the new one."
            raise conflict(cause, "folder", str(folder))
        return await self._waiting(folder.machine, folder.path)

    async def _listen(self, name: str | None, machine: Machine) -> None:
        await machine.acceptance.listen(_Asks(self._store, name))

    async def _waiting(self, machine: str | None, cwd: Path | None) -> WaitingChanges:
        changes = await self._machines.named(machine).acceptance.waiting(cwd)
        return WaitingChanges(
            [replace(change, folder=with_machine(machine, change.folder)) for change in changes]
        )

    async def _ask_again(self, session: SessionState, args: str) -> str:
        acceptance = self._machines.of(session).acceptance
        names = await acceptance.ask_again(session.session_id, Path(session.cwd))
        if not names:
            return "No change waits for your acceptance here."
        return f"The changes to {'; '.join(names)} are in Needs you. `covey accept` shows them too."


class _Watching(Hooks, Warnings):
    def __init__(self, turn: Turn, workspace: Workspace) -> None:
        self._turn = turn
        self._workspace = workspace
        self._watch: TurnWatch | None = None

    async def before_turn(self) -> None:
        self._watch = await self._workspace.machine.acceptance.watch_turn(
            self._workspace.handle, self
        )

    async def before_other_agent(self) -> None:
        if self._watch:
            await self._watch.cover_all()

    async def after_turn(self, end: TurnEnd) -> None:
        if self._watch:
            await self._watch.close()

    def warn(self, texts: list[str]) -> None:
        warn_once(self._turn, texts)


class _Asks(AcceptanceAsks):
    def __init__(self, store: Store, machine: str | None) -> None:
        self._store = store
        self._machine = machine

    async def pending(self) -> dict[str, str]:
        return await self._store.read(
            lambda tx: {folder: _fingerprint_of(ask) for folder, ask in _pending(tx, self._machine)}
        )

    async def put(self, session_id: str | None, approval: Approval, fingerprint: str) -> None:
        def put(tx: Transaction) -> None:
            old = dict(_pending(tx, self._machine)).get(approval.target)
            if old and _fingerprint_of(old) == fingerprint:
                return
            _withdraw(tx, self._machine, approval.target)
            asker_id = old.session_id if old else session_id
            if asker_id and (asker := tx.find_on(self._machine, asker_id)):
                ask_id = f"accept-{fingerprint}-{secrets.token_hex(4)}"
                tx.append(asker, AskRequested(Ask(ask_id, asker_id, "", approval, now())))

        await self._store.write(put)

    async def withdraw(self, folder: str) -> None:
        await self._store.write(lambda tx: _withdraw(tx, self._machine, folder))


def _pending(tx: Transaction, machine: str | None) -> Iterator[tuple[str, Ask]]:
    """Each folder of a machine that has an ask for acceptance, with that ask."""
    for session in tx.sessions.asking():
        for ask in session.asks if session.machine == machine else []:
            if ask.is_for_acceptance and isinstance(ask.request, Approval):
                yield ask.request.target, ask


def _withdraw(tx: Transaction, machine: str | None, folder: str) -> None:
    for target, ask in list(_pending(tx, machine)):
        if target == folder:
            tx.append(tx.session(ask.session_id), AskResolved(ask.ask_id))


def _fingerprint_of(ask: Ask) -> str:
    return ask.ask_id.split("-")[1]
