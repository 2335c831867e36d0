"""A tool call's arguments as a person reads them, before approving the call or afterwards."""

from collections.abc import Iterator

import msgspec

from covey.protocol.base import JsonObject

_OLD, _NEW = "old_string", "new_string"


def describe_arguments(arguments: str) -> str:
    """A line for each argument, with none left out. Text that is no JSON object stays as it is.

    A replacement is shown as the lines of a diff. The lines of any other long value are indented,
    so that they can pass neither for those nor for further arguments.
    """
    try:
        return "\n".join(_lines(msgspec.json.decode(arguments, type=dict))) or arguments
    except (msgspec.DecodeError, RecursionError):
        return arguments


def _lines(arguments: JsonObject) -> Iterator[str]:
    is_replacement = _is_replacement(arguments)
    for name, value in arguments.items():
        if is_replacement and name in (_OLD, _NEW):
            continue
        label = name if name.isidentifier() else _as_json(name)
        if isinstance(value, list) and value and all(map(_is_replacement, value)):
            for number, replacement in enumerate(value, 1):
                yield f"{label}, {number} of {len(value)}:"
                yield from _lines(replacement)
        elif isinstance(value, str) and "\n" in value:
            yield f"{label}:"
            yield from _marked("  ", value)
        else:
            yield f"{label}: {value if value and isinstance(value, str) else _as_json(value)}"
    if is_replacement:
        yield from _marked("-", arguments[_OLD])
        yield from _marked("+", arguments[_NEW])


def _is_replacement(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(value.get(it), str) for it in (_OLD, _NEW))


def _marked(mark: str, text: str) -> list[str]:
    return [mark + line for line in text.split("\n")] if text else []


def _as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
