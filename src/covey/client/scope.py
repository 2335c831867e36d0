"""The tasks that live as long as a client's `async with` block."""

import asyncio
from collections.abc import Coroutine
from types import TracebackType
from typing import Any


class Scope:
    """The first task to fail ends the block with its own error, not an exception group."""

    def __init__(self) -> None:
        self.has_ended = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._block: asyncio.Task[Any] | None = None
        self._error: BaseException | None = None
        self._has_cancelled_block = False

    def start(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_done)
        return task

    async def __aenter__(self) -> "Scope":
        self._block = asyncio.current_task()
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        block, self._block = self._block, None
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self.has_ended = True
        if block and self._has_cancelled_block:
            block.uncancel()
        if self._error:
            raise self._error

    def _on_done(self, task: "asyncio.Task[None]") -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and self._error is None:
            self._error = error
            if self._block:
                self._has_cancelled_block = self._block.cancel()
