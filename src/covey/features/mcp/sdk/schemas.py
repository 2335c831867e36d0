"""Making a tool's schema one that providers accept: a single bad one fails every request."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from jsonschema import Draft202012Validator, SchemaError  # type: ignore[import-untyped]

from covey.protocol.base import JsonObject

_REFUSED_AT_ROOT = ("$schema", "$id", "enum", "const", "not", "if", "then", "else")
_WITH_ONE_SCHEMA = (
    *("items", "contains", "unevaluatedItems", "not", "if", "then", "else"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
)
_WITH_A_LIST = ("anyOf", "oneOf", "allOf", "prefixItems")
_WITH_A_TABLE = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_UNPORTABLE_REGEX = re.compile(r"\(\?(?!:)|\\[0-9ceghkpuzAGKPQRZ]|[*+?}]\+|\[\^?\]|\[[^\]]*\[")
"""Lookaround, flags, backreferences and the rest of what the engines of providers differ on."""


class UnusableSchemaError(Exception):
    pass


def adapt(schema: object) -> JsonObject:
    """An object with properties at the root. It may allow more than before; the server judges."""
    if schema is None:
        schema = {}
    if not isinstance(schema, dict):
        raise UnusableSchemaError("Its input schema is not a JSON object.")
    try:
        current = _modernised(schema)
        Draft202012Validator.check_schema(current, format_checker=None)
        root = _flattened(current, current)
    except SchemaError as error:
        place = "/".join(map(str, error.absolute_path))
        raise UnusableSchemaError(f"Its input schema is not valid at {place!r}.") from None
    except RecursionError:
        raise UnusableSchemaError("Its input schema is nested without end.") from None
    if not _may_be_object(root):
        raise UnusableSchemaError("Its input schema does not describe an object.")
    for name in root["properties"]:
        if not re.fullmatch("[A-Za-z0-9_.-]{1,64}", name):
            raise UnusableSchemaError(f"Providers refuse the name of its argument {name!r}.")
    kept = {key: value for key, value in root.items() if key not in _REFUSED_AT_ROOT}
    portable: JsonObject = _portable(kept | {"type": "object"}, kept)
    return portable


def _modernised(schema: Any) -> Any:
    """Reword what earlier drafts allowed, and give each array the `items` that OpenAI demands."""
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
    for keyword in ("required", "exclusiveMinimum", "exclusiveMaximum"):
        if keyword in schema and isinstance(schema[keyword], bool | None):
            del schema[keyword]
    if schema.get("type") == "array":
        schema.setdefault("items", {})
    return {key: _within(key, value, _modernised) for key, value in schema.items()}


def _portable(schema: Any, document: JsonObject) -> Any:
    """Without the patterns and references that a provider may fail to compile."""
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if "pattern" in schema and not _is_portable(schema["pattern"]):
        rule = f"Must match the regular expression {schema.pop('pattern')}"
        schema["description"] = f"{schema.get('description', '')} {rule}".lstrip()
    if not all(map(_is_portable, schema.get("patternProperties", {}))):
        del schema["patternProperties"]
        schema.pop("additionalProperties", None)
    if "$ref" in schema:
        try:
            _referred_to(schema["$ref"], document)
        except UnusableSchemaError:
            del schema["$ref"]
    change = partial(_portable, document=document)
    return {key: _within(key, value, change) for key, value in schema.items()}


def _is_portable(pattern: str) -> bool:
    if _UNPORTABLE_REGEX.search(pattern):
        return False
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return False
    return True


def _within(keyword: str, value: Any, change: Callable[[Any], Any]) -> Any:
    if keyword in _WITH_A_TABLE and isinstance(value, dict):
        return {name: change(each) for name, each in value.items()}
    if keyword in _WITH_A_LIST and isinstance(value, list):
        return [change(each) for each in value]
    return change(value) if keyword in _WITH_ONE_SCHEMA else value


def _flattened(schema: JsonObject | bool, document: JsonObject) -> JsonObject:
    """Without a reference or a choice of schemas, but with the properties of them all."""
    flat = dict(schema) if isinstance(schema, dict) else {}
    if reference := flat.pop("$ref", None):
        flat = _flattened(_referred_to(reference, document), document) | flat
    flat["properties"] = dict(flat.get("properties", {}))
    for keyword in ("allOf", "anyOf", "oneOf"):
        if parts := [_flattened(part, document) for part in flat.pop(keyword, [])]:
            _merge(flat, [part for part in parts if _may_be_object(part)], keyword == "allOf")
    return flat


def _merge(flat: JsonObject, parts: list[JsonObject], all_hold: bool) -> None:
    if not parts:
        raise UnusableSchemaError("Its input schema does not describe an object.")
    for name in dict.fromkeys(name for part in parts for name in part["properties"]):
        forms = [part["properties"][name] for part in parts if name in part["properties"]]
        distinct = [form for index, form in enumerate(forms) if form not in forms[:index]]
        flat["properties"].setdefault(name, {"anyOf": distinct} if distinct[1:] else distinct[0])
    demands = [set(part.get("required", [])) for part in parts]
    demanded = set.union(*demands) if all_hold else set.intersection(*demands)
    if demanded:
        flat["required"] = sorted({*flat.get("required", []), *demanded})


def _referred_to(reference: str, document: JsonObject) -> JsonObject:
    start, *steps = reference.split("/")
    target: Any = document if start == "#" else None
    for step in steps:
        key = step.replace("~1", "/").replace("~0", "~")
        if isinstance(target, list):
            target = {str(index): each for index, each in enumerate(target)}
        target = target.get(key) if isinstance(target, dict) else None
    if not isinstance(target, dict):
        raise UnusableSchemaError(f"Its input schema refers to {reference!r}, which is not in it.")
    return target


def _may_be_object(schema: JsonObject) -> bool:
    kinds = schema.get("type", "object")
    return "object" in (kinds if isinstance(kinds, list) else [kinds])
