"""A reply put together from its deltas, whichever protocol brought them."""

import os
import time
from typing import Literal

from msgspec import Struct

from covey.models.interface import ReplyListener
from covey.models.wire_json import all_well_formed
from covey.protocol.base import JsonObject, ModelProtocol, well_formed
from covey.protocol.content import Block, Reasoning, Text, ToolCall, Usage

PartKind = Literal["text", "reasoning", "call"]
Stop = Literal["end", "length", "pause", "refusal"]

_PROGRESS_CHARACTERS = 1_000


class Part(Struct):
    """A block that is still being written."""

    kind: PartKind
    call_id: str = ""
    name: str = ""
    wire: JsonObject = {}
    pieces: list[str] = []
    size: int = 0
    held: str = ""
    """The first half of a surrogate pair, until the second comes."""

    @property
    def text(self) -> str:
        return well_formed("".join(self.pieces) + self.held)


class Assembly:
    """Collects what an adapter reads, and passes it on to the listener."""

    def __init__(self, listener: ReplyListener) -> None:
        self._listener = listener
        self._activity = ""
        self.parts: list[Part] = []
        self.usage = Usage()
        self.stop: Stop | None = None
        """Set once the reply is known to be whole."""
        self.closed = False
        """Whether the stream has said that nothing more will come, not even usage."""
        self.deltas = 0
        self.first_token_at: float | None = None

    def begin(self, kind: PartKind) -> Part:
        self.show("")
        self.parts.append(Part(kind))
        return self.parts[-1]

    def write(self, part: Part, delta: str | None) -> None:
        if not delta:
            return
        self.deltas += 1
        if self.first_token_at is None:
            self.first_token_at = time.monotonic()
        if part.held or not delta.isascii():
            delta, part.held = part.held + delta, ""
            if "\ud800" <= delta[-1] <= "\udbff":
                delta, part.held = delta[:-1], delta[-1]
            delta = well_formed(delta)
        part.pieces.append(delta)
        part.size += len(delta)
        if part.kind == "call":
            self._show_progress(part)
        elif delta:
            self.show("")
            (self._listener.text if part.kind == "text" else self._listener.reasoning)(delta)

    def settle(self, part: Part, whole: str) -> None:
        """Take the provider's final text, which wins over whatever its deltas said."""
        streamed = "".join(part.pieces)
        if whole.startswith(streamed):
            part.held = ""
            self.write(part, whole[len(streamed) :])
        elif whole:
            part.pieces, part.held = [whole], ""

    def show(self, activity: str) -> None:
        if activity != self._activity:
            self._activity = activity
            self._listener.activity(activity)

    def show_queued(self) -> None:
        self.show("Queued by the provider")

    def blocks(self, protocol: ModelProtocol) -> list[Block]:
        blocks: list[Block] = []
        call_ids = {""}
        for part in self.parts:
            text = part.text
            wire = {"protocol": protocol, **all_well_formed(part.wire)} if part.wire else None
            if part.kind == "call":
                call_id = well_formed(part.call_id)
                if call_id in call_ids:
                    call_id = f"call_{os.urandom(12).hex()}"
                call_ids.add(call_id)
                # No arguments are an empty object, unless the reply was cut before they came.
                arguments = text if text.strip() or self.stop == "length" else "{}"
                blocks.append(ToolCall(call_id, well_formed(part.name), arguments, wire))
            elif part.kind == "reasoning" and (text or wire):
                blocks.append(Reasoning(text, wire))
            elif text:
                blocks.append(Text(text, wire))
        return blocks

    def _show_progress(self, call: Part) -> None:
        written = call.size - call.size % _PROGRESS_CHARACTERS
        name = well_formed(call.name[:64]) or "tool"
        self.show(f"Writing a {name} call ({written:,} characters)" if written else "")
