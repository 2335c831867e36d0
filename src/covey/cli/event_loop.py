"""The event loop of a Covey process, whose clock stands still while the process is suspended."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from covey.cli import collector

T = TypeVar("T")

TICK_SECONDS = 1.0


def run(main: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, for a process that may hold a host."""
    collector.begin_phase(collector.WHILE_WORKING)
    with asyncio.Runner(loop_factory=_AwakeLoop) as runner:
        return runner.run(main)


class _AwakeLoop(asyncio.SelectorEventLoop):
    """Time-outs count only the time in which Covey could have heard an answer.

    After Ctrl-Z or a paused machine, every deadline would otherwise pass at once: that of a
    command which had only been waiting for its output to be read, too. The loop looks at its
    clock at each tick, so a gap of more than two ticks means that the process did not run.
    """

    def __init__(self) -> None:
        super().__init__()
        self._looked_at = super().time()
        self._suspended_for = 0.0
        self._tick()

    def time(self) -> float:
        now = super().time()
        gap, self._looked_at = now - self._looked_at, now
        if gap > 2 * TICK_SECONDS:
            self._suspended_for += gap
        return now - self._suspended_for

    def _tick(self) -> None:
        self.call_later(TICK_SECONDS, self._tick)
