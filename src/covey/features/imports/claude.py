"""Claude Code's files: a tree of lines, linked by `parentUuid`, amid much bookkeeping."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from covey.features.imports.history import (
    Compaction,
    Ending,
    History,
    Item,
    Notice,
    Prompt,
    Reply,
    Result,
)
from covey.features.imports.lines import Lines, milliseconds
from covey.protocol.content import Block, Reasoning, Text, ToolCall, Usage
from covey.protocol.events import Failure, TurnEnd

TITLE_BYTES = 65_536
"""Titles are appended, so the latest is near the end."""

# fmt: off
KNOWN_TYPES = frozenset({
    "user", "assistant", "attachment", "system", "progress", "summary", "custom-title", "ai-title",
    "agent-color", "agent-name", "agent-setting", "api-request", "api-request-blob",
    "api-request-shape", "atis-latch", "attribution-snapshot", "content-replacement", "cost-state",
    "file-history-snapshot", "last-prompt", "mode", "permission-mode", "pr-link", "queue-operation",
    "tag", "tools-used", "worktree-state",
})
# fmt: on

_ONLY_REMINDERS = re.compile(r"(?>\s*<(system-reminder|ide_\w+)>.*?</\1>)+\s*", re.DOTALL)
"""The group is atomic, so that text between two reminders never passes for a part of one."""
_NOTICE = re.compile(
    r"\s*<(task-notification|teammate-message|agent-message|cross-session-message|channel|tick"
    r"|bash-(notification|input|stdout|stderr)|user-prompt-submit-hook)[\s>]"
)
_COMMAND_PART = re.compile(r"<command-(name|args)>(.*?)</command-\1>", re.DOTALL)


class _Source(msgspec.Struct):
    data: str = ""


class _Block(msgspec.Struct):
    type: str
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: msgspec.Raw = msgspec.Raw(b"{}")
    tool_use_id: str = ""
    content: "str | list[_Block] | dict[str, object] | None" = None
    is_error: bool | None = None
    source: _Source | str | None = None


class _Usage(msgspec.Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class _Message(msgspec.Struct):
    content: str | list[_Block] = ""
    id: str | None = None
    model: str | None = None
    usage: _Usage | None = None


class _Attachment(msgspec.Struct, rename="camel"):
    type: str = ""
    prompt: str | list[_Block] | None = None
    command_mode: str = "prompt"


class _Origin(msgspec.Struct):
    kind: str = "human"


class _Line(msgspec.Struct, rename="camel"):
    type: str
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    """Links a compaction to what it replaces."""
    session_id: str = ""
    cwd: str = ""
    timestamp: datetime | None = None
    message: _Message | str | None = None
    attachment: _Attachment | None = None
    origin: _Origin | str | None = None
    is_sidechain: bool = False
    is_meta: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    custom_title: str = ""
    ai_title: str = ""
    summary: str = ""
    leaf_uuid: str = ""


@dataclass(eq=False)
class _Node:
    parent: "_Node | None"
    items: list[Item]


def read(path: Path, end: int | None = None) -> History | None:
    """None unless it holds a conversation of its own. A subagent's file is all side chain."""
    lines, titles = Lines(_Line), _Titles()
    history = History("claude", "", "")
    nodes: dict[str, _Node] = {}
    latest = None
    for line in lines.read(path, end):
        titles.note(line)
        if line.type not in KNOWN_TYPES:
            lines.skipped += 1
        if line.uuid and line.uuid not in nodes and not line.is_sidechain:
            history.cwd = history.cwd or line.cwd
            history.source_id = line.session_id or history.source_id
            parent_id = line.parent_uuid or line.logical_parent_uuid
            # A parent that is torn or was never written must not cut off all that came before.
            # Nor must a second root, which a resumed conversation may get.
            parent = nodes.get(parent_id or "", latest)
            latest = nodes[line.uuid] = _Node(parent, list(_items_of(line)))
    if not (history.source_id and history.cwd):
        return None
    if end is not None:
        for line in Lines(_Line).read_last(path, TITLE_BYTES):
            titles.note(line)
            if line.uuid and not line.is_sidechain:
                history.source_id = line.session_id or history.source_id
    history.items = _without_local_commands(_live_items(list(nodes.values())))
    history.given_title = titles.best(nodes)
    history.skipped_lines = lines.skipped
    return history


