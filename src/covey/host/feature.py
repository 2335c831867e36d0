"""How a feature joins the host. Each default does nothing."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any, Generic, TypeVar

from msgspec import Struct

from covey.agents.hooks import Hooks
from covey.agents.interface import Agent, Turn
from covey.agents.tools import Call, Output, Tool
from covey.agents.workspace import Workspace
from covey.host.inputs import checked
from covey.protocol.asks import Ask
from covey.protocol.content import ToolSpec
from covey.protocol.errors import invalid
from covey.protocol.events import AskResolved, Input, StepWarning
from covey.protocol.methods.sessions import Command, SessionCreate, SessionUpdate
from covey.protocol.state import SessionState
from covey.settings.config import Config
from covey.store.leases import Lease
from covey.store.transaction import Transaction

Arguments = TypeVar("Arguments")

Change = Callable[[Transaction, SessionState], None]


class SlashCommand(Struct, frozen=True):
    about: Command
    run: Callable[[SessionState, str], Awaitable[str]]
    """Takes what follows the name, and returns what to show to the person."""


class ToolDeclaration(Generic[Arguments]):
    """A tool's name and schema, without the function, which differs from session to session.

    Agents outside Covey are offered it too, unless it is `for_own_turns`.
    """

    def __init__(
        self,
        name: str,
        description: str,
        arguments: type[Arguments],
        *,
        read_only: bool,
        for_own_turns: bool = False,
    ) -> None:
        self.name = name
        self.read_only = read_only
        self.for_own_turns = for_own_turns
        self._tool = Tool(name, description, arguments, NotImplemented, read_only)

    @property
    def spec(self) -> ToolSpec:
        return self._tool.spec

    def run_by(self, run: Callable[[Arguments, Call], Awaitable[Output]]) -> Tool[Arguments]:
        """The tool with its function.

        It reuses the schema, which is slow to derive in each turn.
        """
        tool = self._tool
        return Tool(
            tool.name, tool.description, tool.arguments, run, tool.read_only, self.spec.parameters
        )


class Feature:
    """One is made for each host. A method that takes a transaction runs on the writer's thread."""

    def handlers(self) -> Sequence[object]:
        """The objects whose methods with `@handles` join the method table."""
        return [self]

    async def start(self) -> None:
        """Called before any turn runs. It delays every command, so it must be quick."""

    async def close(self) -> None:
        """Called after the last turn has stopped, while the store and the machines still work."""

    async def prepare(
        self, request: SessionCreate | SessionUpdate, session: SessionState
    ) -> Change | None:
        """Check a request, and say what to commit with it. A new `session` is not stored yet."""
        return None

    async def rewrite_input(self, session: SessionState, new: Input) -> Input:
        """Change a person's input before it is stored, or raise a `CoveyError` to refuse it."""
        return new

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        return []

    def declared_tools(self) -> Sequence[ToolDeclaration[Any]]:
        """Every tool that its hooks may ever offer. No extension can take one of their names."""
        return ()

    def agent(self, name: str, config: Config) -> Agent | None:
        """`config` is that of the session's folder."""
        return None

    async def prepare_folder(self, turn: Turn) -> None:
        """Called before each turn, when the session's folder need not exist yet."""

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks | None:
        return None

    async def prepare_answer(
        self, session: SessionState, ask: Ask, resolution: AskResolved
    ) -> Change | None:
        """Check a person's answer, and say what to commit with it. If refused, the ask stays."""
        return None

    async def answered(self, ask: Ask, resolution: AskResolved) -> None:
        """Called after a person's answer was committed."""

    def add_consequences(self, tx: Transaction, session: SessionState) -> None:
        """It runs after every change to any session, so it must be cheap. See `Consequence`."""

    def lose(self, tx: Transaction, lease: Lease) -> None:
        """Settle a lease whose process has ended.

        It may be of any kind, and is already released.
        """

    def retrying(self, tx: Transaction, session: SessionState) -> None:
        """A resume is about to try the session's unfinished turn again."""

    async def resumed(self, session: SessionState) -> None:
        """Called after `session.resume`, which is the time to retry a start that has failed."""

    async def head_moved(self, session: SessionState, previous_head: int) -> None:
        """Called after a move to another branch was committed."""

    def forked(
        self, tx: Transaction, origin: SessionState, fork: SessionState, new_seqs: Mapping[int, int]
    ) -> None:
        """Copy what the fork must keep even if its origin is deleted.

        `new_seqs` gives the fork's `seq` for each entry that it took from the origin.
        """

    async def deleted(self, session: SessionState) -> None:
        """Called after the deletion was committed and the session's turn has stopped."""

    def imported(self, tx: Transaction, session: SessionState) -> None:
        """The last step of `session.import`."""

    def viewing(self, session_ids: Collection[str]) -> AbstractAsyncContextManager[None]:
        """A person is looking at these sessions until the block ends."""
        return nullcontext()


class Features(list[Feature]):
    """A host's features, in order. It is filled last, since most of them need the kernel."""

    def agent(self, name: str, config: Config) -> Agent:
        for feature in self:
            if agent := feature.agent(name, config):
                return agent
        raise invalid(
            f"There is no agent {name!r}. Use covey, claude or codex, "
            "or add it under [agents] in config.toml.",
            field="$.agent",
        )

    def declared_tools(self) -> list[ToolDeclaration[Any]]:
        return [tool for feature in self for tool in feature.declared_tools()]

    async def commands(self, session: SessionState) -> AsyncGenerator[SlashCommand, None]:
        """All slash commands. If two have the same name, that of the earlier feature wins."""
        names = set()
        for feature in self:
            for command in await feature.commands(session):
                if command.about.name not in names:
                    names.add(command.about.name)
                    yield command

    async def rewrite_input(self, session: SessionState, new: Input) -> Input:
        for feature in self:
            new = await feature.rewrite_input(session, new)
        return checked(new)


def warn_once(turn: Turn, warnings: list[str]) -> None:
    """Add each warning that has not been given on this branch yet."""
    if warnings:
        given = {entry.text for entry in turn.branch if isinstance(entry, StepWarning)}
        turn.add(*(StepWarning(warning) for warning in warnings if warning not in given))
