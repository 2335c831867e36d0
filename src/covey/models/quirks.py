"""What a server wants beyond its protocol, as learned from its refusals.

Servers that share a protocol differ by vendor, version, model and chat template, so no table
could list them. A refusal costs nothing, and usually names what was wrong.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from covey.models.effort import Level, levels_ruled_out
from covey.models.history import AssistantTurn, History, Said, Turn, UserTurn
from covey.models.rejections import TEMPLATE_FAULT, UNKNOWN_FIELD, Rejection
from covey.protocol.base import JsonObject, to_json
from covey.protocol.content import Block, Text, ToolCall, ToolSpec

_BASIC_KEYWORDS = {
    *("type", "title", "description", "properties", "required", "items", "enum"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
}
_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_DEEPEST = 6
_MOST_NODES = 2_000
_UPPER_BOUNDS = ("maxLength", "maxItems")
_LONG_BOUND = 2_000
_DATA_KEYWORDS = ("const", "default", "enum", "examples")

_BRIDGE = "I have read the results, and will go on."
_SHORT_ID = re.compile(r"[A-Za-z0-9]{9}")
_LONGEST_DESCRIPTION = 1_024

_OPTIONAL_FIELDS = (
    *("stream_options", "prompt_cache_key", "session_id", "cache_control"),
    *("store", "include", "strict"),
)
_OPTIONAL_MESSAGE_FIELDS = (
    *("reasoning_content", "reasoning_details", "reasoning", "thinking", "extra_content"),
)
_ROLE_ORDER = r"(?i)\broles?\b|alternat|successive|consecutive"
_SYSTEM_ROLE = r"(?i)system.{0,30}not (supported|allowed)|only user and assistant"
_CALL_ID = r"(?i)call.?ids?\b.{0,160}(length of 9|length 9|9 char)"
_TEXT_WITH_CALLS = r"(?i)content or tool_calls, but not both"
_REASONING_MISSING = (
    r"(?i)reasoning_content.{0,60}(missing|passed back)|missing .?reasoning_content"
)
_VAGUE = r"(?i)messages|conversation|\bturns?\b|\border\b|sequence|parameter|argument"
_SUMMARIES = r"(?i)reasoning.summar"
_EFFORT = r"(?i)effort|think|reasoning(?!_content|_details)"
_SCHEMA = r"(?i)schema|regex|grammar|function.?declarations|function.parameters|\btools\W{1,3}\d"
_TOOL_NUMBERS = (r"(?i)function.?declarations\W(\d+)", r"\btools\W{1,3}(\d+)", r"\bTool (\d+)")


def is_basic(schema: Any) -> bool:
    """Whether it has only the keywords that all providers know."""
    if not (isinstance(schema, dict) and schema.keys() <= _BASIC_KEYWORDS and "type" in schema):
        return False
    inner = [
        *schema.get("properties", {}).values(),
        *([schema["items"]] if "items" in schema else []),
    ]
    return schema["type"] in _TYPES and all(map(is_basic, inner))


def _without_long_bounds(schema: Any) -> Any:
    """Leave out the upper bounds that llama.cpp cannot compile.

    This cannot be learned from a refusal: some versions go on with no grammar for any tool.
    """
    if isinstance(schema, list):
        return list(map(_without_long_bounds, schema))
    if not isinstance(schema, dict):
        return schema
    kept: dict[str, Any] = {}
    for key, value in schema.items():
        if key == "properties" and isinstance(value, dict):
            kept[key] = {name: _without_long_bounds(each) for name, each in value.items()}
        elif key in _DATA_KEYWORDS:
            kept[key] = value
        elif not (key in _UPPER_BOUNDS and isinstance(value, int | float) and value >= _LONG_BOUND):
            kept[key] = _without_long_bounds(value)
    return kept


def plain_schema(schema: JsonObject) -> JsonObject:
    return _Simplifier(schema).simplify(schema | {"type": "object"}, 0)


class _Simplifier:
    def __init__(self, document: JsonObject) -> None:
        self._definitions = {**document.get("definitions", {}), **document.get("$defs", {})}
        self._nodes = 0
        """References may be circular, so both the depth and the size have a limit."""

    def simplify(self, schema: Any, depth: int) -> JsonObject:
        self._nodes += 1
        schema = self._first_form(schema)
        plain: JsonObject = {"type": _type_of(schema)}
        if isinstance(schema.get("description"), str):
            plain["description"] = schema["description"]
        values = schema.get("enum") or [schema.get("const")]
        if plain["type"] == "string" and all(value and isinstance(value, str) for value in values):
            plain["enum"] = values
        goes_deeper = depth < _DEEPEST and self._nodes < _MOST_NODES
        if plain["type"] == "array":
            items = schema.get("items")
            plain["items"] = self.simplify(items, depth + 1) if goes_deeper else {"type": "string"}
        elif plain["type"] == "object":
            properties = schema.get("properties", {}) if goes_deeper else {}
            plain["properties"] = {
                name: self.simplify(each, depth + 1) for name, each in properties.items()
            }
            if required := [name for name in schema.get("required", []) if name in properties]:
                plain["required"] = required
        return plain

    def _first_form(self, schema: Any) -> JsonObject:
        """The schema with its reference followed, and with the first of any choice of schemas."""
        form = dict(schema) if isinstance(schema, dict) else {}
        for _ in range(_DEEPEST):
            name = str(form.pop("$ref", "")).rpartition("/")[2]
            choices = [*form.pop("allOf", []), *form.pop("anyOf", []), *form.pop("oneOf", [])]
            for choice in (self._definitions.get(name), *choices):
                if isinstance(choice, dict) and choice.get("type") != "null":
                    form = choice | form
                    break
        return form


def _type_of(schema: JsonObject) -> str:
    given = schema.get("type")
    for kind in given if isinstance(given, list) else [given]:
        if kind in _TYPES:
            return str(kind)
    return "object" if "properties" in schema else "array" if "items" in schema else "string"


class Quirks(Struct, frozen=True):
    strict_roles: bool = False
    """The user's role may follow neither itself nor a tool's."""
    no_system_role: bool = False
    short_call_ids: bool = False
    """Mistral's rule: nine letters or digits."""
    no_text_with_calls: bool = False
    reasoning_in_every_reply: bool = False
    other_cap_name: bool = False
    omitted_fields: frozenset[str] = frozenset()
    missing_levels: frozenset[Level] = frozenset()
    plain_tools: frozenset[bytes] = frozenset()
    omitted_tools: frozenset[bytes] = frozenset()
    """Both sets hold whole tools as JSON, so a tool is tried again once it has changed."""

    def tools(self, tools: Sequence[ToolSpec]) -> list[ToolSpec]:
        if self.plain_tools:
            kept = [tool for tool in tools if to_json(tool) not in self.omitted_tools]
            tools = [_plain(tool) if to_json(tool) in self.plain_tools else tool for tool in kept]
        return [replace(tool, parameters=_without_long_bounds(tool.parameters)) for tool in tools]

    def names_of_omitted(self, tools: Sequence[ToolSpec]) -> list[str]:
        omitted = self.omitted_tools
        return [tool.name for tool in tools if omitted and to_json(tool) in omitted]

    def reshape(self, turn: Turn) -> list[Turn]:
        """The turn as this server takes it, which may be as several."""
        if isinstance(turn, AssistantTurn):
            blocks = turn.blocks
            if self.short_call_ids:
                blocks = [_with_short_id(block) for block in blocks]
            if self.no_text_with_calls and any(isinstance(block, ToolCall) for block in blocks):
                blocks = [block for block in blocks if not isinstance(block, Text)]
            return [AssistantTurn(blocks)]
        if self.short_call_ids:
            results = [replace(each, call_id=_short_id(each.call_id)) for each in turn.results]
            turn = UserTurn(results, turn.messages)
        return _alternating(turn) if self.strict_roles else [turn]


