"""Token counts without a tokenizer: four bytes of UTF-8 to a token."""

from collections.abc import Iterable

import msgspec

from covey.protocol.events import (
    AssistantMessage,
    ContextNote,
    ContextSetup,
    Entry,
    ToolResult,
    UserMessage,
)

_IMAGE_TOKENS = 1_500
_MESSAGE_TOKENS = 4


def estimate_tokens(entries: Iterable[Entry]) -> int:
    """Roughly what these entries add to a request."""
    return sum(entry_tokens(entry) for entry in entries)


def entry_tokens(entry: Entry) -> int:
    """Reasoning is left out, since most providers drop that of earlier turns."""
    images = 0
    match entry:
        case ContextSetup():
            texts = [entry.system, msgspec.json.encode(entry.tools).decode()]
        case ContextNote():
            texts = [entry.text]
        case UserMessage():
            texts = [entry.text, *(file.text for file in entry.files)]
            images = len(entry.images)
        case AssistantMessage():
            texts = [entry.text, *(call.name + call.arguments for call in entry.calls)]
        case ToolResult():
            texts = [entry.text]
            images = len(entry.images)
        case _:
            return 0
    size = sum(len(text.encode(errors="replace")) for text in texts)
    return _MESSAGE_TOKENS + size // 4 + images * _IMAGE_TOKENS
