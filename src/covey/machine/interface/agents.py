"""Claude Code, Codex and other agents, as programs on a machine."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from covey.machine.interface.processes import Process
from covey.machine.interface.workspace import WorkspaceHandle
from covey.machine.rpc import Interface, PortableError
from covey.machine.secrets.recognition import Secret
from covey.protocol.base import JsonObject, Mode
from covey.settings.config import AgentConfig

BEFORE_COMMAND = "before_command"
AFTER_COMMAND = "after_command"
"""The unlisted tools of Covey's MCP endpoint that Codex's hooks call around each command."""


class AgentError(PortableError):
    """An agent cannot start, has refused, or said something senseless. It is for a person."""

    def __init__(self, message: str, data: object = None) -> None:
        super().__init__(message)
        self.data = data
        """What came with the agent's own error."""


class Profile(Struct, frozen=True):
    """How one kind of agent is started and driven."""

    name: str
    title: str
    command: tuple[str, ...]
    modes: Mapping[Mode, str] = field(default_factory=dict)
    config: AgentConfig = field(default_factory=AgentConfig)
    package: str | None = None
    """The npm package of a built-in agent's adapter."""
    shares_process: bool = False
    has_sandbox: bool = False
    """Whether it confines its commands, so that it asks only to run one outside its sandbox."""
    project_files: tuple[str, ...] = ()
    """What it takes code from in a project. Through an adapter, it does not ask first."""
    can_ignore_project: bool = False
    pass_env: tuple[str, ...] = ()
    """The credentials that its commands get, as in `sandbox.pass_env`."""

    @property
    def install(self) -> str | None:
        return self.package and f"npm install -g {self.package}"

    @property
    def is_codex(self) -> bool:
        return self.name == "codex"


class Keys(Struct, frozen=True):
    """An agent prefers a provider's key to the person's subscription, so it gets none unasked."""

    withheld: frozenset[str]
    """The variables that it does not inherit."""
    passed: dict[str, str]
    """The host's values of those that the person has named in `pass_keys`."""


class ProjectSettings(Struct, frozen=True):
    """What an agent gets of a project's own settings."""

    source: Literal["on-disk", "given", "ignored", "withheld"]
    """Whether it reads them itself, is given the last accepted ones, or goes without.

    They are `withheld` in the worktree of a pull request.
    """
    remedy: str = ""
    """What the person must do for it to read them itself."""
    fingerprint: str = ""
    restrictions: dict[str, list[str]] = {}
    """Claude Code's deny and ask rules, with those that commands have added."""
    given: JsonObject = {}
    guides: list[str] = []
    """The `CLAUDE.md` files that Claude Code passes over along with the settings on disk."""


class Conditions(Struct, frozen=True):
    """What is fixed when an agent starts. It is started again when they have changed."""

    profile: Profile
    project: ProjectSettings
    enclosure: str
    """A digest of what holds its process to the deny rules."""
    unmasked: list[Path]
    """What it may not read and is not masked. The agent's own means must hide it, if any can."""


class Judges(Struct, frozen=True):
    """A turn's workspace, as it judges the tools that an agent runs itself."""

    unconfined: WorkspaceHandle
    """For those that no sandbox holds."""
    confined: WorkspaceHandle
    """For commands in the agent's own sandbox."""
    hidden: list[Path]
    """What is hidden from Covey's own tools."""
    has_restrictions: bool
    """Whether any rule may stop a call."""
    problems: list[str]
    """What is wrong with the rules, a sentence each."""
    claudes_plans: Path
    """The real path of the folder in which Claude Code drafts its plans."""


class RealPath(Struct, frozen=True):
    path: Path
    shown: str
    """Relative, if it is in the session's folder."""


class Findings(Struct, frozen=True):
    paths: list[RealPath]
    secrets: list[Secret]
    """All that are known in the folder. The agent's output comes to the host unmasked."""


class RunningAgent(Interface):
    @property
    def process(self) -> Process:
        raise NotImplementedError

    async def judges(self, workspace: WorkspaceHandle) -> Judges:
        raise NotImplementedError

    async def post_address(self, agents_session_id: str, url: str, token: str) -> None:
        """Tell Codex's hook how to reach Covey for one of Codex's sessions."""

    async def pids(self) -> frozenset[int]:
        """Those of the agent and of all that it has started."""
        raise NotImplementedError

    async def watch_commands(self, session_id: str, cwd: Path, own_pids: frozenset[int]) -> None:
        """Count changes to files as a session's, until the agent has only its own processes."""


class Starter(Interface):
    async def start(self) -> RunningAgent:
        """Raises `AgentError`."""
        raise NotImplementedError


class Launch(Struct, frozen=True):
    """An agent as it would be started now. Its environment stays on the machine."""

    conditions: Conditions
    environment: str
    """A digest. Sessions share a process only if this is the same too."""
    user_home: Path
    starter: Starter
    machine: str | None = None
    """The name that the host has for the machine. The host fills it in."""


class Installation(Struct, frozen=True):
    has_program: bool
    has_product: bool
    """Whether Claude Code or Codex itself seems to be there, with or without its adapter."""


class Agents(Interface):
    """Without a `cwd`, the folder is the user's home."""

    async def find(self, profile: Profile, cwd: Path | None) -> Installation:
        raise NotImplementedError

    async def plan(
        self,
        profile: Profile,
        cwd: Path | None,
        keys: Keys,
        shell_environment: dict[str, str] | None,
        *,
        with_project: bool,
    ) -> Launch:
        """Raises `AgentError` if the agent could not be held to the rules or to trust.

        An agent that will open no session in the folder needs none of its project's settings.
        """
        raise NotImplementedError

    async def inspect(
        self, workspace: WorkspaceHandle, mentions: str, paths: list[str]
    ) -> Findings:
        """Resolve paths, and learn of new secrets, also from the files that `mentions` names."""
        raise NotImplementedError
