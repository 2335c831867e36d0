"""OpenAI's Chat Completions protocol, and the dialects of the servers that imitate it."""

from collections.abc import Sequence

from covey.models.adapter import Adapter, EventReader, data_url
from covey.models.assembly import Assembly
from covey.models.effort import LEVELS, Level
from covey.models.history import AssistantTurn, UserTurn
from covey.models.openai_chat_stream import ChatReader
from covey.models.think_tags import CLOSING, OPENING
from covey.protocol.base import JsonObject
from covey.protocol.content import Image, Reasoning, Text, ToolCall
from covey.protocol.events import ContextSetup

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
