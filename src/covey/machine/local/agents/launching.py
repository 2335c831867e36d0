"""Finding an agent's program, and starting it within the person's rules."""

import asyncio
import hashlib
import os
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.interface.agents import (
    AgentError,
    Agents,
    Conditions,
    Findings,
    Installation,
    Judges,
    Keys,
    Launch,
    Profile,
    ProjectSettings,
    RealPath,
    RunningAgent,
    Starter,
)
from covey.machine.interface.processes import Process
from covey.machine.interface.workspace import WorkspaceHandle
from covey.machine.local.agents import codex
from covey.machine.local.agents.credentials import without_credentials
from covey.machine.local.agents.enclosure import Enclosure
from covey.machine.local.agents.project_settings import project_settings
from covey.machine.local.boundaries import Boundaries, Grants
from covey.machine.local.children.environment import child_environment, session_environment
from covey.machine.local.children.piped import PipedProcess
from covey.machine.local.paths import real
from covey.machine.local.policy.policy import Policy
from covey.machine.local.processes import Processes
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.workspaces import LocalWorkspace
from covey.machine.local.worktrees.own_source import with_own_source
from covey.protocol.methods.host import SandboxState
from covey.settings.agent_homes import claude_home

POLL_SECONDS = 0.25


class LocalAgents(Agents):
    def __init__(self, settings: LocalSettings, processes: Processes) -> None:
        self.settings = settings
        self.processes = processes
        self.scratch = settings.home.path / "links" / secrets.token_hex(8)
        """For the agents' scripts and addresses. Like all the home, it is hidden from commands."""

    async def find(self, profile: Profile, cwd: Path | None) -> Installation:
        has_program = await in_thread(_is_installed, profile, cwd or Path.home())
        return Installation(has_program, await in_thread(_has_product, profile))

    async def plan(
        self,
        profile: Profile,
        cwd: Path | None,
        keys: Keys,
        shell_environment: dict[str, str] | None,
        *,
        with_project: bool,
    ) -> Launch:
        cwd, project = cwd or Path.home(), ProjectSettings("ignored")
        if with_project:
            project = await in_thread(project_settings, self.settings, profile, cwd)
            if project.source == "ignored" and not profile.can_ignore_project:
                raise AgentError(codex.why_not_started(profile, project))
        enclosure = await Enclosure.around(cwd, self.settings, self.processes)
        inherited = session_environment(shell_environment, keys.withheld)
        environment = await in_thread(self._environment, profile, cwd, keys, inherited, enclosure)
        conditions = Conditions(profile, project, _digest(enclosure), enclosure.unmasked)
        starter = _Starter(self, conditions, cwd, enclosure, environment)
        return Launch(conditions, _digest(environment), Path.home(), starter)

    async def inspect(
        self, workspace: WorkspaceHandle, mentions: str, paths: list[str]
    ) -> Findings:
        access = LocalWorkspace.of(workspace).access
        await access.secrets.refresh(mentions)
        real = [await in_thread(access.files.resolve, path) for path in paths]
        found = [RealPath(path, access.files.name(path)) for path in real]
        return Findings(found, list(access.secrets.masker))

    async def close(self) -> None:
        if self.scratch.exists():
            await in_thread(shutil.rmtree, self.scratch, ignore_errors=True)

    def _environment(
        self,
        profile: Profile,
        cwd: Path,
        keys: Keys,
        inherited: Mapping[str, str],
        enclosure: Enclosure,
    ) -> dict[str, str]:
        inherited = with_own_source(inherited, cwd)
        environment = child_environment(keys.withheld, inherited) | keys.passed | profile.config.env
        if profile.is_codex:
            environment |= codex.variables(self._hidden(cwd), enclosure, self.scratch, environment)
        return without_credentials(profile, environment, self.scratch)

    def _hidden(self, cwd: Path) -> list[Path]:
        """The existing hidden paths, less those around `cwd`, where the person chose to work."""
        sandbox = self.settings.config(cwd).sandbox
        grants = Grants(sandbox.writable, sandbox.readable, sandbox.pass_env)
        hidden = Boundaries(cwd, self.settings.home, "", grants).hidden
        return [path for path in hidden if os.path.exists(path) and not cwd.is_relative_to(path)]


