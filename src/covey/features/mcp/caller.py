"""Whoever waits for a request: its deadline, its progress, and the forms that its server sends."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from msgspec import Struct

from covey.agents.tools import Call, DeniedError
from covey.features.mcp.catalog import RequestError
from covey.protocol.asks import Answer, Answers, Question, Questions
from covey.protocol.base import JsonObject

Ask = Callable[[Questions], Awaitable[Answers]]

MAX_TRIES = 3
ACCEPT, DECLINE = "Accept", "Decline"

_TYPES: dict[str, type] = {"integer": int, "number": float}


class Caller:
    """Without a `call` there is nobody to show or to ask anything."""

    def __init__(self, server: str, seconds: float, call: Call | None = None) -> None:
        self.unasked: list[str] = []
        """What the server wanted to know, where there was nobody to ask."""
        self._server = server
        self._seconds = seconds
        self._call = call
        self._clock: asyncio.Timeout | None = None
        self._questions: set[asyncio.Task[JsonObject]] = set()

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._seconds) as self._clock:
                yield
        except TimeoutError:
            raise RequestError(
                f"No answer came within {self._seconds:g} s, so the request was cancelled. "
                "It may still have had its effect"
            ) from None
        finally:
            self._clock = None
            for question in self._questions:
                question.cancel()

    def report(self, progress: float, total: float | None, message: str | None) -> None:
        if self._call and self._clock:
            count = f"{progress:g}" if total is None else f"{progress:g}/{total:g}"
            self._call.stream(f"{count} {message or ''}".rstrip()[:500] + "\n")

    async def elicit(self, request: JsonObject) -> JsonObject:
        """The deadline waits while a person thinks, and starts afresh after their answer."""
        question = asyncio.create_task(self._ask(request))
        self._questions.add(question)
        self._set_clock()
        try:
            await asyncio.wait([question])
        finally:
            question.cancel()
            self._questions.discard(question)
            self._set_clock()
        return {"action": "cancel"} if question.cancelled() else question.result()

    async def _ask(self, request: JsonObject) -> JsonObject:
        if self._call:
            try:
                return await _fill_in(self._server, request, self._call.ask)
            except DeniedError:
                pass
        self.unasked.append(request["message"])
        return {"action": "cancel"}

    def _set_clock(self) -> None:
        if self._clock and not self._clock.expired():
            deadline = asyncio.get_running_loop().time() + self._seconds
            self._clock.reschedule(None if self._questions else deadline)


async def _fill_in(server: str, request: JsonObject, ask: Ask) -> JsonObject:
    """The result of an `elicitation/create`. To skip what is required is to decline."""
    heading = f"The MCP server {server} asks: {request['message']}"
    schema = request.get("requestedSchema", {})
    fields = [
        _Field(name, _without_null(about), name in schema.get("required", []))
        for name, about in schema.get("properties", {}).items()
    ]
    if not fields:
        return await _confirm(heading, request.get("url"), ask)

    content: JsonObject = {}
    for attempt in range(1, MAX_TRIES + 1):
        first, *others = fields
        questions = [first.question(f"{heading}\n\n"), *(each.question("") for each in others)]
        answers = {answer.id: answer for answer in (await ask(Questions(questions))).answers}
        wrong = {}
        for field in fields:
            try:
                content |= field.read(answers.get(field.name) or Answer(field.name))
            except _SkippedError:
                return {"action": "decline"}
            except ValueError as error:
                wrong[field.name] = f"{field.title}: {error}."
        if not wrong:
            return {"action": "accept", "content": content}
        fields = [field for field in fields if field.name in wrong]
        heading = f"The MCP server {server} cannot take answer {attempt}. "
        heading += " ".join(wrong.values())
    return {"action": "cancel"}


async def _confirm(heading: str, url: str | None, ask: Ask) -> JsonObject:
    text = f"{heading}\n\nOpen this page if you trust it, then accept: {url}" if url else heading
    answers = await ask(Questions([Question("confirm", text, [ACCEPT, DECLINE])]))
    if not any(ACCEPT in answer.selected for answer in answers.answers):
        return {"action": "decline"}
    return {"action": "accept"} if url else {"action": "accept", "content": {}}


def _without_null(schema: JsonObject) -> JsonObject:
    """MCP has no null in forms, but servers whose schemas come from optional types send it."""
    plain = {key: value for key, value in schema.items() if value is not None}
    if isinstance(kinds := plain.get("type"), list):
        plain["type"] = next((kind for kind in kinds if kind != "null"), "string")
    options: list[JsonObject] = [
        option for option in plain.pop("anyOf", []) if option.get("type") != "null"
    ]
    if options and "const" not in options[0]:
        return options[0] | plain
    return plain | {"anyOf": options}


class _SkippedError(Exception):
    pass


class _Field(Struct, frozen=True):
    name: str
    schema: JsonObject
    is_required: bool

    @property
    def title(self) -> str:
        return str(self.schema.get("title") or self.name)

    @property
    def is_list(self) -> bool:
        return self.schema.get("type") == "array"

    @property
    def choices(self) -> dict[str, Any]:
        """The value of each label."""
        if self.schema.get("type") == "boolean":
            return {"Yes": True, "No": False}
        schema = self.schema.get("items", {}) if self.is_list else self.schema
        if titled := schema.get("oneOf") or schema.get("anyOf"):
            return {str(each.get("title") or each["const"]): each["const"] for each in titled}
        values = schema.get("enum", [])
        return dict(zip(map(str, schema.get("enumNames") or values), values, strict=False))

    def question(self, heading: str) -> Question:
        text = ": ".join(filter(None, [self.title, self.schema.get("description")]))
        if "default" in self.schema:
            text += f" (if skipped: {self.schema['default']})"
        elif not self.is_required:
            text += " (optional)"
        return Question(self.name, heading + text, list(self.choices), self.is_list)

    def read(self, answer: Answer) -> JsonObject:
        """What the answer adds to the content. Raises `ValueError`."""
        given = answer.selected or list(filter(None, [(answer.text or "").strip()]))
        if given:
            values = [self._value(text) for text in given]
            return {self.name: values if self.is_list else values[0]}
        if "default" in self.schema:
            return {self.name: self.schema["default"]}
        if self.is_required:
            raise _SkippedError
        return {}

    def _value(self, text: str) -> Any:
        if choices := self.choices:
            for label, value in choices.items():
                if text.casefold() in (label.casefold(), str(value).casefold()):
                    return choices.get(text, value)
            raise ValueError(f"Choose from {', '.join(choices)}")
        kind = _TYPES.get(self.schema.get("type", ""), str)
        value = msgspec.convert(text, kind, strict=False)
        size = len(value) if isinstance(value, str) else value
        least = self.schema.get("minLength" if kind is str else "minimum", size)
        most = self.schema.get("maxLength" if kind is str else "maximum", size)
        if not least <= size <= most:
            bound = f"at least {least}" if size < least else f"at most {most}"
            raise ValueError(f"It must be {bound}{' characters long' if kind is str else ''}")
        return value
