"""Reads and judges a Chat Completions request."""

import re
from collections.abc import Iterator
from itertools import pairwise

from covey.protocol.base import JsonObject
from covey.testing import checks
from covey.testing.refusal import Refusal, require
from covey.testing.request import Message, ModelRequest, Picture, overflow, parts_of, text_of
from covey.testing.rules import Dialect, Rules
from covey.testing.steps import Call

SYSTEM_ROLES = ("system", "developer")
MAX_CALL_ID = 40
FOREIGN_CALL_SIGNATURE = "skip_thought_signature_validator"

OVERFLOW_WORDING: dict[Dialect, str] = {
    "gemini": "The input token count ({prompt}) exceeds the maximum number of tokens allowed "
    "({window}).",
    "llamacpp": "request ({prompt} tokens) exceeds the available context size ({window} tokens), "
    "try increasing it",
    "openrouter": "This endpoint's maximum context length is {window} tokens. However, you "
    "requested about {total} tokens ({prompt} of text input, {cap} in the output).",
    "qwen": "<400> InternalError.Algo.InvalidParameter: Range of input length should be "
    "[1, {window}]",
    "zai": "Prompt exceeds max length",
    "copilot": "prompt token count of {prompt} exceeds the limit of {window}",
    "generic": "This model's maximum context length is {window} tokens. However, you requested "
    "{total} tokens ({prompt} in the messages, {cap} in the completion). Please reduce the length "
    "of the messages or completion.",
}


