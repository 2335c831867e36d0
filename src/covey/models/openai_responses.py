"""OpenAI's Responses protocol, in its stateless form."""

from collections.abc import Sequence
from typing import Any

import msgspec

from covey.models.adapter import Adapter, EventReader, data_url
from covey.models.assembly import Assembly, Part, PartKind
from covey.models.effort import Level
from covey.models.history import AssistantTurn, UserTurn
from covey.models.rejections import Rejection
from covey.models.wire_json import decode
from covey.protocol.base import JsonObject, to_json
from covey.protocol.content import Image, Reasoning, Text, ToolCall, Usage
from covey.protocol.events import ContextSetup

_ITEM_KINDS: dict[str, PartKind] = {
    "message": "text",
    "reasoning": "reasoning",
    "function_call": "call",
}
_DELTA_KINDS: dict[str, PartKind] = {
    "response.output_text.delta": "text",
    "response.refusal.delta": "text",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.reasoning_text.delta": "reasoning",
    "response.function_call_arguments.delta": "call",
}


class ResponsesAdapter(Adapter):
    PATH = "responses"
    MESSAGES_FIELD = "input"

    def setup_fields(self, setup: ContextSetup) -> JsonObject:
        fields: JsonObject = {"store": False, "include": ["reasoning.encrypted_content"]}
        if setup.system:
            fields["instructions"] = setup.system
        # Without `strict: false`, the model fills in every optional parameter.
        strict = {} if "strict" in self.quirks.omitted_fields else {"strict": False}
        if setup.tools:
            fields["tools"] = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.parameters,
                    **strict,
                }
                for tool in setup.tools
            ]
        return fields

    def step_fields(self, level: Level | None, cap: int | None, session_id: str) -> JsonObject:
        fields: JsonObject = {}
        if level:
            fields["reasoning"] = {"effort": level}
            if level != "none" and "summary" not in self.quirks.omitted_fields:
                fields["reasoning"]["summary"] = "auto"
        if cap:
            fields["max_output_tokens"] = cap
        if self.dialect == "openai" and session_id:
            fields["prompt_cache_key"] = session_id
        return fields

    def user_messages(self, turn: UserTurn) -> list[JsonObject]:
        items: list[JsonObject] = [
            {
                "type": "function_call_output",
                "call_id": result.call_id,
                "output": _content(result.text, result.images) if result.images else result.text,
            }
            for result in turn.results
        ]
        return items + [
            {"type": "message", "role": "user", "content": _content(said.text, said.images)}
            for said in turn.messages
        ]

    def assistant_messages(self, turn: AssistantTurn) -> list[JsonObject]:
        """Reasoning and the item that it led to go together, tied by that item's id."""
        items: list[JsonObject] = []
        thoughts: list[JsonObject] = []
        reasoned = False
        for block in turn.blocks:
            if isinstance(block, Reasoning):
                thoughts.append((block.wire or {})["item"])
                reasoned = True
            else:
                items += [*thoughts, _output_item(block, with_id=reasoned)]
                thoughts = []
        return items

    def reader(self, reply: Assembly) -> EventReader:
        return _Reader(reply).read


