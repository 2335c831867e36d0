"""The part of the local machine that answers for what a person has set up."""

import os
import re
from functools import partial
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.interface.setup import (
    CommandHooks,
    FoundRoles,
    HookEvent,
    HookOutcome,
    InstructionWatcher,
    Setup,
)
from covey.machine.interface.workspace import Instructions, Place, WorkspaceHandle
from covey.machine.local.access import Access
from covey.machine.local.calls import LocalCall, Observer
from covey.machine.local.paths import real
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.setup.claude_tools import uses_of
from covey.machine.local.setup.guidance import Found
from covey.machine.local.setup.hook_files import Hook, find_hooks
from covey.machine.local.setup.hooks import AroundCalls, LocalCommandHooks
from covey.machine.local.setup.instructions import PathInstructions
from covey.machine.local.setup.report import report
from covey.machine.local.setup.roles import find_roles
from covey.machine.local.workspaces import LocalWorkspace, Workspaces
from covey.machine.tools import Output
from covey.protocol.base import Mode, well_formed
from covey.protocol.content import ToolCall
from covey.protocol.methods.setup import SetupReport

WORDS_OF_A_COMMAND = 50
"""How many words of a command are tried as paths."""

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
        access = LocalWorkspace.of(workspace).access
        finder = PathInstructions(self._settings, access.cwd)
        return await _instructions(finder, access, calls, mode)

    async def hook_events(self, cwd: Path) -> list[HookEvent]:
        return _events_of(await in_thread(find_hooks, self._settings, cwd))

    async def attach(
        self, workspace: WorkspaceHandle, watcher: InstructionWatcher
    ) -> tuple[CommandHooks, list[HookEvent], FoundRoles]:
        local = LocalWorkspace.of(workspace)
        found = await in_thread(find_hooks, self._settings, local.access.cwd)
        hooks = LocalCommandHooks(local.access, local.observers, self._settings.guarded, found)
        if found.items:
            local.observers.insert(0, AroundCalls(hooks))
        finder = PathInstructions(self._settings, local.access.cwd)
        local.observers.append(_Subfolders(finder, watcher))
        return hooks, _events_of(found), await self.roles(local.access.cwd)

    async def before_prompt(self, workspace: WorkspaceHandle, text: str, mode: Mode) -> HookOutcome:
        access = LocalWorkspace.of(workspace).access
        found = await in_thread(find_hooks, self._settings, access.cwd)
        hooks = LocalCommandHooks(access, (), self._settings.guarded, found)
        return await hooks.before_prompt(text, mode)


class _Subfolders(Observer):
    def __init__(self, finder: PathInstructions, watcher: InstructionWatcher) -> None:
        self._finder = finder
        self._watcher = watcher

    async def after_call(self, call: LocalCall, output: Output) -> Output:
        calls = [call.request.call]
        if files := await _instructions(self._finder, call.access, calls, call.mode):
            self._watcher.found(files)
        return output


async def _instructions(
    finder: PathInstructions, access: Access, calls: list[ToolCall], mode: Mode
) -> list[Instructions]:
    cwd, readable = access.cwd, partial(access.policy.may_read, mode=mode)

    def find() -> list[Instructions]:
        paths = [path for call in calls for path in _paths_of(call, cwd)]
        return finder.find(paths, readable) if paths else []

    return await access.masked(await in_thread(find))


def _events_of(found: Found[Hook]) -> list[HookEvent]:
    return [hook.event for hook in found.items]


def _paths_of(call: ToolCall, cwd: Path) -> list[Path]:
    """The real paths of the files and folders that a call names, as far as they exist."""
    names = []
    for use in uses_of(call, cwd):
        names += [use.input.get("file_path"), use.input.get("path")]
        if call.name == "bash":
            words = _WORD.findall(str(use.input.get("command", "")))
            names += ["".join(word) for word in words[:WORDS_OF_A_COMMAND]]
    paths = (cwd / name for name in dict.fromkeys(each for each in names if isinstance(each, str)))
    return [real(path) for path in paths if os.path.exists(path)]