class ChatRequest(ModelRequest):
    protocol = "openai-chat"

    @property
    def system(self) -> str:
        messages = self.body["messages"]
        return "\n".join(text_of(m["content"]) for m in messages if m["role"] in SYSTEM_ROLES)

    @property
    def tools(self) -> dict[str, JsonObject]:
        return dict(self._schemas())

    def _functions(self) -> list[JsonObject]:
        """The tools, without those that OpenRouter runs itself."""
        tools = self.body.get("tools") or []
        return [tool for tool in tools if not tool.get("type", "").startswith("openrouter:")]

    def _schemas(self) -> Iterator[tuple[str, JsonObject]]:
        for tool in self._functions():
            yield tool["function"]["name"], tool["function"].get("parameters", {"type": "object"})

    def _read_messages(self) -> Iterator[Message]:
        for message in self.body["messages"]:
            if message["role"] in SYSTEM_ROLES:
                continue
            content = message.get("content")
            urls = (part["image_url"]["url"] for part in parts_of(content, "image_url"))
            yield Message(
                message["role"],
                text_of(content),
                message.get("reasoning_content") or text_of(message.get("reasoning_details")),
                [
                    Call(call["function"]["name"], call["function"]["arguments"], call["id"])
                    for call in message.get("tool_calls") or []
                ],
                Picture.from_urls(urls),
                message.get("tool_call_id", ""),
            )

    def check(self, rules: Rules) -> None:
        messages = self.body["messages"]
        require(messages, "Invalid 'messages': empty array.", "empty_array")
        self._check_options(rules)
        for index, message in enumerate(messages):
            _check_message(message, index, rules.dialect)
        _check_pairing(messages)
        if rules.alternates_roles:
            _check_alternation(messages)
        for image in self.images:
            checks.check_image(image, checks.OPENAI_IMAGE_BYTES)
        match rules.dialect:
            case "openai":
                self._check_openai()
            case "deepseek":
                self._check_deepseek()
            case "gemini":
                _check_thought_signatures(messages)
            case "openrouter":
                _check_reasoning_details(messages)
                self._check_balance(rules)
            case "mistral":
                _check_mistral(messages)
            case "moonshot":
                _check_reasoning_of_calls(messages)
        self._check_size(rules)

    def _check_options(self, rules: Rules) -> None:
        body = self.body
        require(body.get("tools") != [], "Invalid 'tools': empty array.", "empty_array")
        require(
            body.get("tools") or "tool_choice" not in body,
            "'tool_choice' is only allowed when 'tools' are specified.",
        )
        require(
            body.get("stream") or "stream_options" not in body,
            "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
        )
        require(
            "max_tokens" not in body or "max_completion_tokens" not in body,
            "Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported.",
        )
        require(
            self._cap is None or 1 <= self._cap <= rules.max_output,
            f"max_tokens is too large: {self._cap}. This model supports at most "
            f"{rules.max_output} completion tokens.",
        )
        checks.check_fields(body, rules)
        checks.check_effort(
            body.get("reasoning_effort") or body.get("reasoning", {}).get("effort"), rules
        )
        checks.check_tools(self._schemas())
        lookaround = rules.dialect not in ("openai", "deepseek")
        checks.check_schema_keywords(self._schemas(), rules, lookaround=lookaround)
        for tool in self._functions():
            checks.check_strict_schema(tool["function"])

    @property
    def _cap(self) -> int | None:
        cap: int | None = self.body.get("max_completion_tokens", self.body.get("max_tokens"))
        return cap

    def _check_openai(self) -> None:
        require(
            "max_tokens" not in self.body,
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead.",
            "unsupported_parameter",
        )
        for name in ("thinking", "reasoning"):
            require(name not in self.body, f"Unknown parameter: '{name}'.", "unknown_parameter")
        checks.check_temperature(self.body)

    def _check_deepseek(self) -> None:
        require("max_completion_tokens" not in self.body, "Use 'max_tokens' to limit the output.")
        thinking = self.body.get("thinking", {}).get("type") != "disabled"
        for message in self.body["messages"]:
            require(message.get("content") is not None, "Invalid message: content must be set")
            if message["role"] == "assistant" and thinking and self.body.get("tools"):
                require(
                    message.get("reasoning_content") is not None,
                    "The `reasoning_content` in the thinking mode must be passed back to the API.",
                )

    def _check_balance(self, rules: Rules) -> None:
        cap, affordable = self._cap or rules.max_output, rules.affordable_tokens
        if affordable is not None and cap > affordable:
            raise Refusal(
                f"This request requires more credits, or fewer max_tokens. You requested up to "
                f"{cap} tokens, but can only afford {affordable}.",
                402,
            )

    def _check_size(self, rules: Rules) -> None:
        if rules.dialect == "ollama":
            return
        cap = (
            0
            if rules.dialect in ("gemini", "llamacpp", "qwen", "zai", "copilot")
            else self._cap or 0
        )
        total = self.tokens + cap
        if total > rules.context_window:
            wording = OVERFLOW_WORDING.get(rules.dialect, OVERFLOW_WORDING["generic"])
            codes = {"openai": "context_length_exceeded", "llamacpp": "exceed_context_size_error"}
            raise overflow(
                wording.format(
                    window=rules.context_window, prompt=self.tokens, cap=cap, total=total
                ),
                codes.get(rules.dialect),
            )


def _check_message(message: JsonObject, index: int, dialect: Dialect) -> None:
    role, content, where = message["role"], message.get("content"), f"messages[{index}]"
    roles = ("system", "user", "assistant", "tool", *(["developer"] if dialect == "openai" else []))
    require(role in roles, f"Invalid '{where}.role': {role!r} is not one of {roles}.")
    require(
        role != "system" or index == 0 or dialect == "openai",
        "System message must be at the beginning.",
    )
    require(
        role == "user" or not parts_of(content, "image_url"),
        f"Invalid '{where}': image URLs are only allowed for messages with role 'user'.",
    )
    require(message.get("tool_calls") != [], f"Invalid '{where}.tool_calls': empty array.")
    require(
        all(part["text"] for part in parts_of(content, "text")),
        f"Invalid '{where}.content': text parts must not be empty.",
    )
    if role == "assistant":
        require(
            content or message.get("tool_calls") or (content == "" and _has_reasoning(message)),
            f"Invalid '{where}': an assistant message needs content or tool_calls.",
        )
    else:
        may_be_empty = role == "tool" and dialect != "deepseek"
        require(content or (may_be_empty and content == ""), f"Invalid '{where}': empty content.")
    for call in message.get("tool_calls") or []:
        require(call["type"] == "function", f"Invalid '{where}.tool_calls': unknown type.")
        require(
            0 < len(call["id"]) <= MAX_CALL_ID,
            f"Invalid '{where}.tool_calls': an id must have 1 to {MAX_CALL_ID} characters.",
        )
        checks.check_name(call["function"]["name"], "Function name")
        checks.check_arguments(call["function"]["arguments"], 500 if dialect == "llamacpp" else 400)


