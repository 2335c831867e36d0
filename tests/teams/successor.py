"""Going on after a crash, without the cost of a second process."""

from contextlib import asynccontextmanager

from tests.support.web import Door


@asynccontextmanager
async def after_killing(web):
    """`kill -9` a `WebHost`, and give a client of the next web host, which runs in this process."""
    web.kill()
    async with Door.open() as door, door.connect() as covey:
        yield covey