def guesses(
    quirks: Quirks, rejection: Rejection, level: Level | None, tools: Sequence[ToolSpec]
) -> Iterator[Quirks]:
    """The changes that the words of a refusal point to, the likeliest first."""
    says = rejection.says
    if rejection.is_overflow or not (rejection.is_bad_request or says(TEMPLATE_FAULT)):
        return
    if says(_SCHEMA) or _quoted_tools(rejection, tools):
        yield from _tool_guesses(quirks, rejection, tools)
    for pattern, cured in (
        (_CALL_ID, replace(quirks, short_call_ids=True)),
        (_TEXT_WITH_CALLS, replace(quirks, no_text_with_calls=True)),
        (_REASONING_MISSING, replace(quirks, reasoning_in_every_reply=True)),
        (_SYSTEM_ROLE, replace(quirks, no_system_role=True, strict_roles=True)),
        (_ROLE_ORDER, replace(quirks, strict_roles=True)),
        (_SUMMARIES, replace(quirks, omitted_fields=quirks.omitted_fields | {"summary"})),
    ):
        if says(pattern):
            yield cured
    if says(UNKNOWN_FIELD):
        yield from _field_guesses(quirks, rejection)
    if level and says(_EFFORT) and not rejection.is_about_earlier_reasoning:
        missing = levels_ruled_out(rejection.words, level)
        yield replace(quirks, missing_levels=quirks.missing_levels | missing)