class _Titles:
    def __init__(self) -> None:
        self._custom = self._generated = ""
        self._by_leaf: dict[str, str] = {}

    def note(self, line: _Line) -> None:
        self._custom = line.custom_title or self._custom
        self._generated = line.ai_title or self._generated
        if line.type == "summary":
            self._by_leaf[line.leaf_uuid] = line.summary

    def best(self, nodes: dict[str, _Node]) -> str:
        """A file's `summary` lines may be about other files."""
        own = [summary for leaf, summary in self._by_leaf.items() if leaf in nodes]
        return self._custom or self._generated or (own[-1] if own else "")


def _live_items(nodes: list[_Node]) -> list[Item]:
    """What leads to the last thing said. A rewind leaves the rest behind.

    Parallel calls and their results hang beside that path, and belong to it.
    """
    live: set[_Node | None] = set()
    ancestor = next((node for node in reversed(nodes) if node.items), None)
    while ancestor:
        live.add(ancestor)
        ancestor = ancestor.parent
    items: list[Item] = []
    message_id = None
    for node in nodes:
        is_beside = node.parent in live and all(
            isinstance(item, Result) or (isinstance(item, Reply) and item.message_id == message_id)
            for item in node.items
        )
        if node in live or is_beside:
            live.add(node)
            items += node.items
            if node.items and isinstance(last := node.items[-1], Reply):
                message_id = last.message_id
    return items


def _without_local_commands(items: list[Item]) -> list[Item]:
    """Such as `/model`, which the program answers itself."""
    kept: list[Item] = []
    for item in items:
        if not (isinstance(item, Prompt) and item.text.startswith("<local-command-")):
            kept.append(item)
        elif kept and isinstance(command := kept[-1], Prompt) and command.text.startswith("/"):
            kept.pop()
    return kept


def _items_of(line: _Line) -> Iterator[Item]:
    time, message = milliseconds(line.timestamp), line.message
    match line.type, line.attachment:
        case "assistant", _ if isinstance(message, _Message):
            yield from _of_assistant(time, line, message)
        case "user", _ if isinstance(message, _Message) and not line.is_meta:
            yield from _of_user(time, line, _blocks(message.content))
        case "attachment", _Attachment("queued_command", prompt, "prompt"):
            yield from _of_user(time, line, _blocks(prompt))
        case "attachment", _Attachment("queued_command", prompt, "task-notification"):
            yield Notice(time, _text(_blocks(prompt)))


def _of_user(time: int, line: _Line, blocks: list[_Block]) -> Iterator[Item]:
    for block in blocks:
        if block.type == "tool_result":
            parts = _blocks(block.content)
            failed = bool(block.is_error)
            yield Result(time, block.tool_use_id, _text(parts), failed, _images(parts))
    text, images = _text(blocks), _images(blocks)
    if line.is_compact_summary:
        yield Compaction(time, text)
    elif text.startswith("[Request interrupted by user"):
        yield Ending(time, TurnEnd("cancelled"))
    elif text.startswith("<command-") and (command := dict(_COMMAND_PART.findall(text))):
        yield Prompt(time, f"{command.get('name', '')} {command.get('args', '')}".strip())
    elif _NOTICE.match(text) or (text.strip() and _is_from_program(line)):
        yield Notice(time, text)
    elif text.strip() or images:
        yield Prompt(time, text, images)


def _is_from_program(line: _Line) -> bool:
    return isinstance(line.origin, _Origin) and line.origin.kind != "human"


def _of_assistant(time: int, line: _Line, message: _Message) -> Iterator[Item]:
    blocks = _blocks(message.content)
    if line.is_api_error_message:
        yield Ending(time, TurnEnd("failed", Failure("provider", _text(blocks))))
    elif message.model != "<synthetic>":
        said = [converted for block in blocks if (converted := _said(block))]
        usage = None if message.usage is None else _usage(message.usage)
        yield Reply(time, said, message.id, usage)


def _said(block: _Block) -> Block | None:
    if block.type == "tool_use":
        return ToolCall(block.id, block.name, bytes(block.input).decode())
    if block.thinking.strip():
        return Reasoning(block.thinking)
    return Text(block.text) if block.text.strip() else None


def _usage(usage: _Usage) -> Usage:
    read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    return Usage(usage.input_tokens + read + written, usage.output_tokens, read, written)


def _blocks(content: object) -> list[_Block]:
    if isinstance(content, str):
        return [_Block("text", content)]
    return content if isinstance(content, list) else []


def _text(blocks: list[_Block]) -> str:
    texts = [block.text for block in blocks if block.type == "text"]
    return "\n".join(text for text in texts if not _ONLY_REMINDERS.fullmatch(text))


def _images(blocks: list[_Block]) -> list[str]:
    sources = [block.source for block in blocks if block.type == "image"]
    return [source.data for source in sources if isinstance(source, _Source)]
