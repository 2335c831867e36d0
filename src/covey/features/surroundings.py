"""Telling Covey's own agent where it is: the git branch and state, and what the sandbox allows."""

import asyncio

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.host.feature import Feature
from covey.machine.interface.workspace import GitPosition, SandboxReach
from covey.protocol.base import NATIVE_AGENT

ITEMS_TOLD = 10
ITEM_CHARACTERS = 80


class Surroundings(Feature):
    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks | None:
        """Another agent looks at git itself, and has a sandbox of its own."""
        return _Telling(turn, workspace) if turn.session.agent == NATIVE_AGENT else None


class _Telling(Hooks):
    def __init__(self, turn: Turn, workspace: Workspace) -> None:
        self._turn = turn
        self._handle = workspace.handle

    async def facts(self) -> dict[str, str]:
        # Asked together, they take one round trip to another machine.
        sandbox, position = await asyncio.gather(self._sandbox(), self._handle.git_position())
        return {"sandbox": sandbox, "git branch": _branch(position) if position else ""}

    async def _sandbox(self) -> str:
        if self._turn.session.mode == "full":
            return ""
        return _sandbox(await self._handle.sandbox_reach())

    async def opening_facts(self) -> list[str]:
        """The agent's own edits change this, and a note of that in each turn would be noise."""
        files = await self._handle.uncommitted_files(self._turn.session.mode)
        if files is None:
            return []
        return [f"Uncommitted when this session began: {_some(files) or 'nothing, a clean tree'}."]


def _branch(position: GitPosition) -> str:
    place = f"on the branch {position.branch}" if position.branch else "at a detached HEAD"
    operation = position.operation and f", with a {position.operation} under way"
    return f"Git is {place}{operation}."


def _sandbox(reach: SandboxReach | None) -> str:
    if reach is None:
        return "There is no sandbox here, so any command that is not plainly read-only asks."
    granted = f"{_some(reach.writable)}, " if reach.writable else ""
    writable = f"the working folder, {granted}git's data, /tmp and caches (in plan mode, $TMPDIR)"
    if reach.network is None:
        hosts = f", {_some(reach.hosts)}" if reach.hosts else ""
        network = f"They reach package registries{hosts} and code hosts; other hosts ask the user."
    else:
        network = "The network is open." if reach.network else "They have no network."
    return f"Commands run in a sandbox that hides logins and can write only {writable}. {network}"


def _some(items: list[str]) -> str:
    told = ", ".join(" ".join(item.split())[:ITEM_CHARACTERS] for item in items[:ITEMS_TOLD])
    return told + (f" and {len(items) - ITEMS_TOLD} more" if items[ITEMS_TOLD:] else "")
