"""Opening a session's folder, and answering a turn's requests about it."""

import platform
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine.interface.workspace import (
    Caller,
    CallHandle,
    CallRequest,
    CheckResult,
    GitPosition,
    JobOutput,
    Place,
    SandboxReach,
    Survey,
    Terms,
    WorkspaceHandle,
)
from covey.machine.local import surroundings
from covey.machine.local.access import Access
from covey.machine.local.boundaries import Boundaries, Grants
from covey.machine.local.calls import LocalCall, Observer
from covey.machine.local.children.environment import session_environment
from covey.machine.local.files.files import Files
from covey.machine.local.language_servers.folder import LanguageServers
from covey.machine.local.language_servers.new_errors import NewErrors
from covey.machine.local.language_servers.tool import lsp_tool
from covey.machine.local.network.egress import NetworkTerms, why_unreachable
from covey.machine.local.network.tool_settings import read_tool_settings
from covey.machine.local.policy.denied_files import masks_for
from covey.machine.local.policy.hosts import KnownHosts
from covey.machine.local.policy.policy import Allow, Deny, Policy
from covey.machine.local.processes import Processes
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.secrets.known import KnownSecrets
from covey.machine.local.secrets.variables import Variables, credentials_in
from covey.machine.local.setup.instructions import find_instructions
from covey.machine.local.setup.skills import find_skills
from covey.machine.local.shell import LaunchError
from covey.machine.local.standing_commands import begin_recording, end_recording
from covey.machine.local.tools.builtin import BUILTIN_TOOLS
from covey.machine.local.worktrees.own_source import with_own_source
from covey.machine.needs import FetchUrl, Need, ReadPath
from covey.machine.secrets.masking import Masker
from covey.machine.secrets.own_keys import NamedKeys, configured_keys
from covey.machine.tools import DeniedError, Output, attempt
from covey.protocol.base import Mode, well_formed
from covey.protocol.content import ToolCall
from covey.protocol.errors import invalid
from covey.settings.home import Home

FOLDERS_MASKED = 256
"""How many folders keep their masker between turns, so a deleted file's secret stays masked."""


class Workspaces:
    def __init__(self, home: Home, settings: LocalSettings, processes: Processes) -> None:
        self.host_keys: Callable[[], NamedKeys] = tuple
        """Gives the host's keys. Only the host sets it, since a worker must not know them."""
        self._home = home
        self._settings = settings
        self._processes = processes
        self._masker_of = lru_cache(FOLDERS_MASKED)(lambda cwd: Masker())

    async def open(self, place: Place) -> "LocalWorkspace":
        access = await self.access(place)
        servers = LanguageServers(access, self._processes.language_servers, self._settings.trust)
        return LocalWorkspace(access, self._settings, [], servers)

    async def access(self, place: Place) -> Access:
        """Raises `CoveyError` if the folder is gone, or its settings are broken."""
        return await in_thread(self._load_access, place)

    def _load_access(self, place: Place) -> Access:
        session_id, cwd, settings = place.session_id, place.cwd, self._settings
        if not cwd.is_dir():
            remedy = "Put it back, or follow it with `/cwd FOLDER`. Then resume."
            raise invalid(f"The session's folder {cwd} is gone. {remedy}")
        config = settings.config(cwd)
        key_variables = place.key_variables | config.key_variables
        sandbox = config.sandbox
        grants = Grants(sandbox.writable, sandbox.readable, sandbox.pass_env, place.add_dirs)
        environment = with_own_source(session_environment(place.environment, key_variables), cwd)
        boundaries = Boundaries(cwd, self._home, session_id, grants, environment)
        masker = self._masker_of(cwd)

        def own_keys() -> NamedKeys:
            return [*configured_keys(self._home, config, key_variables), *self.host_keys()]

        secrets = KnownSecrets(boundaries, self._home, masker, own_keys)
        network: bool | NetworkTerms
        if sandbox.network is None:
            tools = read_tool_settings(environment)
            hosts = KnownHosts(sandbox.hosts, tools.mirrors)
            policy = Policy(settings, boundaries, self._processes.sandbox, hosts=hosts)
            network = NetworkTerms(session_id, tools, policy.judge_connection, masker.mask)
        else:
            policy, network = Policy(settings, boundaries, self._processes.sandbox), sandbox.network
        shell = self._processes.shell(
            session_id,
            boundaries,
            variables=Variables(environment, key_variables, sandbox.pass_env),
            secrets=secrets,
            network=network,
            find_masks=partial(masks_for, settings, boundaries),
        )
        files = Files(cwd, self._home.outputs(session_id), masker)
        return Access(place, config, boundaries, policy, files, shell, secrets, key_variables)


