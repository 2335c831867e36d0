"""The reference page."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import inspect as shapes

from covey.protocol.events import PAYLOAD_TYPES, Entry
from covey.protocol.frames import FRAME_TYPES
from covey.protocol.methods import METHODS, Request
from scripts.generate import catalogue
from scripts.generate.catalogue import Struct
from scripts.generate.notation import choices, notation

INTRODUCTION = """\
# API reference

<!-- Generated from src/covey/protocol by `make generate`. Do not edit. -->

Every [message](#messages), [method](#methods), [frame](#frames), [event](#events) and
[type](#types) of the API. [api.schema.json](api.schema.json) holds the same as JSON Schema.

A field with a default may be left out of a request; one marked `?` is also left out of answers
while it has its default. Times are milliseconds since the epoch. Clients must tolerate error
codes, fields, frames and event types that they don't know."""

BOUNDS = {
    "ge": "at least {}",
    "gt": "more than {}",
    "le": "at most {}",
    "lt": "less than {}",
    "min_length": "length at least {}",
    "max_length": "length at most {}",
    "pattern": "matches `{}`",
}


def render() -> str:
    return "\n\n".join(part for part in _parts() if part) + "\n"


def _parts() -> Iterator[str]:
    yield INTRODUCTION
    yield "## Messages"
    for message in catalogue.MESSAGES:
        yield from _section(message.__name__, message)
    yield "## Methods"
    for method, request in METHODS.items():
        yield from _section(f"`{method}`", request)
        yield _answer(request)
    yield "## Frames"
    for method, frame in sorted(FRAME_TYPES.items()):
        yield from _section(f"Frame `{method}`", frame)
    yield "## Events"
    yield "Each table describes the `data` of an [Event](#event)."
    for name, payload in sorted(PAYLOAD_TYPES.items()):
        yield from _section(
            f"{'Entry' if issubclass(payload, Entry) else 'Event'} `{name}`", payload
        )
    yield "## Types"
    for struct in catalogue.referenced_structs():
        if struct not in catalogue.MESSAGES:
            yield from _section(struct.__name__, struct)
    for name, values in catalogue.enumerations().items():
        yield f"### {name}"
        yield f"`{choices(values)}`"


def _answer(request: type[Request[Any]]) -> str:
    repeat = " A repeat with the same `rpcId` has no second effect." if request.MUTATES else ""
    return f"Answers with {_linked(request.value_type().__name__)}.{repeat}"


def _section(heading: str, struct: Struct) -> Iterator[str]:
    yield f"### {heading}"
    yield catalogue.struct_doc(struct)
    shape = catalogue.shape_of(struct)
    rows = [[f"`{shape.tag_field}`", f'"{shape.tag}"', "", ""]] if shape.tag_field else []
    rows += [_row(struct, field) for field in shape.fields]
    if rows:
        table = [["Field", "Type", "Default", "Notes"], ["---"] * 4, *rows]
        yield "\n".join(f"| {' | '.join(_cell(text) for text in row)} |" for row in table)


def _row(struct: Struct, field: shapes.Field) -> list[str]:
    omitted = struct.__struct_config__.omit_defaults and not field.required
    default = catalogue.default_json(field)
    notes = [catalogue.field_docs(struct).get(field.name, ""), _bounds(field.type)]
    return [
        f"`{field.encode_name}{'?' if omitted else ''}`",
        _linked(notation(field.type, lambda named: named.__name__)),
        default and f"`{default}`",
        " ".join(notes),
    ]


def _bounds(shape: shapes.Type) -> str:
    members = shape.types if isinstance(shape, shapes.UnionType) else (shape,)
    bounds = [
        BOUNDS[name].format(value)
        for member in members
        for name, value in catalogue.bounds(member).items()
    ]
    return f"({', '.join(bounds)})" if bounds else ""


def _linked(written: str) -> str:
    names = {*catalogue.enumerations(), *(struct.__name__ for struct in catalogue.all_structs())}

    def link(word: re.Match[str]) -> str:
        return f"[{word[0]}](#{word[0].lower()})" if word[0] in names else word[0]

    return re.sub(r"\b[A-Z]\w+", link, written).replace("<", "&lt;")


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")
