"""TOML that people write: parsing and checking it, with errors that say where and why."""

import difflib
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec

from covey.settings.home import Home
from covey.settings.storage import FileEdit, editing, mistake

if TYPE_CHECKING:
    from tomlkit import TOMLDocument

Shape = TypeVar("Shape")
Table = dict[str, Any]
Keys = tuple[str, ...]

_TOML_WORDS = {
    "`str`": "a string",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`object`": "a table",
    "`array`": "an array",
}


def parse(path: Path, text: str) -> Table:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise mistake(path, f"this is not valid TOML: {error}.") from None


def convert(path: Path, table: Table, shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        keys, cause = _find_fault(table, shape, ()) or ((), str(error))
        key = dotted(keys)
        raise mistake(path, f"{key}: {cause}" if key else cause, key=key or None) from None


@contextmanager
def editing_toml(home: Home, path: Path, shape: type) -> Iterator["TOMLDocument"]:
    """Change a TOML file, keeping its comments and layout. It is saved only if it fits `shape`."""
    with editing(home, path) as edit, as_toml(edit, shape) as document:
        yield document


@contextmanager
def as_toml(edit: FileEdit, shape: type) -> Iterator["TOMLDocument"]:
    """Like `editing_toml`, for a caller that also needs the `FileEdit`."""
    import tomlkit

    parse(edit.path, edit.text)
    line_end = "\r\n" if "\r\n" in edit.text else "\n"
    document = tomlkit.parse(edit.text.replace("\r\n", "\n"))
    yield document
    edit.text = document.as_string().replace("\n", line_end)
    convert(edit.path, parse(edit.path, edit.text), shape)


def without_section(text: str, keys: Keys) -> str:
    """The text without the table `[keys]` and those inside it, or as it is if that is in doubt.

    The comments around the table stay, each with what it was about. tomlkit would remove those
    that stand above the next table.
    """
    kept: list[str] = []
    pending: list[str] = []  # Comments and blank lines, until it is known what follows them.
    is_inside = False
    for line in text.splitlines(keepends=True):
        if line.lstrip()[:1] in ("", "#"):
            pending.append(line)
            continue
        was_inside, header = is_inside, _header_of(line)
        if header:
            is_inside = header[: len(keys)] == keys
        if not (was_inside and is_inside):
            kept += pending
        if not is_inside:
            kept.append(line)
        pending = []
    shorter = "".join(kept + pending)
    with suppress(tomllib.TOMLDecodeError):
        if _values(tomllib.loads(shorter), keys) == _values(tomllib.loads(text), keys):
            return shorter
    return text


def _header_of(line: str) -> Keys:
    """The keys that a table's header names. Empty for any other line."""
    keys: Keys = ()
    with suppress(tomllib.TOMLDecodeError):
        table = tomllib.loads(line) if line.lstrip().startswith("[") else {}
        while isinstance(table, dict) and table:
            ((key, table),) = table.items()
            keys += (key,)
    return keys


def _values(table: Table, left_out: Keys, path: Keys = ()) -> dict[Keys, object]:
    """Each value by its path, but for those under `left_out`."""
    values: dict[Keys, object] = {}
    for key, value in table.items():
        if (inner := (*path, key)) != left_out:
            values |= _values(value, left_out, inner) if isinstance(value, dict) else {inner: value}
    return values


def dotted(keys: Keys) -> str:
    return ".".join(key if re.fullmatch(r"[\w-]+", key, re.ASCII) else f'"{key}"' for key in keys)


def _find_fault(value: object, shape: Any, keys: Keys) -> tuple[Keys, str] | None:
    """The deepest key at fault, and the cause. msgspec's own path leaves out the keys of maps."""
    try:
        msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        shape = _without_none(shape)
        if isinstance(value, dict) and (fault := _find_fault_in_table(value, shape, keys)):
            return fault
        return keys, _cause(error, value, shape)
    return None


def _find_fault_in_table(table: Table, shape: Any, keys: Keys) -> tuple[Keys, str] | None:
    if get_origin(shape) is dict:
        shapes = dict.fromkeys(table, get_args(shape)[1])
    elif isinstance(shape, type) and issubclass(shape, msgspec.Struct):
        shapes = {field.encode_name: field.type for field in msgspec.structs.fields(shape)}
    else:
        return None
    for key, value in table.items():
        if key not in shapes:
            return (*keys, key), f"unknown key. {_suggest(key, list(shapes))}"
        if fault := _find_fault(value, shapes[key], (*keys, key)):
            return fault
    return None


def _without_none(shape: Any) -> Any:
    if get_origin(shape) not in (Union, UnionType):
        return shape
    options = [option for option in get_args(shape) if option is not NoneType]
    return options[0] if len(options) == 1 else shape


def _cause(error: msgspec.ValidationError, value: object, shape: Any) -> str:
    if get_origin(shape) is Literal:
        return f"{value!r} is not one of {', '.join(map(str, get_args(shape)))}."
    cause = str(error).replace(" | null", "").replace("Object missing required field", "missing")
    for ours, theirs in _TOML_WORDS.items():
        cause = cause.replace(ours, theirs)
    return f"{cause[0].lower()}{cause[1:].rstrip('.')}."


def _suggest(key: str, known: list[str]) -> str:
    if close := difflib.get_close_matches(key.lower(), known, n=1):
        return f"Did you mean {close[0]}?"
    return f"The keys here are {', '.join(known)}."
