"""Telling an agent where it works: git's state, its sandbox, its folders and its credentials."""

import asyncio

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.host.feature import Feature
from covey.machine.interface.workspace import SandboxReach
from covey.machine.secrets.masking import HOW_TO_ASK
from covey.protocol.base import NATIVE_AGENT

ITEMS_TOLD = 10
ITEM_CHARACTERS = 80
CREDENTIALS_TOLD = 20
OTHER_AGENTS_ASK = "If one is needed, ask the user to add it to sandbox.pass_env in Covey's config."


class Surroundings(Feature):
    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _SurroundingsHooks(turn, workspace)


class _SurroundingsHooks(Hooks):
    """Another agent looks at git itself and has its own sandbox, so it is told of neither."""

    def __init__(self, turn: Turn, workspace: Workspace) -> None:
        self._turn = turn
        self._handle = workspace.handle
        self._is_native = turn.session.agent == NATIVE_AGENT

    async def facts(self) -> dict[str, str]:
        # Asked together, they take one round trip to another machine.
        sandbox, branch, credentials = await asyncio.gather(
            self._sandbox(), self._git_branch(), self._withheld_credentials()
        )
        folders = ", ".join(self._turn.session.add_dirs)
        return {
            "sandbox": sandbox,
            "git branch": branch,
            "credentials": credentials,
            "added folders": folders and f"You may also work in these folders: {folders}",
        }

    async def opening_facts(self) -> list[str]:
        """The agent's own edits change this, and a note of that in each turn would be noise."""
        if not self._is_native:
            return []
        files = await self._handle.uncommitted_files(self._turn.session.mode)
        if files is None:
            return []
        return [f"Uncommitted when this session began: {_some(files) or 'nothing, a clean tree'}."]

    async def _sandbox(self) -> str:
        if not self._is_native or self._turn.session.mode == "full":
            return ""
        return _describe_sandbox(await self._handle.sandbox_reach())

    async def _git_branch(self) -> str:
        if not (self._is_native and (position := await self._handle.git_position())):
            return ""
        place = f"on the branch {position.branch}" if position.branch else "at a detached HEAD"
        operation = position.operation and f", with a {position.operation} under way"
        return f"Git is {place}{operation}."

    async def _withheld_credentials(self) -> str:
        if self._turn.session.mode == "full":
            return ""
        if not (names := await self._handle.withheld_credentials()):
            return ""
        more = " and more" if len(names) > CREDENTIALS_TOLD else ""
        listed = ", ".join(names[:CREDENTIALS_TOLD]) + more
        remedy = HOW_TO_ASK if self._is_native else OTHER_AGENTS_ASK
        return f"Credentials withheld from commands: {listed}. {remedy}"


def _describe_sandbox(reach: SandboxReach | None) -> str:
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
