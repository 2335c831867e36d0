"""OpenAI's Chat Completions protocol, and the dialects of the servers that imitate it."""

from collections.abc import Sequence
from typing import Any

import msgspec

from covey.models.adapter import Adapter, EventReader, data_url
from covey.models.assembly import CLOSING, OPENING, Assembly, Part
from covey.models.effort import LEVELS, Level
from covey.models.history import AssistantTurn, UserTurn
from covey.models.rejections import Rejection
from covey.models.wire_json import decode, json_object
from covey.protocol.base import JsonObject, to_json
from covey.protocol.content import Image, Reasoning, Text, ToolCall, Usage
from covey.protocol.events import ContextSetup

_DETAIL_TEXTS = {"reasoning.text": "text", "reasoning.summary": "summary"}

_FOREIGN_CALL = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_DEFAULT_CAPS = {"deepseek": 256_000, "openrouter": 64_000}
"""Without one, DeepSeek may stop at 8,000, and OpenRouter asks for credit to cover the most."""
_THINKING_OFF: dict[str, JsonObject] = {
    "moonshot": {"thinking": {"type": "disabled"}},
    "zai": {"thinking": {"type": "disabled"}},
    "qwen": {"enable_thinking": False},
    "together": {"reasoning": {"enabled": False}},
    "vllm": {"chat_template_kwargs": {"enable_thinking": False}},
}
"""The presets that have a switch of their own in place of the level `none`."""


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: str | JsonObject | None = None


