"""Entries as plain text, for a model to read about rather than to take part in."""

from collections.abc import Iterable

from covey.protocol import events as ev
from covey.protocol.compaction import ContextSummary
from covey.protocol.senders import with_heading

CALL_BYTES = 8_000
"""How much of one call's arguments, or of its result, a summary is written from."""


def transcript(entries: Iterable[ev.Entry]) -> str:
    return "\n\n".join(filter(None, (as_text(entry, CALL_BYTES) for entry in entries)))


def as_text(entry: ev.Entry, call_bytes: int | None = None) -> str:
    """Empty for an entry that a model never sees. Reasoning is left out."""
    match entry:
        case ev.UserMessage():
            files = [f"[Attached file {file.name}]\n{file.text}" for file in entry.files]
            text = with_heading(entry.text, entry.sender)
            parts = ["[User]", *files, text, _mention_images(entry)]
        case ev.AssistantMessage():
            calls = [f"[Call of {c.name}] {clip(c.arguments, call_bytes)}" for c in entry.calls]
            parts = [entry.text and f"[Assistant]\n{entry.text}", *calls]
        case ev.ToolResult():
            heading = f"[Result of {entry.name}: {entry.state}]"
            parts = [heading, clip(entry.text, call_bytes), _mention_images(entry)]
        case ev.ContextNote():
            parts = ["[Note]", entry.text]
        case ContextSummary():
            parts = ["[Summary of what came before]", entry.text]
        case _:
            parts = []
    return "\n".join(filter(None, parts))


def clip(text: str, size: int | None) -> str:
    """The start and the end of a text that has more than `size` bytes."""
    data = text.encode()
    if size is None or len(data) <= size:
        return text
    start, end = data[: size // 2], data[len(data) - size // 2 :]
    gap = f"\n[{len(data) - size:,} bytes left out]\n"
    return start.decode(errors="ignore") + gap + end.decode(errors="ignore")


def _mention_images(entry: ev.UserMessage | ev.ToolResult) -> str:
    return f"[Images, not shown here: {len(entry.images)}]" if entry.images else ""
