"""Anthropic's Messages protocol."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from covey.models.adapter import Adapter, EventReader
from covey.models.assembly import Assembly, Part
from covey.models.effort import Level
from covey.models.history import AssistantTurn, Result, UserTurn
from covey.models.rejections import Rejection
from covey.models.wire_json import decode
from covey.protocol.base import JsonObject, to_json
from covey.protocol.content import Image, Reasoning, Text, Usage
from covey.protocol.events import ContextSetup

_CACHE = {"type": "ephemeral"}
_DEFAULT_CAP = 32_000
_OLDER_CLAUDES_CAP, _CLAUDES_CAP = 64_000, 128_000
_SMALLEST_BUDGET = 1_024
_BUDGETS = {"low": 2_048, "medium": 8_192, "high": 16_384, "max": 65_536}
_BEFORE_ADAPTIVE_THINKING = re.compile(r"claude-(3|[a-z]+-4([-.][0-5])?(?![-.]\d{1,2}\b))")


class AnthropicAdapter(Adapter):
    PATH = "messages"
    NEEDS_LISTING = True  # Each request must name a cap, and the list has the model's own.

    @property
    def default_cap(self) -> int:
        if self._thinks_adaptively:
            return _CLAUDES_CAP
        return _OLDER_CLAUDES_CAP if "claude" in self.model else _DEFAULT_CAP

    @property
    def levels(self) -> tuple[Level, ...]:
        return ("none", "low", "medium", "high", "max")

    @property
    def _thinks_adaptively(self) -> bool:
        return "claude" in self.model and not _BEFORE_ADAPTIVE_THINKING.search(self.model)

    def setup_fields(self, setup: ContextSetup) -> JsonObject:
        fields: JsonObject = {}
        if setup.system.strip():
            fields["system"] = [{"type": "text", "text": setup.system}]
            self.mark_for_cache({"content": fields["system"]})
        if setup.tools:
            fields["tools"] = [
                {
                    "name": tool.name,
                    "description": tool.description,
                    "input_schema": _without_root_choices(tool.parameters),
                }
                for tool in setup.tools
            ]
        return fields

    def step_fields(self, level: Level | None, cap: int | None, session_id: str) -> JsonObject:
        cap = cap or self.default_cap
        fields: JsonObject = {"max_tokens": cap}
        if level is None:
            return fields
        if level == "none":
            fields["thinking"] = {"type": "disabled"}
        elif self._thinks_adaptively:
            fields["thinking"] = {"type": "adaptive", "display": "summarized"}
            fields["output_config"] = {"effort": level}
        elif (budget := min(_BUDGETS[level], cap * 3 // 4)) >= _SMALLEST_BUDGET:
            fields["thinking"] = {"type": "enabled", "budget_tokens": budget}
        return fields

    def user_messages(self, turn: UserTurn) -> list[JsonObject]:
        content = [_result(result) for result in turn.results]
        for result in turn.results:
            if result.failed and result.images:
                content += _content(result.image_caption, result.images)
        for said in turn.messages:
            content += _content(said.text, said.images)
        return [{"role": "user", "content": content}]

    def assistant_messages(self, turn: AssistantTurn) -> list[JsonObject]:
        content: list[JsonObject] = []
        for block in turn.blocks:
            if isinstance(block, Text):
                content.append({"type": "text", "text": block.text})
            elif isinstance(block, Reasoning):
                content.append((block.wire or {})["item"])
            else:
                # Thinking is bound to the input as the model wrote it.
                raw = msgspec.Raw(block.arguments)
                content.append(
                    {"type": "tool_use", "id": block.id, "name": block.name, "input": raw}
                )
        while content[-1]["type"] not in ("text", "tool_use"):
            content.pop()
        return [{"role": "assistant", "content": content}]

    def mark_for_cache(self, message: JsonObject) -> None:
        if "cache_control" not in self.quirks.omitted_fields:
            message["content"][-1]["cache_control"] = _CACHE

    def reader(self, reply: Assembly) -> EventReader:
        return _Reader(reply).read


def _without_root_choices(schema: JsonObject) -> JsonObject:
    """The root may not be a choice of schemas, so offer the properties of them all."""
    root = dict(schema)
    for keyword in ("oneOf", "anyOf", "allOf"):
        for choice in root.pop(keyword, []):
            if isinstance(choice, dict):
                root["properties"] = {**choice.get("properties", {}), **root.get("properties", {})}
    return root


def _result(result: Result) -> JsonObject:
    """A failed result may hold only text, so its images follow the results."""
    has_images = result.images and not result.failed
    content = _content(result.text, result.images) if has_images else result.text
    block: JsonObject = {"type": "tool_result", "tool_use_id": result.call_id, "content": content}
    if result.failed:
        block["is_error"] = True
    return block


def _content(text: str, images: Sequence[Image]) -> list[JsonObject]:
    content: list[JsonObject] = [{"type": "text", "text": text}] if text else []
    for image in images:
        source = {"type": "base64", "media_type": image.media_type, "data": image.data}
        content.append({"type": "image", "source": source})
    return content


class _StopDetails(msgspec.Struct):
    explanation: str | None = None


class _Delta(msgspec.Struct):
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    partial_json: str | None = None
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None


class _Counts(msgspec.Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class _Message(msgspec.Struct):
    content: list[JsonObject] | None = None
    stop_reason: str | None = None
    usage: _Counts | None = None


class _Event(msgspec.Struct):
    type: str = ""
    index: int = 0
    delta: _Delta = msgspec.field(default_factory=_Delta)
    content_block: JsonObject = {}
    message: _Message | str | None = None
    usage: _Counts | None = None
    error: Any = None


_EVENTS = msgspec.json.Decoder(_Event)


class _Reader:
    def __init__(self, reply: Assembly) -> None:
        self._reply = reply
        self._parts: dict[int, Part] = {}
        self._starts: list[tuple[Part, JsonObject]] = []
        self._counts: dict[str, int] = {}
        self._stop_reason = ""

    def read(self, data: str) -> None:
        event = decode(data, _EVENTS)
        if event.error or event.type == "error":
            raise Rejection.in_stream(data)
        match event.type:
            case "content_block_delta" if part := self._parts.get(event.index):
                self._continue(part, event.delta)
            case "content_block_start":
                self._start(event.index, event.content_block)
            case "message_start" if isinstance(event.message, _Message):
                self._start_message(event.message)
            case "message_delta":
                self._stop_reason = event.delta.stop_reason or self._stop_reason
                if event.delta.stop_details:
                    self._reply.explanation = event.delta.stop_details.explanation
                self._count(event.usage)
            case "message_stop":
                self._finish()
            case "ping" if not self._reply.parts:
                self._reply.show_queued()

    def _start_message(self, message: _Message) -> None:
        """A gateway may start over in mid-reply, or put whole blocks in this first event."""
        self._reply.parts[:] = [part for part in self._reply.parts if part.kind != "call"]
        self._stop_reason = message.stop_reason or ""
        self._count(message.usage)
        for index, block in enumerate(message.content or ()):
            self._start(index, block)

    def _start(self, index: int, block: JsonObject) -> None:
        match block.get("type"):
            case "text":
                part = self._reply.begin("text")
            case "thinking" | "redacted_thinking":
                part = self._reply.begin("reasoning")
                part.wire["item"] = block
            case "tool_use":
                part = self._reply.begin("call")
                part.call_id, part.name = str(block.get("id") or ""), str(block.get("name") or "")
            case _:
                self._parts.pop(index, None)
                return
        self._parts[index] = part
        self._starts.append((part, block))
        self._reply.write(part, str(block.get("text") or block.get("thinking") or ""))

    def _continue(self, part: Part, delta: _Delta) -> None:
        self._reply.write(part, delta.text or delta.thinking or delta.partial_json)
        if delta.signature and (block := part.wire.get("item")):
            block["signature"] = (block.get("signature") or "") + delta.signature

    def _count(self, counts: _Counts | None) -> None:
        """Counts are running totals, and the input leaves out what the cache read or wrote."""
        for name, count in msgspec.structs.asdict(counts or _Counts()).items():
            self._counts[name] = count or self._counts.get(name, 0)
        read = self._counts["cache_read_input_tokens"]
        written = self._counts["cache_creation_input_tokens"]
        self._reply.usage = Usage(
            input_tokens=self._counts["input_tokens"] + read + written,
            output_tokens=self._counts["output_tokens"],
            cache_read_tokens=read,
            cache_write_tokens=written,
        )

    def _finish(self) -> None:
        for part, block in self._starts:
            if block["type"] == "thinking":
                block["thinking"] = part.text
                if not block.get("signature") and self._stop_reason == "max_tokens":
                    part.wire.clear()
            elif block.get("input") and not part.size:
                self._reply.write(part, to_json(block["input"]).decode())
        self._reply.finish(self._stop_reason or "end_turn")
        self._reply.closed = True