class _Starter(Starter):
    def __init__(
        self,
        agents: LocalAgents,
        conditions: Conditions,
        cwd: Path,
        enclosure: Enclosure,
        environment: dict[str, str],
    ) -> None:
        self._agents = agents
        self._conditions = conditions
        self._cwd = cwd
        self._enclosure = enclosure
        self._environment = environment

    async def start(self) -> RunningAgent:
        profile, project = self._conditions.profile, self._conditions.project
        if not await in_thread(_is_installed, profile, self._cwd):
            raise AgentError(_how_to_install(profile))
        environment = dict(self._environment)
        if profile.is_codex and project.source in ("given", "withheld"):
            environment |= await in_thread(
                codex.without_project, profile, project, self._agents.scratch, environment
            )
        # A shared process outlives the session that starts it, and perhaps that session's folder.
        folder = Path.home() if profile.shares_process else self._cwd
        argv = [*self._enclosure.launcher, *profile.command]
        try:
            process = await PipedProcess.start(
                self._agents.processes.guardian, argv, cwd=folder, environment=environment
            )
        except (OSError, ValueError) as error:
            raise AgentError(f"{profile.title} cannot be started: {error}") from None
        return _RunningAgent(self._agents, self._enclosure, process, claude_home(environment))


class _RunningAgent(RunningAgent):
    def __init__(
        self, agents: LocalAgents, enclosure: Enclosure, process: PipedProcess, claudes_home: Path
    ) -> None:
        self._agents = agents
        self._enclosure = enclosure
        self._process = process
        self._claudes_home = claudes_home

    @property
    def process(self) -> Process:
        return self._process

    async def judges(self, workspace: WorkspaceHandle) -> Judges:
        return await in_thread(self._judges, LocalWorkspace.of(workspace))

    async def post_address(self, agents_session_id: str, url: str, token: str) -> None:
        await in_thread(codex.post_address, self._agents.scratch / agents_session_id, url, token)

    async def pids(self) -> frozenset[int]:
        return await in_thread(self._process.child.pids)

    async def watch_commands(self, session_id: str, cwd: Path, own_pids: frozenset[int]) -> None:
        if await self.pids() <= own_pids:
            return
        async with self._agents.processes.watch.changing(session_id, cwd, [Path("/")]):
            while not await self.pids() <= own_pids:  # noqa: ASYNC110 (they are not our children)
                await asyncio.sleep(POLL_SECONDS)

    def _judges(self, workspace: LocalWorkspace) -> Judges:
        settings, masks = self._agents.settings, self._enclosure.masks
        boundaries = workspace.access.boundaries
        holders = workspace.access.secrets.holders
        policy = Policy(settings, boundaries, _no_sandbox, masks, secret_files=holders)
        confined = Policy(settings, boundaries, _own_sandbox, masks, secret_files=holders)
        return Judges(
            workspace.judged_by(policy),
            workspace.judged_by(confined),
            boundaries.hidden,
            policy.has_restrictions(),
            policy.problems(),
            real(self._claudes_home) / "plans",
        )


async def _no_sandbox() -> SandboxState:
    return SandboxState(available=False, reason="The agent runs its commands itself.")


async def _own_sandbox() -> SandboxState:
    return SandboxState(available=True)


def _is_installed(profile: Profile, cwd: Path) -> bool:
    if not profile.command:
        return False
    program = profile.command[0]
    path = (child_environment(frozenset()) | profile.config.env).get("PATH")
    return shutil.which(cwd / program if "/" in program else program, path=path) is not None


def _has_product(profile: Profile) -> bool:
    if profile.package is None:
        return False
    return shutil.which(profile.name) is not None or (Path.home() / f".{profile.name}").is_dir()


def _how_to_install(profile: Profile) -> str:
    if not profile.command:
        return f"The agent {profile.name} has no `command` under [agents.{profile.name}]."
    fix = (
        f"Add it with `{profile.install}`." if profile.install else "Install it, or mend `command`."
    )
    return f"{profile.title} needs the program {profile.command[0]}, which was not found. {fix}"


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
