"""The three objects that Covey hands to an extension."""

from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar, overload

T = TypeVar("T")

HookName = Literal[
    "session_start",
    "session_tree",
    "input",
    "turn_start",
    "turn_end",
    "tool_call",
    "tool_result",
    "before_compact",
]


class Context(Protocol):
    """One session, on one branch.

    Once the session is deleted or moves to another branch, what runs with the context is
    cancelled, and each of its methods raises `StaleContextError`.
    """

    @property
    def session_id(self) -> str: ...

    @property
    def cwd(self) -> Path:
        """The session's folder, which need not be that of the process."""

    async def head(self) -> int:
        """The id of the branch's last entry."""

    async def notify(self, text: str, level: Literal["info", "warning", "error"] = "info") -> None:
        """Tell the person something. The model does not see it."""

    async def ask(self, question: str, options: Sequence[str] = ()) -> str | None:
        """The option chosen or the text typed. None if it was skipped, or nobody can be asked."""

    async def once(self, key: str, effect: Callable[[], Awaitable[T]], of: type[T] = ...) -> T:
        """Run an outside effect at most once for this key in this session, on whichever branch.

        Returns its result as stored: plain JSON values, or the type `of`. If an earlier run
        failed or was cut short, this raises `UnknownOutcomeError`.
        """

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Run `work` in the background, until the context goes stale or the extension reloads."""

    async def prompt(self, text: str) -> None:
        """For commands only: queue a message to the agent, as if the person had sent it."""

    async def branch(self, entry: int) -> "Context":
        """For commands only: wait for idle and move the head. Go on with the context returned."""

    async def fork(self, entry: int | None = None) -> str:
        """For commands only: wait for idle and fork the session. Returns the new session's id."""


class State(Protocol[T]):
    """Values of one type, kept as entries of the session. They never reach the model."""

    async def append(self, ctx: Context, value: T) -> None:
        """Add a value to the branch. It is durable once this returns."""

    async def latest(self, ctx: Context) -> T | None:
        """The last valid value on the branch."""

    async def all(self, ctx: Context) -> list[T]:
        """Each valid value on the branch, oldest first."""


ToolFunction = TypeVar("ToolFunction", bound=Callable[..., Awaitable[object]])
CommandFunction = TypeVar("CommandFunction", bound=Callable[[Context, str], Awaitable[str | None]])
SectionFunction = TypeVar("SectionFunction", bound=Callable[[Context], Awaitable[str | None]])
HookFunction = TypeVar("HookFunction", bound=Callable[[Context, Any], Awaitable[None]])


class Extension(Protocol):
    """What `setup` is given. One `setup` serves all the sessions that use the extension."""

    @overload
    def tool(self, function: ToolFunction, /) -> ToolFunction: ...

    @overload
    def tool(
        self, *, name: str | None = None, read_only: bool = False
    ) -> Callable[[ToolFunction], ToolFunction]:
        """Add a tool. Its docstring describes it, and its type hints make its schema."""

    def command(
        self, name: str, *, usage: str = ""
    ) -> Callable[[CommandFunction], CommandFunction]:
        """Add `/name`. It takes what follows the name, and returns what to show."""

    def section(self, title: str) -> Callable[[SectionFunction], SectionFunction]:
        """Add to the system prompt. It is asked at each turn, and the model is told of a change."""

    def on(
        self, event: HookName, *, timeout: float = ...
    ) -> Callable[[HookFunction], HookFunction]:
        """Add a hook. It fails after `timeout` seconds, not counting the wait for an answer."""

    def state(
        self, name: str, of: type[T], *, migrate: Mapping[str, Callable[[Any], T]] | None = None
    ) -> State[T]:
        """Declare state under a name that ends with its version, such as `sizes.report.v2`.

        `migrate` gives, for each older name, a function from its plain JSON to a current value.
        """
