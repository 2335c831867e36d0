"""Reads and judges a Responses request."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from covey.protocol.base import JsonObject
from covey.testing import checks
from covey.testing.refusal import Refusal, require
from covey.testing.request import Message, ModelRequest, Picture, overflow, parts_of, text_of
from covey.testing.rules import Rules
from covey.testing.steps import Call

SYSTEM_ROLES = ("system", "developer")
CALLS = ("function_call", "custom_tool_call")
OUTPUTS = ("function_call_output", "custom_tool_call_output")
ID_PREFIXES = {"message": "msg", "function_call": "fc", "reasoning": "rs"}
ENCRYPTED_REASONING = "reasoning.encrypted_content"
MIN_OUTPUT_TOKENS = 16
MAX_CALL_ID = 64

AFTER_REASONING = "_after_"
"""The id of an item that reasoning led to ends with this and the reasoning's id."""


class ResponsesRequest(ModelRequest):
    protocol = "openai-responses"

    @cached_property
    def _items(self) -> list[JsonObject]:
        given = self.body["input"]
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return [{"type": "message", **item} for item in items]

    @property
    def system(self) -> str:
        texts = [
            text_of(i["content"])
            for i in self._items
            if i.get("role") in SYSTEM_ROLES and "content" in i
        ]
        return "\n".join(filter(None, [self.body.get("instructions"), *texts]))

    @property
    def tools(self) -> dict[str, JsonObject]:
        return {name: function.get("parameters") or {} for name, function in self._functions()}

    def _functions(self) -> Iterator[tuple[str, JsonObject]]:
        """A function in a namespace is named `NAMESPACE.NAME`, here and in a script's calls."""
        for tool in self.body.get("tools") or []:
            if tool["type"] == "function":
                yield tool["name"], tool
            elif tool["type"] == "namespace":
                yield from ((f"{tool['name']}.{inner['name']}", inner) for inner in tool["tools"])

    def _read_messages(self) -> list[Message]:
        messages: list[Message] = []

        def reply() -> Message:
            if not messages or messages[-1].role != "assistant":
                messages.append(Message("assistant"))
            return messages[-1]

        for item in self._items:
            if item["type"] in CALLS:
                arguments = item["arguments" if item["type"] == "function_call" else "input"]
                reply().calls.append(Call(item["name"], arguments, item["call_id"]))
            elif item["type"] in OUTPUTS:
                text, images = text_of(item["output"]), _pictures(item["output"])
                messages.append(Message("tool", text, images=images, call_id=item["call_id"]))
            elif item["type"] == "reasoning":
                reply().reasoning += text_of(item.get("summary"))
            elif item.get("role") == "assistant":
                reply().text += text_of(item["content"])
            elif item.get("role") == "user":
                content = item["content"]
                messages.append(Message("user", text_of(content), images=_pictures(content)))
        return messages

    def check(self, rules: Rules) -> None:
        require(self._items, "One of 'input' or 'previous_response_id' must be provided.")
        self._check_options(rules)
        for item, following in zip(self._items, [*self._items[1:], {}], strict=True):
            _check_item(item)
            if item["type"] == "reasoning":
                _check_reasoning(item, following)
        self._check_ids()
        self._check_pairing()
        for image in self.images:
            checks.check_image(image, checks.OPENAI_IMAGE_BYTES)
        if self.tokens > rules.context_window:
            raise overflow(
                "Your input exceeds the context window of this model. "
                "Please adjust your input and try again.",
                "context_length_exceeded",
            )

    def _check_options(self, rules: Rules) -> None:
        body = self.body
        for name in ("messages", "max_tokens", "max_completion_tokens", "reasoning_effort"):
            require(name not in body, f"Unsupported parameter: '{name}'.", "unsupported_parameter")
        require(
            not body.get("previous_response_id"),
            "Previous response not found.",
            "previous_response_not_found",
        )
        cap = body.get("max_output_tokens")
        require(
            cap is None or MIN_OUTPUT_TOKENS <= cap <= rules.max_output,
            f"Invalid 'max_output_tokens': expected {MIN_OUTPUT_TOKENS} to {rules.max_output}.",
        )
        checks.check_temperature(body)
        checks.check_tools(
            (tool["name"], tool.get("parameters") or {"type": "object"})
            for tool in body.get("tools") or []
            if tool["type"] == "function"
        )
        checks.check_fields(body, rules)
        checks.check_effort((body.get("reasoning") or {}).get("effort"), rules)
        checks.check_schema_keywords(self.tools.items(), rules, lookaround=False)
        for _, function in self._functions():
            checks.check_strict_schema(function)

    def _check_ids(self) -> None:
        ids = Counter(item["id"] for item in self._items if item.get("id"))
        for item_id, count in ids.items():
            require(count == 1, f"Duplicate item found with id {item_id}.")
            _, _, reasoning_id = item_id.partition(AFTER_REASONING)
            require(
                not reasoning_id or reasoning_id in ids,
                f"Item '{item_id}' was provided without its required 'reasoning' item: "
                f"'{reasoning_id}'.",
            )

    def _check_pairing(self) -> None:
        unanswered: Counter[str] = Counter()
        for item in self._items:
            if item["type"] in CALLS:
                unanswered[item["call_id"]] += 1
            elif item["type"] in OUTPUTS:
                require(
                    unanswered[item["call_id"]],
                    f"No tool call found for function call output with call_id {item['call_id']}.",
                )
                unanswered[item["call_id"]] -= 1
        for call_id, count in unanswered.items():
            require(not count, f"No tool output found for function call {call_id}.")


def _pictures(content: str | list[JsonObject]) -> list[Picture]:
    return Picture.from_urls(part.get("image_url", "") for part in parts_of(content, "input_image"))


def _check_item(item: JsonObject) -> None:
    if (prefix := ID_PREFIXES.get(item["type"])) and item.get("id"):
        require(
            item["id"].startswith(prefix),
            f"Invalid id '{item['id']}'. Expected an ID that begins with '{prefix}'.",
        )
    if item["type"] == "function_call":
        require(
            0 < len(item["call_id"]) <= MAX_CALL_ID,
            f"Invalid 'call_id': it must have 1 to {MAX_CALL_ID} characters.",
        )
        checks.check_name(item["name"], "Function name")
        checks.check_arguments(item["arguments"])
    elif item["type"] == "message":
        role, content = item["role"], item["content"]
        require(role in (*SYSTEM_ROLES, "user", "assistant"), f"Invalid role: '{role}'.")
        require(content, "Invalid 'content': it must not be empty.")
        inputs = ("input_text", "input_image", "input_file")
        kinds = ("output_text", "refusal") if role == "assistant" else inputs
        for part in [] if isinstance(content, str) else content:
            require(part["type"] in kinds, f"Invalid value: '{part['type']}'. Supported: {kinds}.")


def _check_reasoning(item: JsonObject, following: JsonObject) -> None:
    item_id = item.get("id")
    require("summary" in item, "Missing required parameter: 'summary'.")
    if not item.get("encrypted_content"):
        raise Refusal(
            f"Item with id '{item_id}' not found. Items are not persisted when `store` is set to "
            "false.",
            404,
        )
    own_id, _, signature = item["encrypted_content"].partition(".")
    require(
        signature == checks.seal(own_id) and item_id in (None, own_id),
        f"The encrypted content for item {item_id} could not be verified.",
        "invalid_encrypted_content",
    )
    require(
        following.get("type") in (*CALLS, "reasoning") or following.get("role") == "assistant",
        f"Item '{item_id}' of type 'reasoning' was provided without its required following item.",
    )
