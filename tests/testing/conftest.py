import aiohttp
import pytest

from tests.testing.wire import WIRES


@pytest.fixture
async def connect(model):
    """Makes a `Wire` for a protocol. These tests look at refusals in the answers."""
    async with aiohttp.ClientSession(model.origin) as http:
        yield lambda protocol: WIRES[protocol](http)
    model.take_refusals()


@pytest.fixture
def wire(connect, protocol):
    return connect(protocol)
