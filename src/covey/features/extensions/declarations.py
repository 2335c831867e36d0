"""What an extension's `setup` declares. A mistake raises there, so its line can be named."""

import inspect
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

import msgspec

from covey.extension import State
from covey.extension.interface import HookName
from covey.features.extensions.state import BranchState
from covey.host.feature import ToolDeclaration
from covey.protocol.methods.sessions import Command

T = TypeVar("T")
Function = Callable[..., Awaitable[Any]]
SomeFunction = TypeVar("SomeFunction", bound=Function)

HOOK_SECONDS = 30.0

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class DeclaredTool(NamedTuple):
    function: Function
    about: ToolDeclaration[Any]


class DeclaredCommand(NamedTuple):
    function: Function
    about: Command


class DeclaredHook(NamedTuple):
    function: Function
    event: HookName
    timeout: float


class Declarations:
    """The `Extension` that `setup` is given."""

    def __init__(self) -> None:
        self.tools: dict[str, DeclaredTool] = {}
        self.commands: dict[str, DeclaredCommand] = {}
        self.sections: dict[str, Function] = {}
        self.hooks: list[DeclaredHook] = []

    def tool(
        self,
        function: Function | None = None,
        /,
        *,
        name: str | None = None,
        read_only: bool = False,
    ) -> Any:
        def declare(function: SomeFunction) -> SomeFunction:
            _check_async(function)
            tool_name = _new_name("tool", name or function.__name__, self.tools)
            description = inspect.getdoc(function)
            if not description:
                raise ValueError(f"The tool {tool_name} needs a docstring, for the model to read.")
            arguments = _arguments_of(function)
            about = ToolDeclaration(tool_name, description, arguments, read_only=read_only)
            _check_json_form(about)
            self.tools[tool_name] = DeclaredTool(function, about)
            return function

        return declare if function is None else declare(function)

    def command(self, name: str, *, usage: str = "") -> Callable[[SomeFunction], SomeFunction]:
        _new_name("command", name, self.commands)

        def declare(function: SomeFunction) -> SomeFunction:
            _check_signature(function, "ctx", "args")
            description = (inspect.getdoc(function) or "").partition("\n")[0]
            self.commands[name] = DeclaredCommand(function, Command(name, description, str(usage)))
            return function

        return declare

    def section(self, title: str) -> Callable[[SomeFunction], SomeFunction]:
        if not isinstance(title, str) or title in self.sections:
            raise ValueError('A section needs a title of its own: @covey.section("Notes").')

        def declare(function: SomeFunction) -> SomeFunction:
            _check_signature(function, "ctx")
            self.sections[title] = function
            return function

        return declare

    def on(
        self, event: HookName, *, timeout: float = HOOK_SECONDS
    ) -> Callable[[SomeFunction], SomeFunction]:
        if event not in get_args(HookName):
            names = ", ".join(get_args(HookName))
            raise ValueError(f"There is no event {event!r}. The events are: {names}.")
        if not timeout > 0:
            raise ValueError("A hook's timeout must be a positive number of seconds.")

        def declare(function: SomeFunction) -> SomeFunction:
            _check_signature(function, "ctx", "event")
            self.hooks.append(DeclaredHook(function, event, timeout))
            return function

        return declare

    def state(
        self, name: str, of: type[T], *, migrate: Mapping[str, Callable[[Any], T]] | None = None
    ) -> State[T]:
        return BranchState(name, of, migrate or {})


def _new_name(kind: str, name: str, taken: Mapping[str, object]) -> str:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ValueError(f"A {kind}'s name is 1 to 64 letters, digits, `_` or `-`, not {name!r}.")
    if name in taken:
        raise ValueError(f"The {kind} {name} is declared twice.")
    return name


def _check_async(function: Function) -> None:
    if not inspect.iscoroutinefunction(function):
        raise TypeError(f"{getattr(function, '__name__', repr(function))} must be an `async def`.")


def _check_signature(function: Function, *parameters: str) -> None:
    _check_async(function)
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        raise TypeError(f"{function.__name__} must take ({', '.join(parameters)}).") from None


def _arguments_of(function: Function) -> type[msgspec.Struct]:
    """A struct with a field for each parameter after the context."""
    parameters = list(inspect.signature(function).parameters.values())
    hints = get_type_hints(function, include_extras=True)
    if not parameters or hints.get(parameters[0].name) in (str, int, float, bool):
        raise TypeError(f"The first parameter of {function.__name__} must be its `Context`.")
    fields: list[tuple[str, Any, Any]] = []
    for parameter in parameters[1:]:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"The model names each argument, so it cannot fill `{parameter}`.")
        if parameter.name not in hints:
            raise TypeError(f"The parameter {parameter.name} needs a type hint.")
        default = msgspec.NODEFAULT if parameter.default is parameter.empty else parameter.default
        fields.append((parameter.name, _described(hints[parameter.name]), default))
    return msgspec.defstruct("Arguments", fields, kw_only=True)


def _check_json_form(tool: ToolDeclaration[Any]) -> None:
    try:
        _ = tool.spec
    except (TypeError, RecursionError):
        raise TypeError(
            f"A type hint of {tool.name} has no JSON form. Use str, int, float, bool, Literal, "
            "None, and lists, dicts and dataclasses of them that do not contain themselves."
        ) from None


def _described(hint: Any) -> Any:
    """`Annotated[int, "text"]` describes a parameter."""
    if get_origin(hint) is not Annotated:
        return hint
    base, *notes = get_args(hint)
    metas = (msgspec.Meta(description=note) if isinstance(note, str) else note for note in notes)
    return Annotated[base, *metas]
