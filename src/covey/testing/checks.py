"""Rules that the protocols share."""

import base64
import hashlib
import io
import json
import re
from collections.abc import Iterable, Iterator

from covey.protocol.base import JsonObject
from covey.testing.refusal import Refusal, require
from covey.testing.request import Picture
from covey.testing.rules import Rules

IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
OPENAI_IMAGE_BYTES = 20 * 2**20


def seal(*values: object) -> str:
    """A digest that stands in for a provider's signature."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


def check_name(name: str, what: str, max_length: int = 64) -> None:
    pattern = f"^[a-zA-Z0-9_-]{{1,{max_length}}}$"
    require(re.fullmatch(pattern, name), f"{what} {name!r} should match pattern '{pattern}'")


def check_tools(tools: Iterable[tuple[str, JsonObject]], max_name: int = 64) -> None:
    names = set()
    for name, schema in tools:
        check_name(name, "Tool name", max_name)
        require(name not in names, "tools: Tool names must be unique.")
        names.add(name)
        require(
            not schema.keys() & {"oneOf", "allOf", "anyOf"},
            f"Invalid schema for '{name}': oneOf, allOf and anyOf are not supported at the root",
        )
        require(
            schema.get("type") == "object",
            f"Invalid schema for '{name}': schema must be a JSON Schema of 'type: \"object\"'",
        )


def check_schema_keywords(
    tools: Iterable[tuple[str, JsonObject]], rules: Rules, *, lookaround: bool
) -> None:
    """OpenAI names the place of a lookaround, but not its tool."""
    for name, schema in tools:
        for path, value in _leaves(schema, "$"):
            is_pattern = path.endswith(".pattern") and isinstance(value, str)
            require(
                lookaround or not (is_pattern and re.search(r"\(\?<?[=!]", str(value))),
                f"Invalid JSON schema: regex lookaround is not supported. Found at {path}.",
                "invalid_json_schema",
            )
            for keyword in rules.unknown_keywords:
                require(
                    keyword not in path.split("."),
                    f"Invalid schema for function '{name}': '{keyword}' is not permitted.",
                    "invalid_function_parameters",
                )


def _leaves(value: object, path: str) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, f"{path}.{key}")
    else:
        yield path, value


def check_fields(body: JsonObject, rules: Rules) -> None:
    for name in rules.unknown_fields:
        require(name not in body, f"Unsupported parameter: '{name}'.", "unsupported_parameter")
        for index, message in enumerate(body.get("messages", [])):
            require(name not in message, f"property 'messages.{index}.{name}' is unsupported")


def check_effort(level: str | None, rules: Rules) -> None:
    if level is None or rules.efforts is None or level in rules.efforts:
        return
    require(rules.efforts, "Unsupported parameter: 'reasoning.effort'.", "unsupported_parameter")
    require(
        (rules.dialect, level) != ("openrouter", "none"),
        "Reasoning is mandatory for this endpoint and cannot be disabled.",
    )
    raise Refusal(
        f"Unsupported value: 'reasoning_effort' does not support '{level}' with this model. "
        f"Supported values are: {', '.join(map(repr, rules.efforts))}.",
        code="unsupported_value",
    )


def check_strict_schema(function: JsonObject) -> None:
    if not function.get("strict"):
        return
    schema = function["parameters"]
    require(
        schema.get("additionalProperties") is False
        and set(schema.get("required", [])) == set(schema.get("properties", {})),
        f"Invalid schema for function '{function['name']}': in strict mode, 'required' must list "
        "every property and 'additionalProperties' must be false.",
        "invalid_function_parameters",
    )


def check_arguments(arguments: str, status: int = 400) -> None:
    try:
        is_object = isinstance(json.loads(arguments), dict)
    except ValueError:
        is_object = False
    if not is_object:
        raise Refusal(f"Failed to parse tool call arguments as JSON: {arguments[:80]}", status)


def check_temperature(body: JsonObject) -> None:
    """The newest models of both OpenAI and Anthropic take only the default."""
    require(
        body.get("temperature") in (None, 1),
        "Unsupported value: 'temperature' supports only the default (1) with this model.",
        "unsupported_value",
    )


def check_image(picture: Picture, max_bytes: int, max_side: int | None = None) -> None:
    from PIL import Image

    code = "invalid_image_format"
    require(picture.media_type in IMAGE_TYPES, f"image type must be one of {IMAGE_TYPES}", code)
    require(
        len(picture.data) <= max_bytes,
        f"image exceeds {max_bytes >> 20} MB maximum: {len(picture.data)} > {max_bytes} bytes",
        "image_too_large",
    )
    try:
        image = Image.open(io.BytesIO(base64.b64decode(picture.data, validate=True)))
    except (OSError, ValueError, Image.DecompressionBombError):
        raise Refusal("Could not process image", code="image_parse_error") from None
    require(
        image.get_format_mimetype() == picture.media_type,
        f"Image does not match the provided media type {picture.media_type}",
        code,
    )
    require(
        max_side is None or max(image.size) <= max_side,
        f"At least one of the image dimensions exceed max allowed size: {max_side} pixels",
    )
