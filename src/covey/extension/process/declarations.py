"""What an extension's `setup` declares. A mistake raises there, so its line can be named."""

import inspect
import re
from collections.abc import Awaitable, Callable, Container, Mapping
from functools import partial
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

import msgspec

from covey.extension import Context, State, events
from covey.extension.interface import HookName
from covey.extension.link import (
    HOOK_SECONDS,
    Declarations,
    DeclaredCommand,
    DeclaredTool,
    ExtensionError,
    Function,
)
from covey.extension.process.context import BranchState
from covey.machine.tools import ToolError, decode_arguments, schema_of
from covey.protocol.base import JsonObject
from covey.protocol.extensions import ExtensionProblem

T = TypeVar("T")
AsyncFunction = Callable[..., Awaitable[Any]]
SomeFunction = TypeVar("SomeFunction", bound=AsyncFunction)

RESULT_LENGTH = 50_000

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_EVENTS: dict[HookName, type] = {
    "session_start": events.SessionStart,
    "session_tree": events.SessionTree,
    "input": events.Input,
    "turn_start": events.TurnStart,
    "turn_end": events.TurnEnd,
    "tool_call": events.ToolCall,
    "tool_result": events.ToolResult,
    "before_compact": events.BeforeCompact,
}


class Registry:
    """The `Extension` that `setup` is given."""

    def __init__(self) -> None:
        self.declared = Declarations()
        self.functions: dict[str, Callable[[Context, str], Awaitable[str]]] = {}
        """By `Function.key`. Each takes and gives text, as `Runner.call` does."""
        self._arguments: dict[str, type[msgspec.Struct]] = {}

    def tool(
        self,
        function: AsyncFunction | None = None,
        /,
        *,
        name: str | None = None,
        read_only: bool = False,
    ) -> Any:
        def declare(function: SomeFunction) -> SomeFunction:
            _check_async(function)
            tool = _new_name("tool", name or function.__name__, self.declared.tools)
            description = inspect.getdoc(function) or ""
            if not description:
                raise ValueError(f"The tool {tool} needs a docstring, for the model to read.")
            arguments = self._arguments[tool] = _arguments_of(function)
            schema = _schema_of(tool, arguments)
            added = self._add("tool", tool, function, partial(self._run_tool, tool))
            self.declared.tools[tool] = DeclaredTool(added, description, schema, bool(read_only))
            return function

        return declare if function is None else declare(function)

    def command(self, name: str, *, usage: str = "") -> Callable[[SomeFunction], SomeFunction]:
        _new_name("command", name, self.declared.commands)

        def declare(function: SomeFunction) -> SomeFunction:
            _check_signature(function, "ctx", "args")
            description = (inspect.getdoc(function) or "").partition("\n")[0]
            added = self._add("command", name, function, _run_command)
            self.declared.commands[name] = DeclaredCommand(added, description, str(usage))
            return function

        return declare

    def section(self, title: str) -> Callable[[SomeFunction], SomeFunction]:
        sections = self.declared.sections
        if not isinstance(title, str) or any(each.name == title for each in sections):
            raise ValueError('A section needs a title of its own: @covey.section("Notes").')

        def declare(function: SomeFunction) -> SomeFunction:
            _check_signature(function, "ctx")
            sections.append(self._add("section", title, function, _run_section, HOOK_SECONDS))
            return function

        return declare

    def on(
        self, event: HookName, *, timeout: float = HOOK_SECONDS
    ) -> Callable[[SomeFunction], SomeFunction]:
        if event not in _EVENTS:
            raise ValueError(f"There is no event {event!r}. The events are: {', '.join(_EVENTS)}.")
        if not timeout > 0:
            raise ValueError("A hook's timeout must be a positive number of seconds.")

        def declare(function: SomeFunction) -> SomeFunction:
            _check_signature(function, "ctx", "event")
            number, run = len(self.declared.hooks_for(event)), partial(_run_hook, _EVENTS[event])
            self.declared.hooks.append(self._add(event, str(number), function, run, float(timeout)))
            return function

        return declare

    def state(
        self, name: str, of: type[T], *, migrate: Mapping[str, Callable[[Any], T]] | None = None
    ) -> State[T]:
        return BranchState(name, of, migrate or {})

    def decode_arguments(self, tool: str, given: str) -> msgspec.Struct:
        if tool not in self._arguments:
            raise ToolError(f"Not run: the extension no longer has the tool {tool}.")
        return decode_arguments(tool, self._arguments[tool], given)

    def _add(
        self,
        kind: str,
        name: str,
        function: AsyncFunction,
        run: Callable[[AsyncFunction, Context, str], Awaitable[str]],
        timeout: float | None = None,
    ) -> Function:
        code = getattr(inspect.unwrap(function), "__code__", None)
        file, line = (code.co_filename, code.co_firstlineno) if code else (None, None)
        added = Function(kind, name, file, line, timeout)
        self.functions[added.key] = partial(run, function)
        return added

    async def _run_tool(self, tool: str, function: AsyncFunction, ctx: Context, given: str) -> str:
        result = await function(ctx, **msgspec.structs.asdict(self.decode_arguments(tool, given)))
        if result is None:
            return "Done."
        text = result if isinstance(result, str) else _json_of(result)
        if len(text) > RESULT_LENGTH:
            return f"{text[:RESULT_LENGTH]}\n[Cut: {len(text) - RESULT_LENGTH:,} more characters.]"
        return text