def _has_reasoning(message: JsonObject) -> bool:
    return bool(message.get("reasoning_content") or message.get("reasoning_details"))


def _check_pairing(messages: list[JsonObject]) -> None:
    unanswered: list[str] = []
    for message in messages:
        if message["role"] == "tool":
            require(
                message["tool_call_id"] in unanswered,
                "Messages with role 'tool' must be a response to a preceding message with "
                "'tool_calls'.",
            )
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        else:
            unanswered = [call["id"] for call in message.get("tool_calls") or []]
            require(len(set(unanswered)) == len(unanswered), "Duplicate value for 'tool_call_id'.")
    if unanswered:
        raise Refusal(
            "An assistant message with 'tool_calls' must be followed by tool messages responding "
            f"to each 'tool_call_id'. These did not have response messages: {', '.join(unanswered)}"
        )


def _check_alternation(messages: list[JsonObject]) -> None:
    """Templates that take tools skip calls and results. llama.cpp reports a refusal as a 500."""
    spoken = [
        m["role"] for m in messages if m["role"] in ("user", "assistant") and "tool_calls" not in m
    ]
    if any((role == "user") != (index % 2 == 0) for index, role in enumerate(spoken)):
        raise Refusal("Conversation roles must alternate user/assistant/user/assistant/...", 500)


def _check_mistral(messages: list[JsonObject]) -> None:
    roles = [message["role"] for message in messages]
    require(("tool", "user") not in pairwise(roles), "Unexpected role 'user' after role 'tool'")
    require(roles[-1] != "assistant", "Expected last role User or Tool but got assistant")
    for call in (call for message in messages for call in message.get("tool_calls") or []):
        require(
            re.fullmatch("[a-zA-Z0-9]{9}", call["id"]),
            f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9.",
        )


def _check_reasoning_of_calls(messages: list[JsonObject]) -> None:
    for index, message in enumerate(messages):
        require(
            message.get("reasoning_content") or "tool_calls" not in message,
            "thinking is enabled but reasoning_content is missing in assistant tool call message "
            f"at index {index}",
        )


def _check_thought_signatures(messages: list[JsonObject]) -> None:
    """Gemini signs the first call of each reply, and insists on those of the current turn."""
    last_prompt = max((i for i, m in enumerate(messages) if m["role"] == "user"), default=0)
    for index, message in enumerate(messages):
        for call in (message.get("tool_calls") or [])[:1]:
            signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
            require(
                signature or index < last_prompt,
                "Function call is missing a thought_signature in functionCall parts.",
            )
            valid = (None, FOREIGN_CALL_SIGNATURE, checks.seal(call["function"]["name"]))
            require(signature in valid, "Corrupted thought signature.")


def _check_reasoning_details(messages: list[JsonObject]) -> None:
    """A signature covers the whole text, whether or not the client joined the streamed pieces."""
    for message in messages:
        text = ""
        for detail in message.get("reasoning_details") or []:
            text += detail.get("text") or ""
            if detail.get("signature"):
                require(
                    detail["signature"] == checks.seal(text),
                    "Invalid `signature` in `thinking` block",
                )
                text = ""
        require(not text, "Invalid `signature` in `thinking` block: it is missing")
