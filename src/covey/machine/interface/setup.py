"""What a person has set up for agents, in their home and in a project."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from covey.machine.interface.workspace import Instructions, Place, WorkspaceHandle
from covey.machine.rpc import Interface
from covey.protocol.base import Mode
from covey.protocol.content import ToolCall
from covey.protocol.methods.setup import SetupReport
from covey.protocol.roles import Role

HookEvent = Literal[
    "PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "Stop", "SubagentStop"
]


class FoundRoles(Struct, frozen=True):
    roles: dict[str, Role]
    problems: list[str]
    """Why a file gives no role, a sentence each."""


class HookOutcome(Struct):
    """What the hooks of one event have said, masked."""

    blocks: list[str] = []
    """The reason of each that objects."""
    asks: list[str] = []
    """Why a person must approve the call."""
    context: list[str] = []
    """For the model."""
    warnings: list[str] = []
    """For the person."""
    halt: str | None = None
    """Why the turn must end."""
    arguments: str | None = None
    """Those that the call is to run with instead, as JSON."""

    @property
    def objections(self) -> list[str]:
        """Each reason not to go on with a call or a prompt."""
        return [*self.blocks, self.halt] if self.halt else self.blocks


class CommandHooks(Interface):
    """Claude Code's command hooks, as they stood when this was made."""

    async def before_call(self, call: ToolCall, mode: Mode) -> HookOutcome:
        raise NotImplementedError

    async def before_stop(
        self, event: HookEvent, said: str, again: bool, mode: Mode
    ) -> HookOutcome:
        """`again` is whether a hook has already kept this turn going."""
        raise NotImplementedError


class InstructionWatcher(Interface):
    def found(self, files: list[Instructions]) -> None:
        """They apply where a call has worked. This comes before the call's result."""


class Setup(Interface):
    async def roles(self, cwd: Path) -> FoundRoles:
        raise NotImplementedError

    async def report(self, place: Place, mode: Mode) -> SetupReport:
        raise NotImplementedError

    async def instructions_for(
        self, workspace: WorkspaceHandle, calls: list[ToolCall], mode: Mode
    ) -> list[Instructions]:
        """Those that apply where these calls have worked, and that the survey does not have."""
        raise NotImplementedError

    async def hook_events(self, cwd: Path) -> list[HookEvent]:
        """Those that have a hook in force."""
        raise NotImplementedError

    async def attach(
        self, workspace: WorkspaceHandle, watcher: InstructionWatcher
    ) -> tuple[CommandHooks, list[HookEvent], FoundRoles]:
        """All that a turn needs, in one request: the hooks, their events and the roles.

        From now on, each of the workspace's calls runs the hooks that follow a tool, and tells
        the watcher what `instructions_for` would.
        """
        raise NotImplementedError

    async def before_prompt(self, workspace: WorkspaceHandle, text: str, mode: Mode) -> HookOutcome:
        raise NotImplementedError