def blind_guesses(quirks: Quirks, rejection: Rejection, history: History) -> Iterator[Quirks]:
    """The usual causes, for a refusal that only hints at the request, or that keeps coming."""
    if rejection.says(_VAGUE) or history.has_failed:
        yield replace(quirks, strict_roles=True)
        yield _with_plain(quirks, _unusual(history.setup.tools))


def _field_guesses(quirks: Quirks, rejection: Rejection) -> Iterator[Quirks]:
    in_a_message = rejection.says(r"\bmessages\b|assistant")
    for name in _OPTIONAL_FIELDS + (_OPTIONAL_MESSAGE_FIELDS if in_a_message else ()):
        if rejection.says(rf"\b{name}\b"):
            yield replace(quirks, omitted_fields=quirks.omitted_fields | {name})
    if rejection.says(r"\bmax_(completion_)?tokens\b"):
        yield replace(quirks, other_cap_name=True)


def _tool_guesses(
    quirks: Quirks, rejection: Rejection, tools: Sequence[ToolSpec]
) -> Iterator[Quirks]:
    """A refused tool gets a plain schema, and is left out only if that is refused too."""
    sent = [tool for tool in tools if to_json(tool) not in quirks.omitted_tools]
    culprits = _quoted_tools(rejection, sent) or _numbered_tool(rejection, sent)
    if not culprits:
        yield _with_plain(quirks, _unusual(sent))
        yield _with_plain(quirks, sent)
        return
    # Providers name one tool at a time. After the first, all of its kind are mended at once.
    changed = _with_plain(quirks, culprits + (_unusual(sent) if quirks.plain_tools else []))
    yield changed
    yield replace(changed, omitted_tools=quirks.omitted_tools | set(map(to_json, culprits)))


def _quoted_tools(rejection: Rejection, tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    names = re.findall(r"(?i)(?:function|tool) \\?['\"`]([\w-]+)", rejection.words)
    is_about_a_call = rejection.says(r"(?i)tool.?(call|use)|function.?call")
    return [] if is_about_a_call else [tool for tool in tools if tool.name in names]


def _numbered_tool(rejection: Rejection, tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    for pattern in _TOOL_NUMBERS:
        if found := re.search(pattern, rejection.words):
            number = int(found[1][:6])
            return list(tools[number : number + 1])
    return []


def _unusual(tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    return [tool for tool in tools if not is_basic(tool.parameters)]


def _with_plain(quirks: Quirks, tools: Sequence[ToolSpec]) -> Quirks:
    return replace(quirks, plain_tools=quirks.plain_tools | set(map(to_json, tools)))


def _plain(tool: ToolSpec) -> ToolSpec:
    description = tool.description[:_LONGEST_DESCRIPTION] or tool.name
    return ToolSpec(tool.name, description, plain_schema(tool.parameters))


def _alternating(turn: UserTurn) -> list[Turn]:
    """Results, then a word from the assistant, then all that the user's role has to say."""
    said = [Said(each.image_caption, each.images) for each in turn.results if each.images]
    said += turn.messages
    if not said:
        return [turn]
    text = "\n\n".join(each.text for each in said if each.text)
    merged = UserTurn(messages=[Said(text, [image for each in said for image in each.images])])
    if not turn.results:
        return [merged]
    results = UserTurn([replace(result, images=()) for result in turn.results])
    return [results, AssistantTurn([Text(_BRIDGE)]), merged]


def _with_short_id(block: Block) -> Block:
    return replace(block, id=_short_id(block.id)) if isinstance(block, ToolCall) else block


def _short_id(call_id: str) -> str:
    if _SHORT_ID.fullmatch(call_id):
        return call_id
    return hashlib.sha256(call_id.encode(errors="replace")).hexdigest()[:9]
