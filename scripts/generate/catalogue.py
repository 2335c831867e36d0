"""Reads the protocol: its structs, their fields, and the documentation of both."""

import ast
import inspect
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import Literal, get_args, get_origin

import msgspec
from msgspec import inspect as shapes

from covey.protocol import envelope
from covey.protocol.asks import Answers, Decision
from covey.protocol.events import PAYLOAD_TYPES
from covey.protocol.frames import FRAME_TYPES
from covey.protocol.methods import METHODS

Struct = type[msgspec.Struct]

MESSAGES: list[Struct] = [
    envelope.ClientRequest,
    envelope.ServerResponse,
    envelope.ServerRequest,
    envelope.ClientResponse,
    envelope.Acceptance,
]


@cache
def shape_of(struct: Struct) -> shapes.StructType:
    shape = shapes.type_info(struct)
    assert isinstance(shape, shapes.StructType)
    return shape


@cache
def sent_structs() -> list[Struct]:
    """Everything that a client writes."""
    return reachable([*METHODS.values(), Decision, Answers])


@cache
def received_structs() -> list[Struct]:
    """Everything that a client reads."""
    values = [request.value_type() for request in METHODS.values()]
    return reachable([*MESSAGES, *values, *PAYLOAD_TYPES.values(), *FRAME_TYPES.values()])


@cache
def all_structs() -> list[Struct]:
    structs = reachable([*sent_structs(), *received_structs()])
    for first, second in pairwise(structs):
        if first.__name__ == second.__name__:
            raise TypeError(f"{first} and {second} need different names.")
    return structs


def referenced_structs() -> list[Struct]:
    """Those that are known by their class's name: answers, values and the types of fields."""
    values = [request.value_type() for request in METHODS.values()]
    fields = [field for struct in all_structs() for field in shape_of(struct).fields]
    nested = [struct for field in fields for struct in _structs_in(field.type)]
    return reachable([Decision, Answers, *values, *nested])


def reachable(roots: Iterable[Struct]) -> list[Struct]:
    """The roots and every struct inside them, sorted by name."""
    found: set[Struct] = set()
    pending = list(roots)
    while pending:
        struct = pending.pop()
        if struct not in found:
            found.add(struct)
            for field in shape_of(struct).fields:
                pending.extend(_structs_in(field.type))
    return sorted(found, key=lambda struct: struct.__name__)


def _structs_in(shape: shapes.Type) -> Iterator[Struct]:
    match shape:
        case shapes.StructType():
            yield shape.cls
        case shapes.CollectionType():
            yield from _structs_in(shape.item_type)
        case shapes.DictType():
            yield from _structs_in(shape.value_type)
        case shapes.Metadata():
            yield from _structs_in(shape.type)
        case shapes.UnionType(types=members) | shapes.TupleType(item_types=members):
            for member in members:
                yield from _structs_in(member)


@cache
def enumerations() -> dict[str, tuple[object, ...]]:
    """The values of each named `Literal`, such as `Mode`."""
    found = {
        name: get_args(member)
        for module_name, module in sys.modules.items()
        if module_name.startswith("covey.protocol.")
        for name, member in vars(module).items()
        if get_origin(member) is Literal
    }
    return dict(sorted(found.items()))


def default_json(field: shapes.Field) -> str:
    """Empty for a field that is required, or whose default is to be absent."""
    if field.required:
        return ""
    factory = field.default_factory
    value = factory() if callable(factory) else field.default
    return "{}" if isinstance(value, msgspec.Struct) else msgspec.json.encode(value).decode()


def bounds(shape: shapes.Type) -> dict[str, object]:
    """The constraints that are set, by msgspec's names for them."""
    names = ("ge", "gt", "le", "lt", "min_length", "max_length", "pattern")
    found = {name: value for name in names if (value := getattr(shape, name, None)) is not None}
    if "pattern" in found:
        # Clients read patterns as JavaScript does, where `$` means Python's `\Z`.
        found["pattern"] = found["pattern"].replace(r"\Z", "$")
    return found


def struct_doc(struct: Struct) -> str:
    return inspect.cleandoc(vars(struct).get("__doc__") or "")


@cache
def field_docs(struct: Struct) -> dict[str, str]:
    """The string literal under each field, by the field's Python name."""
    docs: dict[str, str] = {}
    for base in reversed(struct.__mro__):
        if base.__module__.startswith("covey."):
            for above, below in pairwise(_class_bodies(base.__module__)[base.__name__]):
                match above, below:
                    case (
                        ast.AnnAssign(target=ast.Name(id=name)),
                        ast.Expr(value=ast.Constant(value=str(text))),
                    ):
                        docs[name] = inspect.cleandoc(text)
    return docs


@cache
def _class_bodies(module_name: str) -> dict[str, list[ast.stmt]]:
    module = ast.parse(inspect.getsource(sys.modules[module_name]))
    return {node.name: node.body for node in module.body if isinstance(node, ast.ClassDef)}
