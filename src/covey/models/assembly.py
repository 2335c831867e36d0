"""A reply put together from its deltas, whichever protocol brought them."""

import secrets
import time
from typing import Literal

from msgspec import Struct

from covey.models.interface import ReplyListener
from covey.models.wire_json import json_object
from covey.protocol.base import JsonObject, ModelProtocol, well_formed
from covey.protocol.content import Block, Reasoning, Text, ToolCall, Usage

OPENING, CLOSING = "<think>", "</think>"

PartKind = Literal["text", "reasoning", "call"]
Stop = Literal["end", "length", "pause", "refusal"]

_PROGRESS_CHARACTERS = 1_000
_CALL_REASONS = ("tool_calls", "tool_call", "tool_use", "function_call")
_REASONS: dict[Stop, tuple[str, ...]] = {
    "end": (
        *_CALL_REASONS,
        *("stop", "stop_sequence", "end", "end_turn", "eos", "eos_token", "complete", "completed"),
    ),
    "length": (
        *("length", "max_tokens", "max_output_tokens"),
        *("model_length", "model_context_window_exceeded"),
    ),
    "pause": ("pause_turn",),
    "refusal": (
        *("refusal", "content_filter", "content_filtered", "guardrail_intervened", "sensitive"),
        *("safety", "recitation", "blocklist", "prohibited_content", "spii"),
    ),
}
"""Gateways pass on the words of the provider behind them, so all protocols share one table."""
_STOP_OF_REASON = {reason: stop for stop, reasons in _REASONS.items() for reason in reasons}


class ThinkSplitter:
    """Sorts deltas of text into reasoning and answer. A tag may be split between deltas."""

    def __init__(self) -> None:
        self._place: Literal["start", "inside", "after", "answer"] = "start"
        self._held = ""
        """What may yet turn out to be a tag."""

    def feed(self, delta: str) -> tuple[str, str]:
        """The reasoning and the answer that this delta adds."""
        rest, self._held, thought = self._held + delta, "", ""
        if self._place == "start":
            start = rest.lstrip()
            if start.startswith(OPENING):
                self._place, rest = "inside", start.removeprefix(OPENING)
            elif OPENING.startswith(start):
                self._held = rest
                return "", ""
            else:
                self._place = "answer"
        if self._place == "inside":
            thought, closing, rest = rest.partition(CLOSING)
            if not closing:
                before, bracket, after = thought.rpartition("<")
                if bracket and CLOSING.startswith(bracket + after):
                    thought, self._held = before, bracket + after
                return thought, ""
            self._place = "after"
        if self._place == "after" and (rest := rest.lstrip()):
            self._place = "answer"
        return thought, rest


def split_think(text: str) -> tuple[str, str]:
    """The reasoning and the answer of a whole text. Without a closing tag, all is reasoning."""
    start = text.lstrip()
    if not start.startswith(OPENING):
        return "", text
    thought, _, answer = start.removeprefix(OPENING).partition(CLOSING)
    return thought, answer.lstrip()


