"""The network of a folder as a person meets it: asks about hosts, and the list of its servers.

An ask about a host holds up one connection for a moment, and no turn. It outlasts both, since a
job may connect at any time, and its answer also serves the next attempt.
"""

import hashlib
import secrets
from pathlib import Path

from covey.host.feature import Feature, SlashCommand
from covey.host.table import Context, handles
from covey.machine.interface import Machine
from covey.machine.interface.networks import HostAsks
from covey.machine.machines import Machines
from covey.machine.tools import DeniedError
from covey.protocol.asks import Approval, Ask, Decision
from covey.protocol.base import now
from covey.protocol.errors import not_found
from covey.protocol.events import AskRequested, AskResolved, StepWarning, TurnEnd
from covey.protocol.methods.network import FolderServers, NetworkServers
from covey.protocol.methods.previews import PreviewList, PreviewPorts
from covey.protocol.methods.sessions import Command
from covey.protocol.state import SessionState
from covey.store.store import Store
from covey.store.transaction import Transaction

PENDING_ASKS = 8
"""The most for one session, so that a crawler cannot bury the person in asks."""

_SERVERS = Command("servers", "List this folder's servers, and where your browser reaches them")
_PREFIX = "connect-"


class FolderNetworks(Feature):
    def __init__(self, store: Store, machines: Machines, *, can_ask: bool) -> None:
        self._store = store
        self._machines = machines
        self._can_ask = can_ask

    async def start(self) -> None:
        await self._machines.prepare_each(self._listen)

    async def _listen(self, name: str | None, machine: Machine) -> None:
        await machine.networks.listen(_Asks(self._store, name, self._can_ask))

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        return [SlashCommand(_SERVERS, self._describe_servers)]

    @handles(NetworkServers)
    async def servers(self, ctx: Context[FolderServers], request: NetworkServers) -> FolderServers:
        session = await self._store.session(request.session_id)
        return FolderServers(await self._machines.of(session).networks.servers(Path(session.cwd)))

    @handles(PreviewList)
    async def ports(self, ctx: Context[PreviewPorts], request: PreviewList) -> PreviewPorts:
        session = await self._store.session(request.session_id)
        return PreviewPorts(await self._machines.of(session).networks.ports(Path(session.cwd)))

    async def _describe_servers(self, session: SessionState, args: str) -> str:
        servers = await self._machines.of(session).networks.servers(Path(session.cwd))
        lines = [f"Port {each.port} is at http://localhost:{each.public_port}" for each in servers]
        return "\n".join(lines) or "No server runs in this folder's network."


class _Asks(HostAsks):
    def __init__(self, store: Store, machine: str | None, can_ask: bool) -> None:
        self._store = store
        self._machine = machine
        self._can_ask = can_ask

    async def ask(self, session_id: str, approval: Approval) -> Decision | None:
        if not self._can_ask:
            cause = f"There is nobody to ask. {approval.why} {_how_to_allow(approval)}"
            warning = StepWarning(f"A command was refused {approval.target}. {cause}".strip())
            await self._store.write(lambda tx: _warn(tx, self._own(tx, session_id), warning))
            raise DeniedError(cause.strip())
        return await self._store.write(lambda tx: _ask(tx, self._own(tx, session_id), approval))

    async def answer(self, session_id: str, approval: Approval) -> Decision | None:
        await self._store.until(lambda tx: not _is_pending(self._own(tx, session_id), approval))
        return await self._store.read(
            lambda tx: _decision(tx, self._own(tx, session_id), approval, 0)
        )

    def _own(self, tx: Transaction, session_id: str) -> SessionState:
        if session := tx.find_on(self._machine, session_id):
            return session
        raise not_found("session", session_id)


def _how_to_allow(approval: Approval) -> str:
    if not approval.rules:
        return ""
    if approval.action != "connect":
        return f"To allow it, add {', '.join(approval.rules)} to the allow list in rules.toml."
    host = approval.target.rpartition(":")[0]
    return f'To allow it, add "{host}" to sandbox.hosts in config.toml.'


def _ask(tx: Transaction, session: SessionState, approval: Approval) -> Decision | None:
    """Returns the answer that still holds, or None once an ask is pending.

    An answer holds until a turn ends: the one in which it was given, or else the next. But the
    approval of a goal's check or of a hook lasts, or nobody could leave such a session alone.
    """
    if _is_pending(session, approval):
        return None
    if decision := _decision(tx, session, approval, _last_turn_end(tx, session)):
        return decision
    earlier = _decision(tx, session, approval, 0) if approval.action == "command" else None
    if earlier and earlier.decision != "deny":
        return earlier
    if sum(ask.ask_id.startswith(_PREFIX) for ask in session.asks) >= PENDING_ASKS:
        raise DeniedError(f"The user has yet to answer about {PENDING_ASKS} other hosts.")
    ask_id = _id_prefix(approval) + secrets.token_hex(4)
    tx.append(session, AskRequested(Ask(ask_id, session.session_id, "", approval, now())))
    return None


def _warn(tx: Transaction, session: SessionState, warning: StepWarning) -> None:
    """A warning is given once in a turn, however often a program tries to connect."""
    since = _last_turn_end(tx, session)
    given = tx.log.of_types(session.session_id, [StepWarning], session.seq)
    if not any(event.seq > since and event.decode() == warning for event in given):
        tx.append(session, warning)


def _decision(
    tx: Transaction, session: SessionState, approval: Approval, after: int
) -> Decision | None:
    for event in reversed(tx.log.of_types(session.session_id, [AskResolved], session.seq)):
        if event.seq <= after:
            break
        if (resolved := event.expect(AskResolved)).ask_id.startswith(_id_prefix(approval)):
            return resolved.decision
    return None


def _last_turn_end(tx: Transaction, session: SessionState) -> int:
    event = tx.log.last(session.session_id, TurnEnd, 0, session.seq + 1)
    return event.seq if event else 0


def _is_pending(session: SessionState, approval: Approval) -> bool:
    return any(ask.request == approval for ask in session.asks)


def _id_prefix(approval: Approval) -> str:
    """An answer names only its ask's id, so the id says what was asked."""
    digest = hashlib.sha256(f"{approval.target} {approval.why}".encode()).hexdigest()
    return f"{_PREFIX}{digest[:32]}-"
