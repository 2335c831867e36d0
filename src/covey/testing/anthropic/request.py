"""Reads and judges a Messages request.

A signature ties a thinking block to all that came before it. Moving `cache_control`, reordering
tools and removing the oldest thinking blocks keep it valid.
"""

import json
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, takewhile

from covey.protocol.base import JsonObject
from covey.testing import checks
from covey.testing.checks import seal
from covey.testing.refusal import Refusal, require
from covey.testing.request import Message, ModelRequest, Picture, overflow, parts_of, text_of
from covey.testing.rules import Rules
from covey.testing.steps import Call

NO_THINKING = "first"

MAX_BODY_BYTES = 32 * 2**20
MAX_IMAGE_BYTES = 5 * 2**20
MANY_IMAGES = 20
MAX_CACHE_MARKS = 4
MIN_THINKING_BUDGET = 1024
BINDING_BETA = "thinking-binding-controls-2026-08-01"


def blocks_of(content: str | list[JsonObject]) -> list[JsonObject]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Binding:
    """Reads a request in order, and then signs the thinking of its reply."""

    def __init__(self, body: JsonObject) -> None:
        tools = [tool for tool in body.get("tools", []) if not tool.get("defer_loading")]
        self._history = seal(
            [_essence(block) for block in blocks_of(body.get("system") or [])],
            sorted(seal(_essence(tool)) for tool in tools),
        )
        self._prefix = self._history
        self._last_thinking = NO_THINKING
        self.mismatches: list[str] = []
        """Where the thinking blocks are that belong to another conversation."""
        for index, message in enumerate(body["messages"]):
            for position, block in enumerate(blocks_of(message["content"])):
                self._read(message["role"], block, f"messages.{index}.content.{position}")

    def sign(self, thinking: str) -> str:
        link = f"{self._prefix}.{self._last_thinking}"
        self._last_thinking = seal(link, thinking)
        return f"{link}.{self._last_thinking}"

    def _read(self, role: str, block: JsonObject, where: str) -> None:
        if block["type"] == "thinking":
            self._verify(block, where)
        elif block["type"] != "redacted_thinking":
            self._history = seal(self._history, role, _essence(block))
            if role != "assistant":
                self._prefix = self._history

    def _verify(self, block: JsonObject, where: str) -> None:
        link, _, digest = block["signature"].rpartition(".")
        require(
            digest == seal(link, block["thinking"]),
            f"{where}: Invalid `signature` in `thinking` block",
        )
        prefix, previous = link.split(".")
        if prefix != self._prefix or self._last_thinking not in (previous, NO_THINKING):
            self.mismatches.append(where)
        self._last_thinking = digest


def _essence(block: JsonObject) -> JsonObject:
    essence = {key: value for key, value in block.items() if key != "cache_control"}
    if block.get("type") == "tool_result":
        essence["content"] = [_essence(inner) for inner in blocks_of(block.get("content", []))]
    return essence


