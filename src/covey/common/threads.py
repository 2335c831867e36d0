"""Blocking work that may never end, such as a look at a folder on a hung mount."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

IDLE_SECONDS = 10
PATIENCE_SECONDS = 0.25
USUAL_THREADS = 8


class _Pool:
    """A pool of threads that hanging work cannot use up, and that never delays the exit.

    A few threads serve a burst of quick work. If work has waited for a while, a thread is added.
    """

    def __init__(self) -> None:
        self._work: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._lock = threading.Lock()
        self._threads = 0
        self._free = 0
        """The number of idle threads minus the waiting work. It is negative while work waits."""

    def submit(self, work: Callable[[], None]) -> bool:
        """Returns whether a thread is free for it."""
        with self._lock:
            self._free -= 1
            self._work.put(work)
            has_thread = self._free >= 0
        if not has_thread and self._threads < USUAL_THREADS:
            self.grow()
        return has_thread

    def grow(self) -> None:
        """Add a thread if work is waiting for one."""
        with self._lock:
            if self._free < 0:
                self._free += 1
                self._threads += 1
                threading.Thread(target=self._serve, name="covey-blocking", daemon=True).start()

    def _serve(self) -> None:
        while work := self._next():
            work()
            del work  # An idle thread must not keep its last result alive.
            with self._lock:
                self._free += 1

    def _next(self) -> Callable[[], None] | None:
        while True:
            try:
                return self._work.get(timeout=IDLE_SECONDS)
            except Empty:
                with self._lock:
                    if self._free > 0:
                        self._free -= 1
                        self._threads -= 1
                        return None


_pool = _Pool()


async def in_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `asyncio.to_thread`. A cancel abandons work that has begun, which then runs on."""
    loop = asyncio.get_running_loop()
    outcome: asyncio.Future[T] = loop.create_future()
    call = partial(contextvars.copy_context().run, function, *args, **kwargs)

    def deliver(setter: Callable[[Any], None], value: object) -> None:
        if not outcome.cancelled():
            setter(value)

    def run() -> None:
        if outcome.cancelled():
            return
        try:
            report = partial(deliver, outcome.set_result, call())
        except BaseException as error:
            report = partial(deliver, outcome.set_exception, error)
        with suppress(RuntimeError):  # The loop has closed, so nobody waits any more.
            loop.call_soon_threadsafe(report)

    if _pool.submit(run):
        return await outcome
    impatience = loop.call_later(PATIENCE_SECONDS, _pool.grow)
    try:
        return await outcome
    finally:
        impatience.cancel()
