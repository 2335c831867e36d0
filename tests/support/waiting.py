"""Waiting on conditions. `until` and `eventually` return the condition's first true value."""

import asyncio
import inspect
import time

TIMEOUT = 30


def _pause(started):
    """It grows with the wait, since frequent checks would take the processor from the work."""
    return min(0.01 + (time.monotonic() - started) / 10, 0.1)


def until(condition, timeout=TIMEOUT):
    """`until(path.exists)`. It blocks, so an async test uses `eventually`."""
    __tracebackhide__ = True
    started = time.monotonic()
    while not (value := condition()):
        assert time.monotonic() - started < timeout, f"still {value!r} after {timeout} s"
        time.sleep(_pause(started))
    return value


async def eventually(condition, timeout=TIMEOUT):
    """`await eventually(lambda: model.requests)`. The condition may be async."""
    __tracebackhide__ = True
    started = time.monotonic()
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        assert time.monotonic() - started < timeout, f"still {value!r} after {timeout} s"
        await asyncio.sleep(_pause(started))


async def first_ask(session):
    """Wait until a session has a pending ask."""

    async def asks():
        return (await session.summary()).asks

    return (await eventually(asks))[0]
