"""One JSON Schema document: every type under `$defs`, and tables that point into it.

msgspec's own generator knows nothing of the fields' documentation, and fails on a `Raw` default.
"""

import json
from collections.abc import Mapping
from typing import Any

from msgspec import inspect as shapes

from covey.protocol.base import PROTOCOL_VERSION
from covey.protocol.events import PAYLOAD_TYPES
from covey.protocol.frames import FRAME_TYPES
from covey.protocol.methods import METHODS
from scripts.generate import catalogue
from scripts.generate.catalogue import Struct

TYPES: dict[type[shapes.Type], str] = {
    shapes.NoneType: "null",
    shapes.BoolType: "boolean",
    shapes.IntType: "integer",
    shapes.FloatType: "number",
    shapes.StrType: "string",
}

KEYWORDS = {
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
    "min_length": "min{}",
    "max_length": "max{}",
    "pattern": "pattern",
}


def render() -> str:
    document = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Covey API",
        "protocolVersion": PROTOCOL_VERSION,
        "anyOf": [_pointer(message) for message in catalogue.MESSAGES],
        "methods": {
            method: {
                "payload": _pointer(request),
                "value": _pointer(request.value_type()),
                "mutates": request.MUTATES,
            }
            for method, request in METHODS.items()
        },
        "events": _table(PAYLOAD_TYPES),
        "frames": _table(FRAME_TYPES),
        "$defs": {struct.__name__: _definition(struct) for struct in catalogue.all_structs()},
    }
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _pointer(struct: Struct) -> dict[str, str]:
    return {"$ref": f"#/$defs/{struct.__name__}"}


def _table(structs: Mapping[str, Struct]) -> dict[str, dict[str, str]]:
    return {key: _pointer(struct) for key, struct in sorted(structs.items())}


def _definition(struct: Struct) -> dict[str, Any]:
    shape = catalogue.shape_of(struct)
    tag = {shape.tag_field: {"const": shape.tag}} if shape.tag_field else {}
    definition = _described(catalogue.struct_doc(struct)) | {
        "type": "object",
        "properties": tag | {field.encode_name: _property(struct, field) for field in shape.fields},
        "required": [*tag, *(field.encode_name for field in shape.fields if field.required)],
    }
    if shape.forbid_unknown_fields:
        definition["additionalProperties"] = False
    return definition


def _property(struct: Struct, field: shapes.Field) -> dict[str, Any]:
    schema = _described(catalogue.field_docs(struct).get(field.name, "")) | _schema(field.type)
    if default := catalogue.default_json(field):
        schema["default"] = json.loads(default)
    return schema


def _described(doc: str) -> dict[str, Any]:
    return {"description": doc} if doc else {}


def _schema(shape: shapes.Type) -> dict[str, Any]:
    match shape:
        case shapes.StructType():
            return _pointer(shape.cls)
        case shapes.Metadata():
            return _schema(shape.type)
        case shapes.AnyType() | shapes.RawType():
            return {}
        case shapes.LiteralType():
            return {"enum": list(shape.values)}
        case shapes.UnionType():
            return {"anyOf": [_schema(member) for member in shape.types]}
        case shapes.BytesType():
            return {"type": "string", "contentEncoding": "base64"}
        case shapes.TupleType():
            return {"type": "array", "prefixItems": [_schema(item) for item in shape.item_types]}
        case shapes.CollectionType():
            return {"type": "array", "items": _schema(shape.item_type)} | _bounds(shape, "Items")
        case shapes.DictType():
            return {"type": "object", "additionalProperties": _schema(shape.value_type)}
    return {"type": TYPES[type(shape)]} | _bounds(shape, "Length")


def _bounds(shape: shapes.Type, size: str) -> dict[str, Any]:
    return {KEYWORDS[name].format(size): value for name, value in catalogue.bounds(shape).items()}
