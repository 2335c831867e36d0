"""What a tool is, and what it may ask of the turn that calls it."""

from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import msgspec
from msgspec import Struct

from covey.machine.local.shell import Confinement
from covey.machine.local.workspace import Workspace
from covey.machine.needs import Need
from covey.protocol.asks import Answers, Questions
from covey.protocol.base import JsonObject, Mode
from covey.protocol.content import FileChange, Image, ToolSpec
from covey.protocol.events import Entry
from covey.store.transaction import Transaction

Arguments = TypeVar("Arguments")


class ToolError(Exception):
    """The call failed in a way that the model can act on. The message is its result."""


class DeniedError(Exception):
    """The call may not go on. The message is its result."""


class Output(Struct):
    text: str
    failed: bool = False
    images: list[Image] = []
    change: FileChange | None = None
    seen: dict[str, str] = {}
    entries: list[Entry] = []
    """Committed in one transaction with the result."""


class Call(Protocol):
    """One call of a tool, as the tool sees it.

    After a crash, a call runs again from its top unless it had been permitted an effect. So a tool
    must change nothing before `permit` returns, and is then given the same answers as before.
    """

    @property
    def workspace(self) -> Workspace: ...

    @property
    def mode(self) -> Mode: ...

    @property
    def seen(self) -> Mapping[str, str]:
        """The content hash of each real path as the model last read or wrote it on this branch."""

    async def permit(self, need: Need) -> Confinement:
        """Judge a need, ask a person if it takes that, and commit that the call has started.

        Raises if the answer is no; let that pass. It may wait for days, so hold no lock.
        """

    async def approve(self, need: Need) -> Confinement:
        """Like `permit`, but records no start. For a call whose effect `conclude` makes."""

    async def conclude(self, effect: Callable[[Transaction], str]) -> Output:
        """Commit an effect and the result that it returns in one transaction. Return this."""

    def may_read(self, path: Path) -> bool:
        """Whether a real path is readable without asking: the filter for search results.

        It may be called from a worker thread.
        """

    async def ask(self, questions: Questions) -> Answers:
        """Put questions to a person. Raises if there is nobody to ask; let that pass."""

    def stream(self, output: str) -> None:
        """Show output as it comes. Its end survives a cancel or a crash."""


class Tool(Struct, Generic[Arguments], frozen=True, dict=True):
    name: str
    description: str
    arguments: type[Arguments]
    """Describe a field to the model with `Annotated[..., Meta(description=...)]`."""
    run: Callable[[Arguments, Call], Awaitable[Output]]
    read_only: bool
    """Read-only calls run in parallel, and run again after a crash."""
    schema: JsonObject | None = None
    """What the model is shown, where that does not follow from `arguments`."""
    server: str | None = None
    """The MCP server that offers it. Where those have too many, they are loaded on demand."""

    @cached_property
    def spec(self) -> ToolSpec:
        if self.schema is not None:
            return ToolSpec(self.name, self.description, self.schema)
        (root,), definitions = msgspec.json.schema_components(
            [self.arguments], ref_template="{name}"
        )
        return ToolSpec(self.name, self.description, _compact(root, definitions))


def _compact(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Inline references and drop what only costs tokens; small models also follow this better."""
    schema = dict(schema)
    if name := schema.pop("$ref", None):
        schema = {k: v for k, v in definitions[name].items() if k != "description"} | schema
    options = [
        _compact(option, definitions)
        for option in schema.pop("anyOf", [])
        if option != {"type": "null"}
    ]
    if options:
        schema |= options[0] if len(options) == 1 else {"anyOf": options}
    for kind, json_type in ((str, "string"), (int, "integer")):
        if "enum" in schema and all(isinstance(each, kind) for each in schema["enum"]):
            schema.setdefault("type", json_type)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _compact(schema[key], definitions)
    if "properties" in schema:
        properties = schema["properties"].items()
        schema["properties"] = {key: _compact(value, definitions) for key, value in properties}
    return {key: value for key, value in schema.items() if key not in ("title", "default")}
