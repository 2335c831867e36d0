"""Repairing the calls whose meaning is certain, before anything logs, judges or shows them."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

import msgspec
from msgspec.structs import replace

from covey.agents.native import dialects
from covey.agents.native.dialects import DIALECTS, Dialect, Fields, Translation, plain
from covey.agents.tools import Tool
from covey.machine import patches
from covey.protocol.content import ToolCall, WrittenCall
from covey.protocol.events import AssistantMessage

_TOOL_OF = {
    other: name for name, it in DIALECTS.items() for other in (plain(name), *it.tools.split())
}
_AROUND_A_NAME = re.compile(r"^(functions|default_api|tools)[.:]|<\|.*", re.DOTALL)
_PLACEHOLDER = re.compile(r'\A\{\s*\}\s*(?=[{"])|(?<=\})\s*\{\}\Z')
"""Some servers stream an empty object before or after the real arguments."""
_WRAPPERS = ("arguments", "parameters", "input", "args")
_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "array": (list,),
    "object": (dict,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
}


def repair_calls(reply: AssistantMessage, tools: Sequence[Tool[Any]], cwd: str) -> AssistantMessage:
    by_name = {tool.name: tool for tool in tools}
    blocks = [repair(it, by_name, cwd) if isinstance(it, ToolCall) else it for it in reply.blocks]
    return replace(reply, blocks=blocks)


def repair(call: ToolCall, tools: Mapping[str, Tool[Any]], cwd: str) -> ToolCall:
    """The call in Covey's words, with what the model wrote as its `original`; or else as it is."""
    # A RecursionError is from arguments nested too deeply, which the tool then refuses.
    with suppress(RecursionError, UnicodeEncodeError):
        if translation := _translate(call, tools, cwd):
            arguments = msgspec.json.encode(translation.fields).decode()
            with suppress(msgspec.DecodeError):
                written = msgspec.json.decode(call.arguments.strip() or "{}")
                if (translation.tool, translation.fields) == (call.name, written):
                    return call
            original = WrittenCall(call.name, call.arguments)
            return replace(call, name=translation.tool, arguments=arguments, original=original)
    return call


def _translate(call: ToolCall, tools: Mapping[str, Tool[Any]], cwd: str) -> Translation | None:
    written_name = call.name if call.name in tools else _AROUND_A_NAME.sub("", call.name).strip()
    value = _decoded(_PLACEHOLDER.sub("", call.arguments.strip()) or "{}")
    is_bare_patch = isinstance(value, str) and value.lstrip().startswith(patches.BEGIN)
    fields = {"input": value} if is_bare_patch else value
    if not isinstance(fields, dict):
        return None
    name = _tool_named(written_name, fields, tools)
    if name is None or name not in tools:
        return None
    schema = tools[name].spec.parameters
    translation = Translation(name, fields, written_name, cwd)
    if tools[name].is_foreign:
        translation.fields = _typed(fields, schema)
        return translation
    translation.fields = _unwrapped(fields, schema)
    dialect = DIALECTS.get(name, Dialect())
    _rename(translation.fields, dialect, schema)
    translation.fields = _typed(translation.fields, schema)
    if dialect.convert:
        converted = deepcopy(translation)
        dialect.convert(converted)
        translation = converted if converted.tool in tools else translation
    return translation


def _tool_named(name: str, fields: Fields, tools: Mapping[str, Tool[Any]]) -> str | None:
    if name in tools:
        return name
    if namesakes := [each for each in tools if plain(each) == plain(name)]:
        return namesakes[0] if len(namesakes) == 1 else None
    if plain(name) in dialects.EDITORS:
        return dialects.EDITOR_COMMANDS.get(str(fields.pop("command", None)))
    return _TOOL_OF.get(plain(name))


def _rename(fields: Fields, dialect: Dialect, schema: Fields) -> None:
    dialects.rename(fields, dict.fromkeys(schema.get("properties", ()), "") | dialect.arguments)
    remarks = f"{dialects.REMARKS} {dialect.remarks}".split()
    for key, value in list(fields.items()):
        is_idle = (
            value is None or plain(key) in remarks or dialect.defaults.get(plain(key)) == value
        )
        if is_idle and key not in schema.get("properties", ()):
            del fields[key]


def _decoded(text: str) -> object:
    """The value, however often it was encoded. A line break inside a string is taken as it is."""
    value: object = text
    with suppress(ValueError):
        while isinstance(value, str):
            value = json.loads(value, strict=False, parse_constant=int)
    return value


def _unwrapped(fields: Fields, schema: Fields) -> Fields:
    """Some servers put all of the arguments into a single one."""
    match list(fields.items()):
        case [(key, value)] if key in _WRAPPERS and key not in schema.get("properties", ()):
            inner = _decoded(value) if isinstance(value, str) else value
            return inner if isinstance(inner, dict) else fields
    return fields


def _typed(value: Any, schema: object) -> Any:
    """Decode each string that stands where the schema allows only another type."""
    if not isinstance(schema, dict):
        return value
    kinds = _JSON_TYPES.get(str(schema.get("type")), ())
    if kinds and isinstance(value, str) and type(decoded := _decoded(value)) in kinds:
        value = decoded
    if isinstance(value, list):
        return [_typed(item, schema.get("items")) for item in value]
    if isinstance(value, dict) and isinstance(properties := schema.get("properties"), dict):
        return {key: _typed(item, properties.get(key)) for key, item in value.items()}
    return value