def _content(text: str, images: Sequence[Image]) -> list[JsonObject]:
    content: list[JsonObject] = [{"type": "input_text", "text": text}] if text else []
    return content + [
        {"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in images
    ]


def _output_item(block: Text | ToolCall, *, with_id: bool) -> JsonObject:
    item: JsonObject
    if isinstance(block, Text):
        content = [{"type": "output_text", "text": block.text, "annotations": []}]
        item = {"type": "message", "role": "assistant", "status": "completed", "content": content}
    else:
        item = {
            "type": "function_call",
            "call_id": block.id,
            "name": block.name,
            "arguments": block.arguments,
        }
    wire = block.wire or {}
    names = ("id", "phase", "namespace") if with_id else ("phase", "namespace")
    return item | {name: wire[name] for name in names if name in wire}


class _Piece(msgspec.Struct):
    text: str | None = None
    refusal: str | None = None


class _Item(msgspec.Struct):
    type: str = ""
    id: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: str | None = None
    content: list[_Piece] | None = None
    summary: list[_Piece] | None = None
    encrypted_content: str | None = None
    phase: str | None = None
    namespace: str | None = None


class _InputDetails(msgspec.Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Counts(msgspec.Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: _InputDetails | None = None
    cost: Any = None


class _Response(msgspec.Struct):
    status: str | None = None
    output: list[JsonObject] | None = None
    usage: _Counts | None = None
    incomplete_details: JsonObject | None = None
    error: Any = None


class _Event(msgspec.Struct):
    type: str = ""
    item_id: str | None = None
    output_index: int | None = None
    summary_index: int | None = None
    delta: Any = None
    item: JsonObject = {}
    response: _Response | None = None
    error: Any = None


_EVENTS = msgspec.json.Decoder(_Event)


class _Reader:
    def __init__(self, reply: Assembly) -> None:
        self._reply = reply
        self._parts: dict[tuple[PartKind, str | int], Part] = {}

    def read(self, data: str) -> None:
        event = decode(data, _EVENTS)
        if kind := _DELTA_KINDS.get(event.type):
            part = self._find(kind, event.item_id, event.output_index) or self._latest(kind)
            self._remember(part, event.item_id, event.output_index)
            self._reply.write(part, str(event.delta or ""))
            return
        if event.error or event.type == "error":
            raise Rejection.in_stream(data)
        match event.type:
            case "response.output_item.added":
                self._read_item(event.item, event.output_index, done=False)
            case "response.output_item.done":
                self._read_item(event.item, event.output_index, done=True)
            case "response.reasoning_summary_part.added" if event.summary_index:
                if thought := self._find("reasoning", event.item_id, event.output_index):
                    self._reply.write(thought, "\n\n")
            case "response.completed" | "response.incomplete" | "response.failed":
                self._finish(event.type, event.response or _Response())
            case "response.queued" | "keepalive" if not self._reply.parts:
                self._reply.show_queued()

    def _find(self, kind: PartKind, *names: str | int | None) -> Part | None:
        """Servers omit the index, or change the id from event to event, so any name will do."""
        for name in names:
            if name is not None and (part := self._parts.get((kind, name))):
                return part
        return None

    def _remember(self, part: Part, *names: str | int | None) -> None:
        for name in names:
            if name is not None and name != "":
                self._parts[part.kind, name] = part

    def _latest(self, kind: PartKind) -> Part:
        parts = self._reply.parts
        return parts[-1] if parts and parts[-1].kind == kind else self._reply.begin(kind)

    def _is_unnamed(self, kind: PartKind) -> bool:
        return all(named_kind != kind for named_kind, _ in self._parts)

    def _read_item(self, raw: JsonObject, index: int | None, *, done: bool) -> None:
        kind = _ITEM_KINDS.get(str(raw.get("type")))
        if kind is None:
            return
        item = msgspec.convert(raw, _Item)
        names = (item.id, index, item.call_id)
        known = self._find(kind, *names) if done else None
        if done and not known and kind != "call" and self._is_unnamed(kind):
            known = self._latest(kind)
        part = known or self._reply.begin(kind)
        self._remember(part, *names)
        part.call_id = item.call_id or part.call_id
        part.name = item.name or part.name
        if done:
            self._reply.set_final_text(part, _text_of(item))
        if kind != "reasoning":
            kept = {"id": item.id, "phase": item.phase, "namespace": item.namespace}
            part.wire.update({name: value for name, value in kept.items() if value})
        elif done and (item.encrypted_content or item.content):
            # Nothing is stored, so an item with only an id or a summary could not be sent back.
            replayed = {name: value for name, value in raw.items() if value and name != "status"}
            part.wire.setdefault("item", {"summary": [], **replayed})

    def _finish(self, ending: str, response: _Response) -> None:
        if ending == "response.failed" or response.error:
            error = response.error or "the response failed"
            raise Rejection.in_stream(to_json({"error": error}).decode())
        # Azure may give the encrypted reasoning only here, and some gateways every item.
        streamed = {part.kind for part in self._reply.parts} - {"call"}
        for index, item in enumerate(response.output or ()):
            kind = _ITEM_KINDS.get(str(item.get("type")), "call")
            if kind not in streamed or self._find(kind, str(item.get("id")), index):
                self._read_item(item, index, done=True)
        if counts := response.usage:
            details = counts.input_tokens_details or _InputDetails()
            self._reply.usage = Usage(
                input_tokens=counts.input_tokens or 0,
                output_tokens=counts.output_tokens or 0,
                cache_read_tokens=details.cached_tokens or 0,
                cache_write_tokens=details.cache_write_tokens or 0,
                cost=float(counts.cost) if isinstance(counts.cost, int | float) else None,
            )
        if ending == "response.incomplete" or response.status == "incomplete":
            self._reply.finish(str((response.incomplete_details or {}).get("reason") or "length"))
        else:
            has_failed = response.status in ("failed", "cancelled")
            self._reply.finish(str(response.status) if has_failed else "completed")
        self._reply.closed = True


def _text_of(item: _Item) -> str:
    if item.summary:
        return "\n\n".join(piece.text or "" for piece in item.summary)
    pieces = [piece.text or piece.refusal or "" for piece in item.content or ()]
    return item.arguments or "".join(pieces)
