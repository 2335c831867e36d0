"""The part of the local machine that answers for what a person has set up."""

import os
import re
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.interface.setup import FoundRoles, HookEvent, InstructionsListener, Setup
from covey.machine.interface.workspace import Instructions, Place, WorkspaceHandle
from covey.machine.local.calls import LocalCall, Observer
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.setup.claude_tools import uses_of
from covey.machine.local.setup.hook_files import find_hooks
from covey.machine.local.setup.hooks import AfterCalls, LocalCommandHooks
from covey.machine.local.setup.instructions import instructions_for
from covey.machine.local.setup.report import report
from covey.machine.local.setup.roles import find_roles
from covey.machine.local.workspaces import LocalWorkspace, Workspaces
from covey.machine.tools import Output
from covey.protocol.base import Mode, well_formed
from covey.protocol.content import ToolCall
from covey.protocol.methods.setup import SetupReport

WORDS_OF_A_COMMAND = 50
"""So many words of a command are tried as paths."""

_WORD = re.compile(r"""'([^'\n]+)'|"([^"\n]+)"|([^\s;&|<>()='"]+)""")


class LocalSetup(Setup):
    def __init__(self, settings: LocalSettings, workspaces: Workspaces) -> None:
        self._settings = settings
        self._workspaces = workspaces

    async def roles(self, cwd: Path) -> FoundRoles:
        found = await in_thread(find_roles, self._settings, cwd)
        roles = {each.role.name: each.role for each in found.items}
        return FoundRoles(roles, [well_formed(str(problem)) for problem in found.problems])

    async def report(self, place: Place, mode: Mode) -> SetupReport:
        return await in_thread(report, self._settings, await self._workspaces.access(place), mode)

    async def instructions_for(
        self, workspace: WorkspaceHandle, calls: list[ToolCall], mode: Mode
    ) -> list[Instructions]:
        local = LocalWorkspace.of(workspace)
        cwd, readable = local.access.cwd, partial(local.access.policy.may_read, mode=mode)

        def find() -> list[Instructions]:
            paths = [path for call in calls for path in _paths_of(call, cwd)]
            return instructions_for(self._settings, cwd, readable, paths) if paths else []

        return await local.masked(await in_thread(find))

    def follow_calls(self, workspace: WorkspaceHandle, listener: InstructionsListener) -> None:
        local = LocalWorkspace.of(workspace)
        local.observers.append(_Follower(partial(self.instructions_for, local), listener))

    async def hook_events(self, cwd: Path) -> list[HookEvent]:
        found = await in_thread(find_hooks, self._settings, cwd)
        events: list[HookEvent] = [hook.event for hook in found.items]
        # One that cannot be understood may have been a guard, so each call must ask.
        return [*events, "PreToolUse"] if found.problems else events

    async def attach_hooks(self, workspace: WorkspaceHandle) -> LocalCommandHooks:
        local = LocalWorkspace.of(workspace)
        found = await in_thread(find_hooks, self._settings, local.access.cwd)
        hooks = LocalCommandHooks(local.access, self._settings.guarded, found)
        local.observers.insert(0, AfterCalls(hooks))
        return hooks


class _Follower(Observer):
    def __init__(
        self,
        find: Callable[[list[ToolCall], Mode], Awaitable[list[Instructions]]],
        listener: InstructionsListener,
    ) -> None:
        self._find = find
        self._listener = listener

    async def after_call(self, call: LocalCall, output: Output) -> Output:
        if files := await self._find([call.request.call], call.mode):
            self._listener.found(files)
        return output


def _paths_of(call: ToolCall, cwd: Path) -> list[Path]:
    """The real paths of the files and folders that a call names, as far as they exist."""
    names = []
    for use in uses_of(call, cwd):
        names += [use.input.get("file_path"), use.input.get("path")]
        if call.name == "bash":
            words = _WORD.findall(str(use.input.get("command", "")))
            names += ["".join(word) for word in words[:WORDS_OF_A_COMMAND]]
    paths = (cwd / name for name in dict.fromkeys(each for each in names if isinstance(each, str)))
    return [Path(os.path.realpath(path)) for path in paths if os.path.exists(path)]