class AnthropicRequest(ModelRequest):
    protocol = "anthropic"

    @cached_property
    def _turns(self) -> list[tuple[str, list[JsonObject]]]:
        """The conversation, with neighbours of one role merged."""
        spoken = (message for message in self.body["messages"] if message["role"] != "system")
        return [
            (role, [block for message in messages for block in blocks_of(message["content"])])
            for role, messages in groupby(spoken, lambda message: message["role"])
        ]

    @property
    def system(self) -> str:
        return text_of(self.body.get("system"))

    @property
    def tools(self) -> dict[str, JsonObject]:
        return {tool["name"]: tool.get("input_schema", {}) for tool in self.body.get("tools", [])}

    def _read_messages(self) -> Iterator[Message]:
        """Each text block of the user's is a message, as it would be in the other protocols."""
        for role, blocks in self._turns:
            if role == "assistant":
                yield Message(
                    "assistant",
                    "".join(block["text"] for block in parts_of(blocks, "text")),
                    "".join(block["thinking"] for block in parts_of(blocks, "thinking")),
                    [
                        Call(use["name"], json.dumps(use["input"], ensure_ascii=False), use["id"])
                        for use in parts_of(blocks, "tool_use")
                    ],
                )
                continue
            for result in parts_of(blocks, "tool_result"):
                yield Message(
                    "tool",
                    text_of(result.get("content")),
                    images=_pictures(result.get("content")),
                    call_id=result["tool_use_id"],
                    is_error=result.get("is_error", False),
                )
            texts, images = [block["text"] for block in parts_of(blocks, "text")], _pictures(blocks)
            yield from (Message("user", text) for text in texts[:-1])
            if texts or images:
                yield Message("user", "".join(texts[-1:]), images=images)

    def check(self, rules: Rules) -> None:
        if len(self.raw) > MAX_BODY_BYTES:
            raise Refusal("Request exceeds the maximum size", 413, cause="overflow")
        require("anthropic-version" in self.headers, "anthropic-version: header is required")
        self._check_options(rules)
        self._check_messages(rules)
        self._check_pairing()
        max_side = 2000 if len(self.images) > MANY_IMAGES else 8000
        for image in self.images:
            checks.check_image(image, MAX_IMAGE_BYTES, max_side)
        self._check_thinking(rules)
        self._check_size(rules)

    def _check_options(self, rules: Rules) -> None:
        body = self.body
        for name in ("stream_options", "max_completion_tokens", "reasoning_effort"):
            require(name not in body, f"{name}: Extra inputs are not permitted")
        require(body["max_tokens"] >= 1, "max_tokens: Input should be greater than or equal to 1")
        require(
            body["max_tokens"] <= rules.max_output,
            f"max_tokens: {body['max_tokens']} > {rules.max_output}, which is the maximum allowed "
            f"number of output tokens for {self.model}",
        )
        checks.check_temperature(body)
        checks.check_fields(body, rules)
        checks.check_schema_keywords(self.tools.items(), rules, lookaround=True)
        self._check_effort(rules)
        if body.get("thinking", {}).get("type") == "enabled":
            require(
                MIN_THINKING_BUDGET <= body["thinking"]["budget_tokens"] < body["max_tokens"],
                f"thinking.budget_tokens must be at least {MIN_THINKING_BUDGET} and less than "
                "max_tokens",
            )
        tools = body.get("tools", [])
        own_tools = (tool for tool in tools if tool.get("type", "custom") == "custom")
        checks.check_tools(((t["name"], t["input_schema"]) for t in own_tools), max_name=128)
        blocks = [block for _, blocks in self._turns for block in blocks]
        markable = [body, *tools, *blocks_of(body.get("system", [])), *blocks]
        require(
            sum(1 for block in markable if block.get("cache_control")) <= MAX_CACHE_MARKS,
            f"A maximum of {MAX_CACHE_MARKS} blocks with cache_control may be provided.",
        )

    def _check_effort(self, rules: Rules) -> None:
        if rules.efforts is None:
            return
        require(
            "none" in rules.efforts or self.body.get("thinking", {}).get("type") != "disabled",
            '"thinking.type.disabled" is not supported for this model.',
        )
        level = self.body.get("output_config", {}).get("effort")
        require(
            level in (None, *rules.efforts), f"This model does not support effort level '{level}'."
        )

    def _check_messages(self, rules: Rules) -> None:
        require(self._turns, "messages: at least one message is required")
        require(
            self._turns[-1][0] == "user" or rules.prefill,
            "This model does not support assistant message prefill. "
            "The conversation must end with a user message.",
        )
        for block in blocks_of(self.body.get("system") or []):
            _check_block(block, "system")
        for index, message in enumerate(self.body["messages"]):
            where, role = f"messages.{index}", message["role"]
            require(
                role in ("user", "assistant") or (role == "system" and index > 0),
                f'{where}: Unexpected role "{role}".',
            )
            require(message["content"], f"{where}: all messages must have non-empty content")
            for block in blocks_of(message["content"]):
                _check_block(block, where)

    def _check_pairing(self) -> None:
        seen: set[str] = set()
        unanswered: list[str] = []
        for _, blocks in [*self._turns, ("user", [])]:
            leading = list(takewhile(lambda block: block["type"] == "tool_result", blocks))
            for result in leading:
                require(
                    result["tool_use_id"] in unanswered,
                    f"unexpected `tool_use_id` found in `tool_result` blocks: "
                    f"{result['tool_use_id']}. Each must have one corresponding `tool_use` block "
                    "in the previous message.",
                )
                unanswered.remove(result["tool_use_id"])
            require(
                not unanswered,
                "`tool_use` ids were found without `tool_result` blocks immediately after: "
                + ", ".join(unanswered),
            )
            require(
                len(leading) == len(parts_of(blocks, "tool_result")),
                "`tool_result` blocks must come first in their message.",
            )
            for use in parts_of(blocks, "tool_use"):
                require(use["id"] not in seen, "`tool_use` ids must be unique")
                seen.add(use["id"])
                unanswered.append(use["id"])

    def _check_thinking(self, rules: Rules) -> None:
        controls = self.body.get("thinking", {}).get("block_binding", {})
        require(
            not controls or BINDING_BETA in self.headers.get("anthropic-beta", ""),
            "thinking.block_binding: Extra inputs are not permitted",
        )
        if not any(parts_of(blocks, "thinking") for _, blocks in self._turns):
            return
        mismatches = Binding(self.body).mismatches
        forgiving = controls.get("prefix_mismatch_behavior") == "drop_block"
        if mismatches and rules.binds_thinking and not forgiving:
            raise Refusal(
                f"{mismatches[0]}: Invalid `signature` in `thinking` block. "
                "The block is bound to a different conversation."
            )

    def _check_size(self, rules: Rules) -> None:
        window, cap = rules.context_window, self.body["max_tokens"]
        if self.tokens > window:
            raise overflow(f"prompt is too long: {self.tokens} tokens > {window} maximum")
        if self.tokens + cap > window:
            raise overflow(
                f"input length and `max_tokens` exceed context limit: {self.tokens} + {cap} > "
                f"{window}, decrease input length or `max_tokens` and try again"
            )


def _pictures(content: str | list[JsonObject] | None) -> list[Picture]:
    sources = (block["source"] for block in parts_of(content, "image"))
    return [Picture(s["media_type"], s["data"]) for s in sources if s["type"] == "base64"]


def _check_block(block: JsonObject, where: str) -> None:
    match block["type"]:
        case "text":
            require(block["text"], f"{where}: text content blocks must be non-empty")
            require(
                block["text"].strip(),
                f"{where}: text content blocks must contain non-whitespace text",
            )
        case "thinking" | "redacted_thinking":
            require("cache_control" not in block, f"{where}: thinking cannot have cache_control")
        case "tool_use":
            checks.check_name(block["id"], f"{where}: tool_use.id")
            require(block["name"], f"{where}: tool_use.name must not be empty")
            require(
                isinstance(block["input"], dict),
                f"{where}: tool_use.input: Input should be a valid dictionary",
            )
        case "tool_result":
            require(
                block.get("content") or not block.get("is_error"),
                f"{where}: tool_result: content cannot be empty if `is_error` is true",
            )
            require(
                not (block.get("is_error") and parts_of(block.get("content"), "image")),
                f"{where}: tool_result: all content must be type `text` if `is_error` is true",
            )
            for inner in parts_of(block.get("content"), "text"):
                require(inner["text"], f"{where}: text content blocks must be non-empty")
