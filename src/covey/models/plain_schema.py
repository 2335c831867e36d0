"""A tool's schema cut down to what every provider takes. The tool still checks its arguments."""

from typing import Any

from covey.protocol.base import JsonObject

_BASIC_KEYWORDS = {
    *("type", "title", "description", "properties", "required", "items", "enum"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
}
_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_DEEPEST = 6
_MOST_NODES = 2_000


def is_basic(schema: Any) -> bool:
    """Whether it has only the keywords that all providers know."""
    if not (isinstance(schema, dict) and schema.keys() <= _BASIC_KEYWORDS and "type" in schema):
        return False
    inner = [
        *schema.get("properties", {}).values(),
        *([schema["items"]] if "items" in schema else []),
    ]
    return schema["type"] in _TYPES and all(map(is_basic, inner))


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
        """With a reference followed, and the first of a choice of schemas taken."""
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
