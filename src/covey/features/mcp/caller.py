"""Whoever waits for a request: its deadline, its progress, and the way to ask them something."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from covey.agents.tools import Call, DeniedError
from covey.features.mcp import forms
from covey.features.mcp.catalog import RequestError
from covey.protocol.base import JsonObject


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
                return await forms.fill_in(self._server, request, self._call.ask)
            except DeniedError:
                pass
        self.unasked.append(request["message"])
        return {"action": "cancel"}

    def _set_clock(self) -> None:
        if self._clock and not self._clock.expired():
            deadline = asyncio.get_running_loop().time() + self._seconds
            self._clock.reschedule(None if self._questions else deadline)
