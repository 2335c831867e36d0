"""Giving a new session its role. A role never lifts a child above its parent."""

import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from covey.host.actor import Actor
from covey.machine.interface import Machine
from covey.machine.interface.setup import FoundRoles
from covey.models.providers import Providers
from covey.protocol.base import NATIVE_AGENT, OUTSIDE_AGENT, Mode, is_freer
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods.sessions import SessionCreate
from covey.protocol.roles import Role
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

_BARRED_IN_PLAN_MODE = {"write", "edit", "apply_patch", "present_plan"}


async def apply_role(
    machine: Machine,
    cwd: Path,
    request: SessionCreate,
    parent: SessionState | None,
    actor: Actor | None,
) -> tuple[SessionCreate, Role | None]:
    """What a request gives wins over its role, except that no agent can make the mode freer."""
    if not request.role:
        return request, None
    role = _named(await machine.setup.roles(cwd), request.role)
    mode = _stricter(role.mode, parent.mode) if role.mode and parent else role.mode
    if request.mode:
        mode = _stricter(request.mode, role.mode) if actor and role.mode else request.mode
    # Covey's own agent takes PROVIDER/MODEL, and Claude Code such names as `sonnet`.
    fits = agent_of(request, parent) == (NATIVE_AGENT if "/" in (role.model or "") else "claude")
    model = request.model or (role.model if fits else None)
    return replace(request, mode=mode, model=model, effort=request.effort or role.effort), role


async def model_meant(providers: Providers, name: str, usual: str | None) -> str | None:
    """What a name such as `sonnet` stands for at the provider of the `usual` model, if anything."""
    provider = (usual or "").partition("/")[0]
    with suppress(CoveyError):
        offered = [model.id for model in (await providers.list_models(provider)).models]
        if f"{provider}/{name}" in offered:
            return f"{provider}/{name}"
        family = re.compile(rf"claude-([\d.-]+-)?{re.escape(name)}[\d.-]*$")
        return max(filter(family.search, offered), key=_version, default=None)
    return None


def _version(model: str) -> list[int]:
    """The numbers in a model's name, without its date."""
    return [int(number) for number in re.findall(r"\b\d{1,2}\b", model)]


def agent_of(request: SessionCreate, parent: SessionState | None) -> str:
    inherited = parent.agent if parent and parent.agent != OUTSIDE_AGENT else NATIVE_AGENT
    return request.agent or inherited


def check_enforceable(tx: Transaction, session: SessionState) -> None:
    if cause := why_unenforceable(roles_over(tx, session), session):
        raise invalid(cause, field="$.agent")


def roles_over(tx: Transaction, session: SessionState) -> list[Role]:
    """The roles of the session and its ancestors.

    Otherwise a child would be a way to get a tool.
    """
    return [each.role for each in tx.lineage(session) if each.role]


def why_unenforceable(roles: list[Role], session: SessionState) -> str | None:
    """Why the roles' limits cannot hold, or None. Only `plan` takes tools from another agent."""
    if session.agent == NATIVE_AGENT:
        return None
    barred = _BARRED_IN_PLAN_MODE if session.mode == "plan" else set()
    for role in roles:
        if role.tools is not None or not barred.issuperset(role.denied_tools):
            return (
                f"The role {role.name} limits the tools, which Covey cannot do for {session.agent} "
                f"in the mode {session.mode}. Use the agent covey."
            )
    return None


def _named(found: FoundRoles, name: str) -> Role:
    by_name = {known.casefold(): role for known, role in found.roles.items()}
    if role := found.roles.get(name) or by_name.get(name.casefold()):
        return role
    known = f"There is no role {name!r}. The roles are: {', '.join(found.roles)}."
    raise invalid(" ".join([known, *found.problems]), field="$.role")


def _stricter(one: Mode, other: Mode) -> Mode:
    return other if is_freer(one, other) else one