class _CallDelta(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: JsonObject | None = None


class _ContentPart(msgspec.Struct):
    text: str | None = None
    thinking: "str | list[_ContentPart] | None" = None


class _Delta(msgspec.Struct):
    content: str | list[_ContentPart] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[JsonObject] | None = None
    tool_calls: list[_CallDelta] | None = None
    extra_content: JsonObject | None = None


class _Choice(msgspec.Struct):
    delta: _Delta | None = None
    finish_reason: str | None = None
    native_finish_reason: Any = None
    error: Any = None


class _PromptDetails(msgspec.Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Counts(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    prompt_cache_hit_tokens: int | None = None
    cached_tokens: int | None = None
    cost: Any = None


class _GroqExtras(msgspec.Struct):
    usage: _Counts | None = None


class _Chunk(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: _Counts | None = None
    x_groq: _GroqExtras | None = None
    error: Any = None


_CHUNKS = msgspec.json.Decoder(_Chunk)


class ChatReader:
    def __init__(self, reply: Assembly) -> None:
        self._reply = reply
        self._text: Part | None = None
        self._reasoning: Part | None = None
        self._calls: list[Part] = []
        self._call_at: dict[int, Part] = {}

    def read(self, data: str) -> None:
        if data.strip() == "[DONE]":
            self._reply.stop = self._reply.stop or "end"
            self._reply.closed = True
            return
        chunk = decode(data, _CHUNKS)
        if chunk.error:
            raise Rejection.in_stream(data)
        if counts := chunk.usage or (chunk.x_groq and chunk.x_groq.usage):
            self._reply.usage = _usage(counts)
        if chunk.choices:
            choice = chunk.choices[0]
            if choice.error:
                raise Rejection.in_stream(to_json({"error": choice.error}).decode())
            if choice.delta:
                self._read_delta(choice.delta)
            if choice.finish_reason and choice.finish_reason != "null":  # as Qwen has sent it
                # OpenRouter passes some of Gemini's failures on as `stop`.
                native = str(choice.native_finish_reason)
                self._reply.finish(native if "MALFORMED" in native else choice.finish_reason)

    def _read_delta(self, delta: _Delta) -> None:
        if delta.reasoning_content or delta.reasoning or delta.reasoning_details:
            self._read_reasoning(delta)
        if isinstance(delta.content, list):
            for part in delta.content:
                self._read_part(part)
        else:
            self._read_text(delta.content or delta.refusal)
        for call in delta.tool_calls or ():
            self._read_call(call)
        if delta.extra_content and self._calls:
            self._calls[-1].wire.setdefault("extra_content", delta.extra_content)

    def _read_text(self, text: str | None) -> None:
        if text:
            self._text = self._text or self._reply.begin("text")
            self._reply.write(self._text, text)

    def _read_part(self, part: _ContentPart) -> None:
        """Mistral sends its content as a list, with the reasoning among it."""
        thought = part.thinking
        if isinstance(thought, list):
            thought = "".join(piece.text or "" for piece in thought)
        if thought:
            self._reasoning = self._reasoning or self._reply.begin("reasoning")
            self._reasoning.wire["field"] = "thinking"
            self._reply.write(self._reasoning, thought)
        self._read_text(part.text)

    def _read_reasoning(self, delta: _Delta) -> None:
        part = self._reasoning = self._reasoning or self._reply.begin("reasoning")
        text = delta.reasoning_content or delta.reasoning
        if text:
            part.wire["field"] = "reasoning_content" if delta.reasoning_content else "reasoning"
            self._reply.write(part, text)
        for detail in delta.reasoning_details or ():
            if not text:
                self._reply.write(part, str(detail.get("text") or detail.get("summary") or ""))
            _add_detail(part.wire.setdefault("item", []), detail)

    def _read_call(self, delta: _CallDelta) -> None:
        function = delta.function or _Function()
        call = self._continued_call(delta, function)
        if call is None:
            call = self._reply.begin("call")
            call.index = delta.index
            self._calls.append(call)
            # With no id of its own, it may be the call before it, sent again.
            if not delta.id and delta.index in self._call_at:
                call.call_id = self._call_at[delta.index].call_id
        if delta.index is not None:
            self._call_at[delta.index] = call
        call.call_id = call.call_id or delta.id or ""
        call.name = call.name or function.name or ""
        if delta.extra_content:
            call.wire["extra_content"] = delta.extra_content
        arguments = function.arguments
        if isinstance(arguments, dict):
            arguments = to_json(arguments).decode()
        self._reply.write(call, arguments)

    def _continued_call(self, delta: _CallDelta, function: _Function) -> Part | None:
        """Match by id, then by index, then take the last call. None means a new call."""
        at_index = None if delta.index is None else self._call_at.get(delta.index)
        same_id = [call for call in self._calls if delta.id and call.call_id == delta.id]
        if at_index and (not delta.id or at_index.call_id in ("", delta.id)):
            call = at_index
        elif same_id and not (function.name and delta.index is not None):
            call = same_id[-1]
        elif function.name and (delta.id or delta.index is not None):
            return None
        elif at_index or (delta.index is None and self._calls):
            call = at_index or self._calls[-1]
        else:
            return None
        # Some servers repeat the name in each delta; others send whole calls that look alike.
        starts_anew = function.name and call.name and function.arguments and _is_whole(call)
        return None if starts_anew else call


def _is_whole(call: Part) -> bool:
    is_closed = bool(call.pieces) and call.pieces[-1].rstrip().endswith("}")
    return is_closed and json_object(call.text) is not None


def _add_detail(details: list[JsonObject], fragment: JsonObject) -> None:
    """Join the fragments of one thought, because its signature covers the whole text."""
    key = _DETAIL_TEXTS.get(str(fragment.get("type")))
    last = details[-1] if details else {}
    same = all(last.get(name) == fragment.get(name) for name in ("type", "index"))
    if key and same and not last.get("signature"):
        text = f"{last.get(key) or ''}{fragment.get(key) or ''}"
        last.update({name: value for name, value in fragment.items() if value}, **{key: text})
    else:
        details.append(fragment)


def _usage(counts: _Counts) -> Usage:
    details = counts.prompt_tokens_details or _PromptDetails()
    prompt = counts.prompt_tokens or 0
    cached = details.cached_tokens or counts.prompt_cache_hit_tokens or counts.cached_tokens
    return Usage(
        input_tokens=prompt,
        # Gemini counts thinking only in the total.
        output_tokens=max(counts.completion_tokens or 0, (counts.total_tokens or 0) - prompt),
        cache_read_tokens=cached or 0,
        cache_write_tokens=details.cache_write_tokens or 0,
        cost=float(counts.cost) if isinstance(counts.cost, int | float) else None,
    )


class ChatAdapter(Adapter):
    PATH = "chat/completions"

    @property
    def default_cap(self) -> int | None:
        return _DEFAULT_CAPS.get(self.dialect)

    @property
    def levels(self) -> tuple[Level, ...]:
        if self.dialect == "deepseek":
            return ("none", "low", "high", "max")
        # A local server hands the level to a chat template, which ignores one that it lacks.
        is_local = self.provider.local and self.dialect not in ("openai", "openrouter")
        if is_local or self.dialect == "gemini":
            return ("none", "low", "medium", "high")
        return LEVELS

    def setup_fields(self, setup: ContextSetup) -> JsonObject:
        fields: JsonObject = {"stream_options": {"include_usage": True}}
        if setup.tools:
            fields["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": tool.name,
                        "description": tool.description,
                        "parameters": tool.parameters,
                    },
                }
                for tool in setup.tools
            ]
        return fields

    def step_fields(self, level: Level | None, cap: int | None, session_id: str) -> JsonObject:
        fields = dict(self._effort_fields(level)) if level else {}
        if cap:
            has_new_name = (self.dialect == "openai") != self.quirks.other_cap_name
            fields["max_completion_tokens" if has_new_name else "max_tokens"] = cap
        if self.dialect == "openai" and session_id:
            fields["prompt_cache_key"] = session_id
        if self.dialect == "openrouter" and session_id:
            fields["session_id"] = session_id
        if self.dialect == "openrouter" and "anthropic/" in self.model:
            fields["cache_control"] = {"type": "ephemeral"}
        return fields

    def _effort_fields(self, level: Level) -> JsonObject:
        preset = self.provider.name if self.provider.preset else ""
        match self.dialect:
            case "deepseek" if level == "none":
                return {"thinking": {"type": "disabled"}}
            case "deepseek":
                return {"thinking": {"type": "enabled"}, "reasoning_effort": level}
            case "openrouter":
                return {"reasoning": {"effort": level}}
            case "llamacpp" if level == "none":
                return {"chat_template_kwargs": {"enable_thinking": False}}
            case "llamacpp":
                variables = {"enable_thinking": True, "reasoning_effort": level}
                return {"chat_template_kwargs": variables}
        if level == "none" and preset in _THINKING_OFF:
            return _THINKING_OFF[preset]
        if preset == "qwen":
            return {"enable_thinking": True, "reasoning_effort": level}
        return {"reasoning_effort": level}

    def opening_messages(self, setup: ContextSetup) -> list[JsonObject]:
        return [{"role": "system", "content": setup.system}] if setup.system else []

    def user_messages(self, turn: UserTurn) -> list[JsonObject]:
        messages: list[JsonObject] = [
            {"role": "tool", "tool_call_id": result.call_id, "content": result.text}
            for result in turn.results
        ]
        # A tool message holds only text.
        messages += [
            _user_message(result.image_caption, result.images)
            for result in turn.results
            if result.images
        ]
        return messages + [_user_message(said.text, said.images) for said in turn.messages]

    def assistant_messages(self, turn: AssistantTurn) -> list[JsonObject]:
        omitted = self.quirks.omitted_fields
        text = "".join(block.text for block in turn.blocks if isinstance(block, Text))
        message: JsonObject = {"role": "assistant", "content": text}
        thoughts = [block for block in turn.blocks if isinstance(block, Reasoning)]
        self._add_reasoning(message, thoughts)
        if calls := [_call(block) for block in turn.blocks if isinstance(block, ToolCall)]:
            # Gemini signs only the first of parallel calls, and checks only that one.
            if self.dialect == "gemini":
                calls[0].setdefault("extra_content", _FOREIGN_CALL)
            message["tool_calls"] = [_without(omitted, call) for call in calls]
        return [_without(omitted, message)]

    def _add_reasoning(self, message: JsonObject, thoughts: Sequence[Reasoning]) -> None:
        """Reasoning goes back in the field that it came in."""
        texts = {"reasoning_content": ""} if self.dialect == "deepseek" else {}
        for thought in thoughts:
            wire = thought.wire or {}
            if "item" in wire:
                message.setdefault("reasoning_details", []).extend(wire["item"])
            else:
                texts[wire["field"]] = texts.get(wire["field"], "") + thought.text
        if self.quirks.reasoning_in_every_reply and not texts.get("reasoning_content"):
            texts["reasoning_content"] = " "  # Moonshot takes an empty one for a missing one
        if tagged := texts.pop("content", ""):
            message["content"] = f"{OPENING}{tagged}{CLOSING}\n\n{message['content']}"
        if (listed := texts.pop("thinking", "")) and "thinking" not in self.quirks.omitted_fields:
            thinking = {"type": "thinking", "thinking": _text_parts(listed)}
            message["content"] = [thinking, *_text_parts(message["content"])]
        message.update(texts)

    def reader(self, reply: Assembly) -> EventReader:
        return ChatReader(reply).read


def _user_message(text: str, images: Sequence[Image]) -> JsonObject:
    if not images:
        return {"role": "user", "content": text}
    content = _text_parts(text)
    content += [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in images]
    return {"role": "user", "content": content}


def _text_parts(text: str) -> list[JsonObject]:
    return [{"type": "text", "text": text}] if text else []


def _without(names: frozenset[str], fields: JsonObject) -> JsonObject:
    return {name: value for name, value in fields.items() if name not in names}


def _call(call: ToolCall) -> JsonObject:
    function = {"name": call.name, "arguments": call.arguments}
    encoded: JsonObject = {"id": call.id, "type": "function", "function": function}
    if call.wire:
        encoded["extra_content"] = call.wire["extra_content"]
    return encoded
