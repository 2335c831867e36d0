"""The parts of which messages are made."""

from typing import Annotated, Literal

from msgspec import Meta

from covey.protocol.base import JsonObject, Wire


class Image(Wire):
    """An image that was validated and shrunk on entry, so that every provider takes it."""

    media_type: str
    data: str
    """Base64."""
    name: str = ""


class TextFile(Wire):
    """A text file attached to a prompt."""

    name: str
    text: str


class Text(Wire, tag="text", tag_field="kind", omit_defaults=True):
    text: str
    wire: JsonObject | None = None
    """What the provider needs back unchanged. Only the adapter that wrote it reads it."""


class Reasoning(Wire, tag="reasoning", tag_field="kind", omit_defaults=True):
    text: str
    wire: JsonObject | None = None


class WrittenCall(Wire):
    name: str
    arguments: str


class ToolCall(Wire, tag="call", tag_field="kind", omit_defaults=True):
    id: str
    """Unique within its message only: providers repeat ids across turns."""
    name: str
    arguments: str
    """They need not be valid JSON."""
    wire: JsonObject | None = None
    original: WrittenCall | None = None
    """What the model wrote, where Covey has mended the name or the arguments."""


Block = Text | Reasoning | ToolCall


class ToolSpec(Wire):
    name: str
    description: str
    parameters: JsonObject
    """A JSON Schema whose root is an object."""


class Usage(Wire):
    input_tokens: int = 0
    """All of the prompt, cached or not."""
    output_tokens: int = 0
    """Reasoning included."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None
    """In US dollars; null where no price is known."""

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            sum(costs) if costs else None,
        )


class Limits(Wire):
    """What one turn may spend."""

    max_steps: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    max_cost: Annotated[float, Meta(gt=0)] | None = None
    """In US dollars."""


class Todo(Wire):
    text: str
    state: Literal["pending", "active", "done"] = "pending"


class FileChange(Wire):
    path: str
    diff: str
    """A unified diff, capped in size."""
