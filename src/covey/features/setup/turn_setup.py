"""The hooks and roles of a turn of Covey's own agent, fetched from its machine in one request."""

from pathlib import Path

from covey.agents.hooks import Hooks
from covey.agents.workspace import Workspace
from covey.machine.interface.setup import CommandHooks, FoundRoles, HookEvent, InstructionWatcher
from covey.machine.interface.workspace import Instructions


class NewInstructions(InstructionWatcher):
    """Collects the subfolders' instructions that the machine finds during calls.

    A worker keeps a reference to this. So it must hold no object of the worker's, or neither of
    the two would ever be freed.
    """

    def __init__(self) -> None:
        self._files: dict[Path, Instructions] = {}

    def found(self, files: list[Instructions]) -> None:
        self._files |= {file.path: file for file in files}

    def take(self) -> list[Instructions]:
        files, self._files = self._files, {}
        return list(files.values())


class TurnSetup(Hooks):
    """Its `before_turn` fills it in, so it must run before the hooks that read it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.hooks = CommandHooks()
        self.events: list[HookEvent] = []
        self.roles = FoundRoles({}, [])
        self.instructions = NewInstructions()

    async def before_turn(self) -> None:
        setup, handle = self._workspace.machine.setup, self._workspace.handle
        self.hooks, self.events, self.roles = await setup.attach(handle, self.instructions)
