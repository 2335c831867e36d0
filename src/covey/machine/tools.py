"""What all tools have in common, whether they run on the host or on a machine."""

import logging
from collections.abc import Awaitable
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from covey.machine.rpc import PortableError
from covey.protocol.base import JsonObject
from covey.protocol.content import FileChange, Image
from covey.protocol.errors import CoveyError
from covey.protocol.events import Entry

logger = logging.getLogger(__name__)

Arguments = TypeVar("Arguments")


class ToolError(PortableError):
    """The call failed in a way that the model can act on. The message is its result."""


class DeniedError(PortableError):
    """The call may not go on. The message is its result."""


class CallLostError(PortableError):
    """A call had started, and the worker that could tell how it went has died."""


class Output(Struct):
    text: str
    failed: bool = False
    images: list[Image] = []
    changes: list[FileChange] = []
    seen: dict[str, str] = {}
    entries: list[Entry] = []
    """Committed in one transaction with the result. Only a tool of the host can give any."""
    warnings: list[str] = []
    """What the machine has to tell the person. They are committed with the result too."""


async def attempt(name: str, work: Awaitable[Output]) -> Output:
    """Turn whatever a tool raises, other than a denial, into a failed result."""
    try:
        return await work
    except DeniedError:
        raise
    except (ToolError, CoveyError, OSError) as error:
        return Output(str(error), failed=True)
    except Exception as error:
        logger.exception("The tool %s raised", name)
        return Output(f"The tool failed unexpectedly: {error!r}", failed=True)


def decode_arguments(tool: str, kind: type[Arguments], arguments: str) -> Arguments:
    try:
        fields = msgspec.json.decode(arguments.strip() or "{}")
    except (msgspec.DecodeError, RecursionError) as error:
        raise ToolError(
            f"Not run: the arguments are not valid JSON ({error}). "
            "If they were cut off, make a smaller call."
        ) from None
    try:
        decoded = msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        raise ToolError(f"Not run: wrong arguments for {tool}. {error}") from None
    # To ignore an argument such as `cwd` or `ignore_case` would do what the model did not mean.
    if isinstance(decoded, msgspec.Struct):
        known = decoded.__struct_encode_fields__
        for name, value in fields.items():
            if name not in known and value is not None:
                raise ToolError(
                    f"Not run: {tool} has no argument {name[:100]!r}. "
                    f"It takes: {', '.join(known) or 'none'}."
                )
    return decoded


def schema_of(arguments: type) -> JsonObject:
    (root,), definitions = msgspec.json.schema_components([arguments], ref_template="{name}")
    return _compact(root, definitions)


def _compact(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Inline references and drop what only costs tokens; small models also follow this better."""
    schema = dict(schema)
    if name := schema.pop("$ref", None):
        schema = {k: v for k, v in definitions[name].items() if k != "description"} | schema
    options = [
        _compact(option, definitions)
        for option in schema.pop("anyOf", [])
        if option != {"type": "null"}
    ]
    if options:
        schema |= options[0] if len(options) == 1 else {"anyOf": options}
    for kind, json_type in ((str, "string"), (int, "integer")):
        if "enum" in schema and all(isinstance(each, kind) for each in schema["enum"]):
            schema.setdefault("type", json_type)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _compact(schema[key], definitions)
    if schema.get("additionalProperties") is False:
        del schema["additionalProperties"]  # Some providers refuse it, and decoding enforces it.
    if "properties" in schema:
        properties = schema["properties"].items()
        schema["properties"] = {key: _compact(value, definitions) for key, value in properties}
    return {key: value for key, value in schema.items() if key not in ("title", "default")}
