"""Token counts without a tokenizer: four bytes of UTF-8 to a token."""

from collections.abc import Iterable, Sequence

import msgspec

from covey.protocol.compaction import ContextSummary
from covey.protocol.events import (
    AssistantMessage,
    ContextNote,
    ContextSetup,
    Entry,
    ToolResult,
    UserMessage,
)

BYTES_PER_TOKEN = 4
IMAGE_TOKENS = 1_500
_MESSAGE_TOKENS = 4


def estimate_tokens(entries: Iterable[Entry]) -> int:
    """Roughly what these entries add to a request."""
    return sum(text_tokens(entry) + image_count(entry) * IMAGE_TOKENS for entry in entries)


def image_count(entry: Entry) -> int:
    return len(entry.images) if isinstance(entry, UserMessage | ToolResult) else 0


def text_tokens(entry: Entry) -> int:
    """Reasoning is left out, since most providers drop that of earlier turns."""
    match entry:
        case ContextSetup():
            texts = [entry.system, msgspec.json.encode(entry.tools).decode()]
        case ContextNote():
            texts = [entry.text]
        case ContextSummary():
            texts = [entry.for_model]
        case UserMessage():
            texts = [entry.text, *(file.text for file in entry.files)]
        case AssistantMessage():
            texts = [entry.text, *(call.name + call.arguments for call in entry.calls)]
        case ToolResult():
            texts = [entry.text]
        case _:
            return 0
    size = sum(len(text.encode(errors="replace")) for text in texts)
    return _MESSAGE_TOKENS + size // BYTES_PER_TOKEN


def tokens_from_last_count(branch: Sequence[Entry]) -> int | None:
    """The provider's count of the latest step, with an estimate of what has been added since."""
    for index in reversed(range(len(branch))):
        if isinstance(message := branch[index], AssistantMessage):
            counted = message.usage.input_tokens + message.usage.output_tokens
            if not message.usage.input_tokens:
                return None
            return counted + estimate_tokens(branch[index + 1 :])
    return None
