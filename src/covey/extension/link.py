"""What the host and an extension's process say to each other. None of it is public."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from msgspec import Struct

from covey.machine.rpc import Interface, PortableError
from covey.protocol.base import JsonObject
from covey.protocol.extensions import ExtensionProblem, NoticeLevel

HOOK_SECONDS = 30.0


class ExtensionError(Exception):
    """An extension's code raised or ran out of time, or its process ended."""

    def __init__(self, problem: ExtensionProblem) -> None:
        super().__init__(str(problem))
        self.problem = problem


class EffectError(PortableError):
    """The effect of a `once` raised. The message describes what it raised."""


class Function(Struct, frozen=True):
    """Something that `setup` has declared."""

    kind: str
    """`tool`, `command`, `section`, or for a hook the name of its event."""
    name: str
    """For a hook, its number among those for the same event."""
    file: str | None
    line: int | None
    timeout: float | None = None

    @property
    def key(self) -> str:
        """It is the same in each process that runs the same code."""
        return f"{self.kind}.{self.name}"

    def problem(self, message: str) -> ExtensionProblem:
        return ExtensionProblem(message, self.file, self.line)

    @property
    def lateness(self) -> str:
        return f"It took more than {self.timeout:g} s."


class DeclaredTool(Struct, frozen=True):
    function: Function
    description: str
    schema: JsonObject
    read_only: bool


class DeclaredCommand(Struct, frozen=True):
    function: Function
    description: str
    usage: str


class Declarations(Struct):
    tools: dict[str, DeclaredTool] = {}
    commands: dict[str, DeclaredCommand] = {}
    sections: list[Function] = []
    hooks: list[Function] = []
    error: ExtensionProblem | None = None
    """Why it did not load. The other fields are then empty, as half a guard is worse than none."""

    def hooks_for(self, event: str) -> list[Function]:
        return [hook for hook in self.hooks if hook.kind == event]


class StateEntry(Struct, frozen=True):
    seq: int
    parent: int | None
    name: str
    """Empty for a landmark that is not a state entry."""
    value: bytes
    """As JSON."""


class Effect(Interface):
    async def run(self) -> str:
        """Its result as JSON. Raises `EffectError`."""
        raise NotImplementedError


class Spawned(Interface):
    """Work that `ctx.spawn` has started."""

    async def wait(self) -> ExtensionProblem | None:
        """Cancelling this cancels the work."""
        raise NotImplementedError

    def cancel(self) -> None: ...


class Session(Interface):
    """The host's half of a `Context`. Once that is stale, each request raises as it does."""

    async def head(self) -> int:
        raise NotImplementedError

    async def notify(self, text: str, level: NoticeLevel) -> None: ...

    async def report(self, problem: ExtensionProblem, what: str) -> None:
        """Keep a diagnostic, and tell the person."""

    async def ask(self, question: str, options: list[str]) -> str | None:
        raise NotImplementedError

    async def append_state(self, name: str, value: bytes) -> None: ...

    async def read_state(
        self, names: list[str], start: int, limit: int, landmark: int | None
    ) -> list[StateEntry]:
        """The state entries from `start` towards the root.

        It ends with `landmark`, if it meets that.
        """
        raise NotImplementedError

    async def once(self, key: str, effect: Effect) -> str:
        """The stored result as JSON."""
        raise NotImplementedError

    def adopt(self, work: Spawned) -> None:
        """Report its failure, and cancel it when the context goes stale."""

    async def prompt(self, text: str) -> None:
        raise NotImplementedError

    async def branch(self, entry: int) -> "Session":
        raise NotImplementedError

    async def fork(self, entry: int | None) -> str:
        raise NotImplementedError


class Caller(Struct, frozen=True):
    """The session for which a function runs."""

    session: Session
    session_id: str
    cwd: Path
    is_stored: bool


class Runner(Interface):
    """An extension's process. It loads one extension, and serves all the sessions that use it."""

    async def load(self, module: str, location: bytes, code: bytes | None) -> Declarations:
        """Run the module and its `setup`. Without `code`, the location is an entry point."""
        raise NotImplementedError

    async def check_arguments(self, tool: str, arguments: str) -> str:
        """The JSON of all that a tool would get, with its defaults. Raises `ToolError`."""
        raise NotImplementedError

    async def call(self, function: Function, caller: Caller, given: str) -> str | ExtensionProblem:
        """A hook takes and gives its event as JSON, or raises `BlockedError`.

        A tool takes its arguments as JSON. It gives text, as commands and sections do.
        """
        raise NotImplementedError

    def forget(self, session_id: str) -> None:
        """The session was deleted."""


class Clock:
    """A time-out that does not count the waits for a person."""

    def __init__(self, seconds: float | None) -> None:
        self.has_run_out = False
        self._left = seconds
        self._deadline: asyncio.Timeout | None = None
        self._stops = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises `TimeoutError`, also after a block that was late because it never yielded."""
        deadline = asyncio.timeout(self._left)
        try:
            async with deadline as self._deadline:
                yield
        finally:
            self._deadline, self.has_run_out = None, deadline.expired()
        if (due := deadline.when()) is not None and due < asyncio.get_running_loop().time():
            self.has_run_out = True
            raise TimeoutError

    @contextmanager
    def stopped(self) -> Iterator[None]:
        now = asyncio.get_running_loop().time
        if self._deadline and (due := self._deadline.when()) is not None:
            self._left = due - now()
            self._reschedule(None)
        self._stops += 1
        try:
            yield
        finally:
            self._stops -= 1
            if not self._stops and self._left is not None:
                self._reschedule(now() + self._left)

    def _reschedule(self, due: float | None) -> None:
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(due)
