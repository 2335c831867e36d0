"""Signatures that tie a thinking block to all that came before it.

Moving `cache_control`, reordering tools and removing the oldest thinking blocks keep them valid.
"""

from covey.protocol.base import JsonObject
from covey.testing.checks import seal
from covey.testing.refusal import require

NO_THINKING = "first"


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