class Part(Struct):
    """A block that is still being written."""

    kind: PartKind
    call_id: str = ""
    name: str = ""
    index: int | None = None
    """The place that the server gave to a call."""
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
        self.start_over()

    def start_over(self) -> None:
        """Forget what was read, since the request is sent again."""
        self._expects_calls = False
        self._first_text: Part | None = None
        self._think_tags = ThinkSplitter()
        self.parts: list[Part] = []
        self.usage = Usage()
        self.stop: Stop | None = None
        """It is set once the stream has said that the reply is over."""
        self.broken_by: str | None = None
        """The finish reason, if it is an unknown one, which means that the reply may be broken."""
        self.explanation: str | None = None
        self.closed = False
        """Whether the stream has said that nothing more will come, not even usage."""
        self.deltas = 0
        self.first_token_at: float | None = None

    def begin(self, kind: PartKind) -> Part:
        self.show("")
        part = Part(kind)
        self.parts.append(part)
        if kind == "text" and self._first_text is None:
            self._first_text = part
        return part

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
        elif part is self._first_text:
            self._tell(*self._think_tags.feed(delta))
        elif part.kind == "text":
            self._tell("", delta)
        else:
            self._tell(delta, "")

    def finish(self, reason: str) -> None:
        """End the reply for the reason that the provider gave. No unknown one is a success."""
        word = reason.lower().partition(":")[0].strip()
        self.stop = _STOP_OF_REASON.get(word, "end")
        self._expects_calls = word in _CALL_REASONS
        if word not in _STOP_OF_REASON:
            self.broken_by = reason

    @property
    def lost_its_calls(self) -> bool:
        """Whether the reply ended for the sake of calls, but none came."""
        return self._expects_calls and not any(part.kind == "call" for part in self.parts)

    def set_final_text(self, part: Part, whole: str) -> None:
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
        calls = self._calls_to_run()
        call_ids = {""}
        for position, part in enumerate(self.parts):
            text = part.text
            wire = {"protocol": protocol, **well_formed(part.wire)} if part.wire else None
            if part is self._first_text:
                thought, text = split_think(text)
                if thought.strip():
                    # Only Chat Completions has a way to send such reasoning back.
                    inline = {"protocol": protocol, "field": "content"}
                    blocks.append(Reasoning(thought, inline if protocol == "openai-chat" else None))
            if position in calls:
                call_id = well_formed(part.call_id)
                if call_id in call_ids:
                    call_id = secrets.token_hex(5)[:9]  # Mistral takes only ids of nine characters.
                call_ids.add(call_id)
                blocks.append(ToolCall(call_id, well_formed(part.name), calls[position], wire))
            elif part.kind == "reasoning" and (text or wire):
                blocks.append(Reasoning(text, wire))
            elif part.kind == "text" and text:
                blocks.append(Text(text, wire))
        return blocks

    def _calls_to_run(self) -> dict[int, str]:
        """The arguments of each call, by the position of its part. A resent call counts once."""
        if self.stop == "refusal":
            return {}
        calls: dict[int, str] = {}
        namesakes: dict[object, list[int]] = {}
        for position, part in enumerate(self.parts):
            if part.kind != "call":
                continue
            is_cut = self.stop == "length" and part is self.parts[-1]
            # A call that was cut before its arguments must not run as if it had none.
            arguments = (part.text or "{") if is_cut else _arguments(part)
            earlier = namesakes.setdefault((part.call_id or part.index, part.name), [])
            for first in earlier:
                if whole := _if_resent(calls[first], arguments):
                    calls[first] = whole
                    break
            else:
                earlier.append(position)
                calls[position] = arguments
        return calls

    def _tell(self, thought: str, text: str) -> None:
        self.show("")
        if thought:
            self._listener.reasoning(thought)
        if text:
            self._listener.text(text)

    def _show_progress(self, call: Part) -> None:
        written = call.size - call.size % _PROGRESS_CHARACTERS
        name = well_formed(call.name[:64]) or "tool"
        self.show(f"Writing a {name} call ({written:,} characters)" if written else "")


def _arguments(call: Part) -> str:
    """A call's arguments, without what a gateway has sent twice."""
    text = call.text
    if json_object(text) is not None:
        return text
    if not text.strip():
        return "{}"
    repairs = [text.removeprefix("{}")]
    half = text[: len(text) // 2]
    if text == half * 2:
        repairs.append(half)
    # The last delta may be the whole, after deltas that each held a piece or all so far.
    if call.pieces and call.pieces[-1].startswith(call.pieces[0]):
        repairs.append(call.pieces[-1])
    return next((each for each in repairs if json_object(each) is not None), text)


def _if_resent(first: str, second: str) -> str | None:
    """The whole arguments, if two calls with one id and name are the same call."""
    if first == "{}" or second.startswith(first):
        return second
    if second == "{}" or first.startswith(second):
        return first
    fields = json_object(first)
    return first if fields is not None and fields == json_object(second) else None
