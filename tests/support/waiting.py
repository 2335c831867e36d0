"""Waiting on conditions. `until` and `eventually` return the condition's first true value."""

import asyncio
import inspect
import time

TIMEOUT = 30
INTERVAL = 0.01


def until(condition, timeout=TIMEOUT):
    """`until(path.exists)`. It blocks, so an async test uses `eventually`."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout} s"
        time.sleep(INTERVAL)
    return value


async def eventually(condition, timeout=TIMEOUT):
    """`await eventually(lambda: model.requests)`. The condition may be async."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        assert time.monotonic() < deadline, f"still {value!r} after {timeout} s"
        await asyncio.sleep(INTERVAL)


async def first_ask(session):
    """Wait until a session has a pending ask."""

    async def asks():
        return (await session.summary()).asks

    return (await eventually(asks))[0]
