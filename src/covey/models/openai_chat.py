"""OpenAI's Chat Completions protocol, and the dialects of the servers that imitate it."""

from collections.abc import Sequence

from covey.models.adapter import Adapter, EventReader, data_url
from covey.models.assembly import Assembly
from covey.models.history import AssistantTurn, UserTurn
from covey.models.openai_chat_stream import ChatReader
from covey.protocol.base import Effort, JsonObject
from covey.protocol.content import Image, Reasoning, Text, ToolCall
from covey.protocol.events import ContextSetup

_FOREIGN_CALL = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_DEEPSEEK_EFFORTS = {"low": "low", "medium": "high", "high": "high", "max": "max"}


class ChatAdapter(Adapter):
    PATH = "chat/completions"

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

    def step_fields(self, effort: Effort, cap: int | None, cache_key: str) -> JsonObject:
        fields = {} if effort == "default" else self._effort_fields(effort)
        if cap:
            fields["max_completion_tokens" if self.dialect == "openai" else "max_tokens"] = cap
        if self.dialect == "openai" and cache_key:
            fields["prompt_cache_key"] = cache_key
        if self.dialect == "openrouter" and "anthropic/" in self.model:
            fields["cache_control"] = {"type": "ephemeral"}
        return fields

    def _effort_fields(self, effort: Effort) -> JsonObject:
        highest = "xhigh" if self.dialect in ("openai", "openrouter") else "high"
        level = {"off": "none", "max": highest}.get(effort, effort)
        match self.dialect:
            case "deepseek" if effort == "off":
                return {"thinking": {"type": "disabled"}}
            case "deepseek":
                level = _DEEPSEEK_EFFORTS[effort]
                return {"thinking": {"type": "enabled"}, "reasoning_effort": level}
            case "openrouter":
                return {"reasoning": {"effort": level}}
            case "llamacpp" if effort == "off":
                return {"chat_template_kwargs": {"enable_thinking": False}}
            case "llamacpp":
                variables = {"enable_thinking": True, "reasoning_effort": level}
                return {"chat_template_kwargs": variables}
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
            _user_message(f"From the tool call {result.call_id}:", result.images)
            for result in turn.results
            if result.images
        ]
        return messages + [_user_message(said.text, said.images) for said in turn.messages]

    def assistant_messages(self, turn: AssistantTurn) -> list[JsonObject]:
        message: JsonObject = {"role": "assistant", "content": ""}
        if self.dialect == "deepseek":
            message["reasoning_content"] = ""
        calls = []
        for block in turn.blocks:
            wire = block.wire or {}
            if isinstance(block, Text):
                message["content"] += block.text
            elif not isinstance(block, Reasoning):
                calls.append(_call(block))
            elif "item" in wire:
                message.setdefault("reasoning_details", []).extend(wire["item"])
            else:
                message[wire["field"]] = message.get(wire["field"], "") + block.text
        if calls:
            message["tool_calls"] = calls
            # Gemini signs only the first of parallel calls, and checks only that one.
            if self.dialect == "gemini":
                calls[0].setdefault("extra_content", _FOREIGN_CALL)
        return [message]

    def reader(self, reply: Assembly) -> EventReader:
        return ChatReader(reply, self.dialect).read


def _user_message(text: str, images: Sequence[Image]) -> JsonObject:
    if not images:
        return {"role": "user", "content": text}
    content: list[JsonObject] = [{"type": "text", "text": text}] if text else []
    content += [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in images]
    return {"role": "user", "content": content}


def _call(call: ToolCall) -> JsonObject:
    function = {"name": call.name, "arguments": call.arguments}
    encoded: JsonObject = {"id": call.id, "type": "function", "function": function}
    if call.wire:
        encoded["extra_content"] = call.wire["extra_content"]
    return encoded
