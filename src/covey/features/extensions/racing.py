"""Work that lasts only as long as something else holds."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")


class InterruptedWorkError(Exception):
    pass


async def run_until(work: Awaitable[T], end: Callable[[], Awaitable[None]]) -> T:
    """If `end` returns first, cancel `work`, wait until it has stopped, and raise."""
    working, ending = asyncio.ensure_future(work), asyncio.ensure_future(end())
    try:
        await asyncio.wait([working, ending], return_when=asyncio.FIRST_COMPLETED)
    finally:
        working.cancel()
        ending.cancel()
        await asyncio.gather(working, ending, return_exceptions=True)
    if working.cancelled():
        raise InterruptedWorkError
    return working.result()
