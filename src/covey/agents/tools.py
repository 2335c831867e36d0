"""What a tool of the host is, and what it may ask of the turn that calls it."""

from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from msgspec import Struct

from covey.agents.workspace import Workspace
from covey.machine.needs import Confinement, Need
from covey.machine.tools import DeniedError, Output, ToolError, schema_of
from covey.protocol.asks import Answers, Questions
from covey.protocol.base import JsonObject, Mode
from covey.protocol.content import ToolSpec
from covey.store.transaction import Transaction

__all__ = ["Call", "DeniedError", "Output", "Tool", "ToolError"]

Arguments = TypeVar("Arguments")


class Call(Protocol):
    """One call of a tool, as the tool sees it.

    After a crash, a call runs again from its top unless it had been permitted an effect. So a tool
    must change nothing before `permit` returns, and is then given the same answers as before.
    """

    @property
    def workspace(self) -> Workspace: ...

    @property
    def mode(self) -> Mode: ...

    async def permit(self, need: Need) -> Confinement:
        """Judge a need, ask a person if it takes that, and commit that the call has started.

        Raises if the answer is no; let that pass. It may wait for days, so hold no lock.
        """

    async def approve(self, need: Need) -> Confinement:
        """Like `permit`, but records no start. For a call whose effect `conclude` makes."""

    async def conclude(self, effect: Callable[[Transaction], str]) -> Output:
        """Commit an effect and the result that it returns in one transaction. Return this."""

    async def ask(self, questions: Questions) -> Answers:
        """Put questions to a person. Raises if there is nobody to ask; let that pass."""

    def stream(self, output: str) -> None:
        """Show output as it comes. Its end survives a cancel or a crash."""


class Tool(Struct, Generic[Arguments], frozen=True, dict=True):
    name: str
    description: str
    arguments: type[Arguments]
    """Describe a field to the model with `Annotated[..., Meta(description=...)]`."""
    run: Callable[[Arguments, Call], Awaitable[Output]] | None
    """None for a built-in tool, which the machine runs."""
    read_only: bool
    """Read-only calls run in parallel, and run again after a crash."""
    schema: JsonObject | None = None
    """What the model is shown, where that does not follow from `arguments`."""
    server: str | None = None
    """The MCP server that offers it. Where those have too many, they are loaded on demand."""

    @property
    def is_foreign(self) -> bool:
        """Whether an MCP server or an extension defines it, and so gives its names their sense."""
        return self.run is not None and self.arguments is JsonObject

    @cached_property
    def spec(self) -> ToolSpec:
        schema = schema_of(self.arguments) if self.schema is None else self.schema
        return ToolSpec(self.name, self.description, schema)