class LocalWorkspace(WorkspaceHandle):
    def __init__(
        self,
        access: Access,
        settings: LocalSettings,
        observers: list[Observer],
        language_servers: LanguageServers,
    ) -> None:
        self.access = access
        self.observers = observers
        self._language_servers = language_servers
        self._new_errors = NewErrors(language_servers)
        self._lsp = lsp_tool(language_servers)
        self._settings = settings

    @staticmethod
    def of(handle: WorkspaceHandle) -> "LocalWorkspace":
        """The workspace behind a handle that the host has passed back."""
        assert isinstance(handle, LocalWorkspace)
        return handle

    def judged_by(self, policy: Policy) -> "LocalWorkspace":
        """The same workspace with the same observers, for another agent's own tools."""
        access = replace(self.access, policy=policy)
        return LocalWorkspace(access, self._settings, self.observers, self._language_servers)

    async def survey(self, mode: Mode) -> Survey:
        survey = await in_thread(self._survey, mode)
        survey = replace(survey, instructions=await self.access.masked(survey.instructions))
        if await self._language_servers.usable(mode):
            return replace(survey, tools=[*survey.tools, self._lsp.spec])
        return survey

    async def git_position(self) -> GitPosition | None:
        return await surroundings.git_position(self.access.cwd)

    async def uncommitted_files(self, mode: Mode) -> list[str] | None:
        return await surroundings.uncommitted_files(self.access, mode)

    async def sandbox_reach(self) -> SandboxReach | None:
        return await surroundings.sandbox_reach(self.access)

    async def withheld_credentials(self) -> list[str]:
        return list(self.access.shell.variables.withheld)

    async def run_tool(self, request: CallRequest, caller: Caller) -> Output:
        name = request.call.name
        tool = self._lsp if name == self._lsp.name else BUILTIN_TOOLS[name]
        await self.access.secrets.refresh(request.call.arguments)
        # The wait for errors comes last, so that it does not delay the snapshot after an edit.
        call = LocalCall(self.access, [*self.observers, self._new_errors], request, caller)
        output = await attempt(tool.name, tool.answer(call))
        return await call.finish(output, has_only_read=tool.read_only)

    async def open_call(self, request: CallRequest, caller: Caller) -> tuple[CallHandle, bool]:
        call = request.call
        await self.access.secrets.refresh(call.arguments)
        is_named = await in_thread(self.access.policy.restricts_tool, call.name, call.arguments)
        return LocalCall(self.access, self.observers, request, caller), is_named

    async def is_free(self, call: ToolCall, needs: list[Need], terms: Terms) -> bool:
        policy = self.access.policy
        read = [need.path for need in needs if isinstance(need, ReadPath)]
        await self.access.secrets.refresh(call.arguments, read)
        if await in_thread(policy.restricts_tool, call.name, call.arguments):
            return False
        mode, broken_guards = terms.mode, terms.broken_guards
        verdicts = [await policy.judge(call.name, need, mode, broken_guards) for need in needs]
        return all(isinstance(verdict, Allow) for verdict in verdicts)

    async def denied_addresses(self, urls: list[str]) -> list[str]:
        judge = partial(self.access.policy.judge, "fetch", mode="auto")
        return [url for url in urls if isinstance(await judge(FetchUrl(url, False)), Deny)]

    async def run_check(self, command: str, mode: Mode, timeout: float) -> CheckResult:
        shell, secrets = self.access.shell, self.access.secrets
        confinement, credentials = await shell.confinement_in(mode), credentials_in(mode)
        try:
            await self.access.approve_unless_confined(command, mode, "the goal's check")
            await begin_recording(self.observers, command, mode)
            result = await shell.run(
                command, confinement, timeout=timeout, show=lambda _: None, credentials=credentials
            )
        except LaunchError as error:
            return CheckResult(False, well_formed(str(error)))
        except DeniedError as error:
            return CheckResult(False, f"The check was not run. {error}", was_refused=True)
        news = await end_recording(self.observers, result.output.text)
        await secrets.refresh(f"{command}\n{result.output.text}")
        output = well_formed(secrets.masker.mask(result.output.text))
        if confinement != "none" and (cause := why_unreachable(shell.network, output)):
            output += f"\n[{cause}]"
        output += "".join(f"\n[{each}]" for each in news)
        passed = result.exit_code == 0 and not result.timed_out
        return CheckResult(passed, output, result.timed_out, warnings=news)

    async def read_job(self, task_id: str) -> JobOutput:
        shell = self.access.shell
        output = await shell.jobs.unread(shell.session_id, task_id)
        if cause := why_unreachable(shell.network, output.text):
            return replace(output, text=f"{output.text}\n[If this job is sandboxed: {cause}]")
        return output

    async def stop_job(self, task_id: str) -> None:
        await self.access.shell.stop_job(task_id)

    async def mask(self, texts: list[str]) -> list[str]:
        await self.access.secrets.refresh("\n".join(texts))
        return [self.access.secrets.masker.mask(text) for text in texts]

    async def keep_output(self, prefix: str, data: bytes) -> Path:
        return await self.access.files.keep_output(prefix, data)

    def _survey(self, mode: Mode) -> Survey:
        taken_back = self.access.files.take_back_cut_saves()
        self._language_servers.look_for_servers()
        cwd, policy = self.access.cwd, self.access.policy
        readable = partial(policy.may_read, mode=mode)
        instructions = find_instructions(self._settings, cwd, readable)
        skills = find_skills(cwd, readable)
        problems = [*map(str, instructions.problems + skills.problems), *policy.problems()]
        if taken_back:
            names = ", ".join(taken_back)
            problems.append(f"A crash cut a patch short. Its changes to {names} were taken back.")
        if project := self._settings.ignored_project(cwd):
            problems.append(
                f"The project's settings are ignored until you run `covey trust {project}`."
            )
        problems = list(map(well_formed, problems))
        tools = [tool.spec for tool in BUILTIN_TOOLS.values()]
        return Survey(platform.system(), instructions.items, skills.items, problems, tools)
