"""Codex's rollouts: a header, then what the model saw, amid events for Codex's own screens."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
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
from covey.features.imports.lines import COMPRESSED, Lines, is_history_file, milliseconds
from covey.protocol.content import Reasoning, Text, ToolCall, Usage
from covey.protocol.events import TurnEnd
from covey.settings.agent_homes import codex_home

FOLDERS = ("sessions", "archived_sessions")

KNOWN_LINES = frozenset(
    {"session_meta", "turn_context", "world_state", "token_usage_record", "event_msg", "compacted"}
)
ITEMS_LEFT_OUT = frozenset(
    {
        "ghost_snapshot",
        "web_search_call",
        "tool_search_call",
        "tool_search_output",
        "compaction",
        "context_compaction",
    }
)

_CONTEXT = re.compile(
    r"\s*(# AGENTS\.md instructions|</?(environment_context|user_instructions|turn_aborted|image"
    r"|skill|recommended_plugins|subagent_notification)\b)"
)
"""What Codex itself says in the user's role."""


class _Base(msgspec.Struct):
    thread_id: str
    end_ordinal_exclusive: int | None = None
    end_byte_offset: int | None = None


class _Meta(msgspec.Struct):
    id: str
    cwd: str
    originator: str | None = None
    source: object = None
    history_base: _Base | None = None


class _Header(msgspec.Struct, tag="session_meta"):
    payload: _Meta


class _Part(msgspec.Struct):
    text: str = ""
    image_url: str | None = None


