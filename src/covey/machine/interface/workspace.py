"""A session's folder as one turn uses it: the survey, tool calls and their judgement."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from covey.machine.needs import Confinement, Need, UrlSource
from covey.machine.rpc import Interface
from covey.machine.tools import Output
from covey.protocol.asks import Approval
from covey.protocol.base import Mode
from covey.protocol.content import ToolCall, ToolSpec


class Place(Struct, frozen=True):
    """What a machine must know of a session. `covey.host.places` makes one."""

    session_id: str
    cwd: Path
    """A real path."""
    add_dirs: tuple[str, ...] = ()
    key_variables: frozenset[str] = frozenset()
    """The variables that may hold a key of the host's providers. No child process gets them."""
    environment: dict[str, str] | None = None
    """That of the shell which started it, without those keys. None stands for the machine's."""


class Instructions(Struct, frozen=True):
    path: Path
    text: str
    may_hold_secrets: bool = False
    """Another file named it after an `@`, or it is a link to a file that is no Markdown."""


class Skill(Struct, frozen=True):
    name: str
    description: str
    path: Path
    """The real path of its SKILL.md."""
    for_model: bool = True
    for_person: bool = True


class BuiltinSpec(Struct, frozen=True):
    spec: ToolSpec
    read_only: bool


class Survey(Struct, frozen=True):
    system: str
    """The name of the operating system."""
    instructions: list[Instructions]
    skills: list[Skill]
    problems: list[str]
    """What the person should know is being ignored, a sentence each."""
    tools: list[BuiltinSpec]


class GitPosition(Struct, frozen=True):
    branch: str
    """Empty if HEAD is detached."""
    operation: str
    """The merge, rebase or the like that is under way, if one is."""


class SandboxReach(Struct, frozen=True):
    """What the settings add to the sandbox, or take from it. See `SandboxConfig`."""

    writable: list[str]
    network: bool | None
    hosts: list[str]


class Terms(Struct, frozen=True):
    """What the host adds to the rules by which a call is judged. It may change during an ask."""

    mode: Mode
    broken_guards: list[str] = []
    """What should have a say in each call and cannot, a sentence each. Every call then asks."""


class CallRequest(Struct, frozen=True):
    call: ToolCall
    terms: Terms
    results_before: int = 0
    """How many calls of the turn have their results."""
    seen: Mapping[str, str] = {}
    """The content hash of each real path as the model last read or wrote it on this branch."""
    url_source: UrlSource = "model"


class CallTicket(Struct, frozen=True):
    """What lets a worker run a call only once."""

    session_id: str
    turn: int
    """The `seq` of its turn's start."""
    key: str
    """No other call of the session has the same."""
    epoch: int
    """That of the runner's claim. After a call with a later one, it is refused."""
    has_started: bool
    """Whether an earlier runner has committed its start."""


class Caller(Interface):
    """The host's side of one call."""

    async def get_approval(self, approval: Approval, flag: str) -> Terms:
        """Wait for a person to allow it, or raise `DeniedError`. Gives the terms that hold then.

        `flag` is the least `--mode ...` that would allow it unasked, if any does.
        """
        raise NotImplementedError

    async def begin(self) -> None:
        """Commit that the call has started. Its effect follows."""

    def show(self, output: str) -> None:
        """Output as it comes, masked."""


class CallHandle(Interface):
    """The machine's side of a call whose tool runs on the host, or in another agent.

    A method that judges raises `DeniedError` if the answer is no. It may wait for days.
    """

    async def approve_tool(self) -> None:
        """Apply the rules that name the tool, which bind even one that has no need to judge."""

    async def approve(self, need: Need, terms: Terms) -> Confinement:
        """Judge a need, and ask a person if it takes that."""
        raise NotImplementedError

    async def permit(self, need: Need, terms: Terms) -> Confinement:
        """`approve`, then let the observers prepare, and have the start committed."""
        raise NotImplementedError

    async def before_effect(self, need: Need) -> None:
        """Let the observers prepare, for a caller that commits the start itself."""
        raise NotImplementedError

    def stream(self, output: str) -> None:
        """Mask output, and pass it on to the caller's `show`."""

    async def finish(self, output: Output) -> Output:
        """Let the observers have their say, and mask the result."""
        raise NotImplementedError


class CheckResult(Struct, frozen=True):
    passed: bool
    output: str
    """Masked. If the command could not be started, this says why."""
    timed_out: bool = False
    was_refused: bool = False
    warnings: list[str] = []
    """For the person."""


class JobOutput(Struct, frozen=True):
    text: str
    whole: bool
    log: Path
    """Holds more, if the text is not whole."""


class WorkspaceHandle(Interface):
    """It holds nothing that needs closing. Another part of the machine takes it as an argument."""

    async def survey(self, mode: Mode) -> Survey:
        raise NotImplementedError

    async def git_position(self) -> GitPosition | None:
        """None outside a repository, or if git cannot tell."""
        raise NotImplementedError

    async def uncommitted_files(self, mode: Mode) -> list[str] | None:
        """The readable ones, as `git status --short` has them. None if git cannot tell soon."""
        raise NotImplementedError

    async def sandbox_reach(self) -> SandboxReach | None:
        """None if there is no sandbox."""
        raise NotImplementedError

    async def withheld_credentials(self) -> list[str]:
        """The names of the variables that commands do not get, unless the mode is `full`."""
        raise NotImplementedError

    async def run_tool(self, request: CallRequest, caller: Caller) -> Output:
        """A whole call of a built-in tool, with its result masked. Raises `DeniedError`."""
        raise NotImplementedError

    async def open_call(self, request: CallRequest, caller: Caller) -> tuple[CallHandle, bool]:
        """Also tells whether any rule names the tool. If none does, `approve_tool` is idle."""
        raise NotImplementedError

    async def is_free(self, call: ToolCall, needs: list[Need], terms: Terms) -> bool:
        """Whether no rule names the tool, and all of these needs are allowed without an ask."""
        raise NotImplementedError

    async def denied_addresses(self, urls: list[str]) -> list[str]:
        """Those that are malformed, or that a rule denies to `fetch`."""
        raise NotImplementedError

    async def run_check(self, command: str, mode: Mode, timeout: float) -> CheckResult:
        """Run a command that the person chose. It is confined, and asks if its network is not."""
        raise NotImplementedError

    async def read_job(self, task_id: str) -> JobOutput:
        """What the model has not seen. Of a job that another process ran, that is everything."""
        raise NotImplementedError

    async def stop_job(self, task_id: str) -> None:
        """Return once it has ended. Its end reaches the log a moment later."""

    async def mask(self, texts: list[str]) -> list[str]:
        """It first learns of new secrets, also from the files that the texts name."""
        raise NotImplementedError

    async def keep_output(self, prefix: str, data: bytes) -> Path:
        """Put what is too long to show, masked, in a new file that the model can read."""
        raise NotImplementedError
