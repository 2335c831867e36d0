"""Writes a type in TypeScript's notation, which the reference page uses too."""

import json
from collections.abc import Callable, Iterable

from msgspec import inspect as shapes

from scripts.generate.catalogue import Struct, enumerations

SCALARS: dict[type[shapes.Type], str] = {
    shapes.AnyType: "unknown",
    shapes.RawType: "unknown",
    shapes.NoneType: "null",
    shapes.BoolType: "boolean",
    shapes.IntType: "number",
    shapes.FloatType: "number",
    shapes.StrType: "string",
    shapes.BytesType: "string",
}


def notation(shape: shapes.Type, name_of: Callable[[Struct], str]) -> str:
    match shape:
        case shapes.StructType():
            return name_of(shape.cls)
        case shapes.Metadata():
            return notation(shape.type, name_of)
        case shapes.LiteralType():
            return _enumeration_name(shape.values) or choices(shape.values)
        case shapes.UnionType():
            return " | ".join(notation(member, name_of) for member in shape.types)
        case shapes.TupleType():
            return f"[{', '.join(notation(item, name_of) for item in shape.item_types)}]"
        case shapes.CollectionType():
            item = notation(shape.item_type, name_of)
            return f"({item})[]" if " | " in item else f"{item}[]"
        case shapes.DictType():
            return f"Record<string, {notation(shape.value_type, name_of)}>"
    return SCALARS[type(shape)]


def choices(values: Iterable[object]) -> str:
    return " | ".join(json.dumps(value) for value in values)


def _enumeration_name(values: Iterable[object]) -> str | None:
    wanted = set(values)
    return next((name for name, known in enumerations().items() if set(known) == wanted), None)