class _Tokens(msgspec.Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    cached_input_tokens: int = 0


class _TokenInfo(msgspec.Struct):
    last_token_usage: _Tokens | None = None


class _Payload(msgspec.Struct):
    type: str = ""
    role: str = ""
    content: list[_Part] | str | None = None
    summary: list[_Part] | str | None = None
    call_id: str | None = None
    name: str | None = None
    namespace: str | None = None
    arguments: object = None
    input: object = None
    action: object = None
    output: list[_Part] | str | dict[str, object] | None = None
    message: object = None
    info: _TokenInfo | None = None
    num_turns: int = 0
    thread_name: str | None = None


class _Line(msgspec.Struct):
    type: str
    payload: _Payload
    timestamp: datetime | None = None
    ordinal: int | None = None


class _Name(msgspec.Struct):
    id: str
    thread_name: str


def header_of(path: Path) -> _Meta | None:
    header = next(Lines(_Header).read(path, end=1), None)
    return header.payload if header else None


def read(path: Path, end: int | None = None) -> History | None:
    """None unless it holds a conversation of its own, which a subagent's does not."""
    meta = header_of(path)
    if meta is None or (isinstance(meta.source, dict) and "subagent" in meta.source):
        return None
    history = History("codex", meta.id, meta.cwd, names_covey=meta.originator == "covey")
    lines = Lines(_Line)
    for file, cut in _lineage(path, history):
        for line in _lines_before(lines, file, cut, end):
            if not _apply(history, line):
                lines.skipped += 1
    history.given_title = _names(_home_of(path)).get(meta.id) or history.given_title
    history.skipped_lines = lines.skipped
    return history


def _lineage(path: Path, history: History) -> list[tuple[Path, _Base | None]]:
    """A fork's file holds only its own part. These are all its files, oldest first."""
    files: dict[Path, _Base | None] = {path: None}
    while (meta := header_of(path)) and (base := meta.history_base):
        found = next((file for file in _files_of(base, path) if file not in files), None)
        if found is None:
            history.lacks_start = True
            break
        path, files[found] = found, base
    return list(reversed(files.items()))


def _files_of(base: _Base, fork: Path) -> Iterator[Path]:
    """A name ends in the file's own id, which after a rewind is not that of its thread."""

    def is_base(file: Path) -> bool:
        name = file.name.removesuffix(COMPRESSED)
        return name.endswith(f"{base.thread_id}.jsonl") and is_history_file(file)

    yield from filter(is_base, fork.parent.iterdir())
    for home in (_home_of(fork), codex_home()):
        for folder in FOLDERS:
            yield from filter(is_base, (home / folder).rglob("*.jsonl*"))


def _lines_before(
    lines: Lines[_Line], path: Path, cut: _Base | None, end: int | None
) -> Iterator[_Line]:
    """Ordinals are preferred, since they survive a change of line ends."""
    first = next(Lines(_Line).read(path), None)
    ordinal = cut.end_ordinal_exclusive if cut and first and first.ordinal is not None else None
    if cut and ordinal is None and cut.end_byte_offset is not None:
        end = min(cut.end_byte_offset, end or cut.end_byte_offset)
    for line in lines.read(path, end):
        if ordinal is not None and (line.ordinal or 0) >= ordinal:
            return
        yield line


def _home_of(path: Path) -> Path:
    return next((folder.parent for folder in path.parents if folder.name in FOLDERS), path.parent)


def _names(home: Path) -> dict[str, str]:
    index = home / "session_index.jsonl"
    return _read_names(index, index.stat().st_mtime_ns) if index.is_file() else {}


@lru_cache(maxsize=1)
def _read_names(index: Path, _version: int) -> dict[str, str]:
    return {line.id: line.thread_name for line in Lines(_Name).read(index)}


def _apply(history: History, line: _Line) -> bool:
    """Whether the line is of a known kind."""
    time, payload = milliseconds(line.timestamp), line.payload
    match line.type:
        case "response_item":
            return _add_item(history.items, time, payload)
        case "event_msg":
            _apply_event(history, time, payload)
        case "compacted" if isinstance(payload.message, str) and payload.message:
            history.items.append(Compaction(time, payload.message))
    return line.type in KNOWN_LINES


def _add_item(items: list[Item], time: int, item: _Payload) -> bool:
    match item.type:
        case "message":
            items += _of_message(time, item)
        case "agent_message":  # From a subagent. It may be all encrypted.
            if text := _text(_parts(item.content)):
                items.append(Notice(time, text))
        case "reasoning":
            if thought := _text(_parts(item.summary) or _parts(item.content)):
                items.append(Reply(time, [Reasoning(thought)]))
        case "function_call" | "custom_tool_call" | "local_shell_call":
            items.append(Reply(time, [_call(item)]))
        case "function_call_output" | "custom_tool_call_output":
            parts = _parts(item.output)
            items.append(Result(time, item.call_id or "", _text(parts), images=_images(parts)))
        case _:
            return item.type in ITEMS_LEFT_OUT
    return True


def _apply_event(history: History, time: int, event: _Payload) -> None:
    """Most events only repeat an item."""
    items = history.items
    match event.type:
        case "token_count" if event.info and (used := event.info.last_token_usage):
            usage = Usage(used.input_tokens, used.output_tokens, used.cached_input_tokens)
            items.append(Reply(time, [], usage=usage))
        case "turn_aborted":
            items.append(Ending(time, TurnEnd("cancelled")))
        case "thread_rolled_back" if event.num_turns > 0:
            prompts = [at for at, item in enumerate(items) if isinstance(item, Prompt)]
            del items[min(prompts[-event.num_turns :], default=0) :]
        case "thread_name_updated":
            history.given_title = event.thread_name or ""


def _of_message(time: int, message: _Payload) -> Iterator[Item]:
    parts = _parts(message.content)
    if message.role == "assistant" and (text := _text(parts)):
        yield Reply(time, [Text(text)])
    elif message.role == "user" and _text(parts).lstrip().startswith("<subagent_notification>"):
        yield Notice(time, _text(parts))
    elif message.role == "user":
        text = _text([part for part in parts if not _CONTEXT.match(part.text)])
        if text or _images(parts):
            yield Prompt(time, text, _images(parts))


def _call(call: _Payload) -> ToolCall:
    name = "__".join(filter(None, (call.namespace, call.name))) or "shell"
    arguments = call.arguments or call.action or {"input": call.input}
    if not isinstance(arguments, str):
        arguments = msgspec.json.encode(arguments).decode()
    return ToolCall(call.call_id or "", name, arguments)


def _parts(content: list[_Part] | str | dict[str, object] | None) -> list[_Part]:
    if isinstance(content, dict):
        return [_Part(str(content.get("content", "")))]
    return [_Part(content)] if isinstance(content, str) else content or []


def _text(parts: list[_Part]) -> str:
    return "\n".join(part.text for part in parts if part.text.strip())


def _images(parts: list[_Part]) -> list[str]:
    return [part.image_url.partition(";base64,")[2] for part in parts if part.image_url]
