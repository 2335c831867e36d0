"""How a method is declared."""

from functools import cache
from types import ModuleType
from typing import Annotated, Any, ClassVar, Generic, TypeVar, get_args

from msgspec import Meta

from covey.protocol.base import Wire

Value = TypeVar("Value", bound=Wire)

Key = Annotated[str, Meta(min_length=1, max_length=256)]
Title = Annotated[str, Meta(max_length=500)]


class Request(Wire, Generic[Value], forbid_unknown_fields=True):
    """The payload of one method, which answers with a `Value`. Its docstring is its reference."""

    METHOD: ClassVar[str]
    MUTATES: ClassVar[bool] = False
    """Whether a repeat with the same `rpcId` must be answered from its receipt."""
    OPEN_TO_AGENTS: ClassVar[bool] = False
    """Whether an agent's script may call it. Its handler then keeps to that agent's authority."""

    @classmethod
    @cache
    def value_type(cls) -> type[Value]:
        value_type: type[Value] = get_args(cls.__dict__["__orig_bases__"][0])[0]
        return value_type

    @staticmethod
    def declared_in(*modules: ModuleType) -> "dict[str, type[Request[Any]]]":
        return {
            vars(member)["METHOD"]: member
            for module in modules
            for member in vars(module).values()
            if isinstance(member, type) and "METHOD" in vars(member)
        }


class Done(Wire):
    """The value of a method that has nothing to report."""