def _json_of(result: object) -> str:
    return msgspec.json.encode(result, enc_hook=str).decode()


async def _run_command(function: AsyncFunction, ctx: Context, args: str) -> str:
    text = await function(ctx, args)
    return "" if text is None else str(text)


async def _run_section(function: AsyncFunction, ctx: Context, _: str) -> str:
    return str(await function(ctx) or "")


async def _run_hook(kind: type, function: AsyncFunction, ctx: Context, given: str) -> str:
    event: object = msgspec.json.decode(given, type=kind)
    if await function(ctx, event) is not None:
        # A guard that says `return False` must not be taken to have allowed the call.
        advice = "A hook returns nothing. It assigns to the event, or calls event.block()."
        raise ExtensionError(ExtensionProblem(advice))
    try:
        changed = msgspec.json.encode(event)
        msgspec.json.decode(changed, type=kind)
    except (TypeError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise ExtensionError(ExtensionProblem(f"It left the event invalid: {error}")) from None
    return changed.decode()


def _new_name(kind: str, name: str, taken: Container[str]) -> str:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ValueError(f"A {kind}'s name is 1 to 64 letters, digits, `_` or `-`, not {name!r}.")
    if name in taken:
        raise ValueError(f"The {kind} {name} is declared twice.")
    return name


def _check_async(function: AsyncFunction) -> None:
    if not inspect.iscoroutinefunction(function):
        raise TypeError(f"{getattr(function, '__name__', repr(function))} must be an `async def`.")


def _check_signature(function: AsyncFunction, *parameters: str) -> None:
    _check_async(function)
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        raise TypeError(f"{function.__name__} must take ({', '.join(parameters)}).") from None


def _arguments_of(function: AsyncFunction) -> type[msgspec.Struct]:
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


def _schema_of(tool: str, arguments: type[msgspec.Struct]) -> JsonObject:
    try:
        return schema_of(arguments)
    except (TypeError, RecursionError):
        raise TypeError(
            f"A type hint of {tool} has no JSON form. Use str, int, float, bool, Literal, "
            "None, and lists, dicts and dataclasses of them that do not contain themselves."
        ) from None


def _described(hint: Any) -> Any:
    """`Annotated[int, "text"]` describes a parameter."""
    if get_origin(hint) is not Annotated:
        return hint
    base, *notes = get_args(hint)
    metas = (msgspec.Meta(description=note) if isinstance(note, str) else note for note in notes)
    return Annotated[base, *metas]
