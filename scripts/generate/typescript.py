"""The web app's types.

A field with a default is optional in what a client sends, and present in what it receives unless
the struct omits defaults. A struct that travels both ways and has defaults therefore gets two
types: `Limits` as received and `LimitsInit` as sent.
"""

from collections.abc import Mapping
from functools import partial

from msgspec import inspect as shapes

from covey.protocol.events import PAYLOAD_TYPES
from covey.protocol.frames import FRAME_TYPES
from covey.protocol.methods import METHODS
from scripts.generate import catalogue
from scripts.generate.catalogue import Struct
from scripts.generate.notation import choices, notation

HEADER = "// Generated from src/covey/protocol by `make generate`. Do not edit."

UNIONS = """\
export type Method = keyof Methods;

/** An event of a known type. A newer host may send others, so give each `switch` a default. */
export type AnyEvent = {
  [Type in keyof EventData]: Omit<Event, "type" | "data"> & { type: Type; data: EventData[Type] };
}[keyof EventData];

/** A frame of a known method. A newer host may send others. */
export type AnyFrame = {
  [Name in keyof FramePayloads]: { rpcId: string; method: Name; payload: FramePayloads[Name] };
}[keyof FramePayloads];"""


def render() -> str:
    parts = [HEADER]
    for name, values in catalogue.enumerations().items():
        parts.append(f"export type {name} = {choices(values)};")
    for struct in catalogue.all_structs():
        received = struct in catalogue.received_structs()
        if received:
            parts.append(_declaration(struct, sent=False))
        if not received or _has_two_forms(struct):
            parts.append(_declaration(struct, sent=True))
    parts += [
        _methods(),
        _table("EventData", PAYLOAD_TYPES),
        _table("FramePayloads", FRAME_TYPES),
        UNIONS,
    ]
    return "\n\n".join(parts) + "\n"


def _has_two_forms(struct: Struct) -> bool:
    both_ways = struct in catalogue.sent_structs() and struct in catalogue.received_structs()
    return both_ways and any(
        not field.required
        for part in catalogue.reachable([struct])
        for field in catalogue.shape_of(part).fields
    )


def _name(struct: Struct, *, sent: bool) -> str:
    return struct.__name__ + ("Init" if sent and _has_two_forms(struct) else "")


def _reference(struct: Struct, *, sent: bool) -> str:
    """Like `_name`, but a received event is the union that can be narrowed by its `type`."""
    name = _name(struct, sent=sent)
    return "AnyEvent" if name == "Event" else name


def _declaration(struct: Struct, *, sent: bool) -> str:
    shape = catalogue.shape_of(struct)
    members = [f'  {shape.tag_field}: "{shape.tag}";'] if shape.tag_field else []
    for field in shape.fields:
        members += _comment(catalogue.field_docs(struct).get(field.name, ""), indent="  ")
        members.append(f"  {_member(struct, field, sent=sent)};")
    name = _name(struct, sent=sent)
    lines = _comment(catalogue.struct_doc(struct), indent="")
    if members:
        lines += [f"export interface {name} {{", *members, "}"]
    else:
        lines.append(f"export type {name} = Record<string, never>;")
    return "\n".join(lines)


def _member(struct: Struct, field: shapes.Field, *, sent: bool) -> str:
    written = notation(field.type, partial(_reference, sent=sent))
    omitted = not sent and struct.__struct_config__.omit_defaults
    if omitted and field.default is None:
        written = written.removesuffix(" | null")
    optional = not field.required and (sent or omitted)
    return f"{field.encode_name}{'?' if optional else ''}: {written}"


def _comment(text: str, *, indent: str) -> list[str]:
    lines = text.replace("*/", "*\\/").splitlines()
    if len(lines) <= 1:
        return [f"{indent}/** {line} */" for line in lines]
    return [f"{indent}/**", *(f"{indent} * {line}".rstrip() for line in lines), f"{indent} */"]


def _methods() -> str:
    members = [
        f'  "{method}": {{ payload: {_name(request, sent=True)}; '
        f"value: {_reference(request.value_type(), sent=False)} }};"
        for method, request in METHODS.items()
    ]
    return "\n".join(["export interface Methods {", *members, "}"])


def _table(name: str, structs: Mapping[str, Struct]) -> str:
    members = [f'  "{key}": {struct.__name__};' for key, struct in sorted(structs.items())]
    return "\n".join([f"export interface {name} {{", *members, "}"])
