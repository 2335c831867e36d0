"""A program on a machine reaches a server of the host's."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path

import aiohttp
import pytest
from starlette.requests import Request
from starlette.responses import Response

from covey.common.serving import http_protocols
from covey.machine.machines import Machines
from covey.machine.relay import relayed
from covey.settings.home import Home
from covey.settings.settings import Settings
from tests.support.cli import EXECUTABLE


@pytest.mark.parametrize("family", ["unix", "loopback"])
async def test_bytes_and_hang_ups_cross_a_worker(scratch, family):
    waiting, left = asyncio.Event(), asyncio.Event()

    async def app(scope, receive, send):
        if body := await Request(scope, receive).body():
            await Response(body[::-1])(scope, receive, send)
        else:
            waiting.set()
            assert await receive() == {"type": "http.disconnect"}
            left.set()

    carrier = [str(EXECUTABLE), "worker", "--home", str(scratch / "worker")]
    machines = Machines(carrier, Settings(Home(scratch / "home")), set, "host", resident=False)
    async with (
        AsyncExitStack() as closing,
        http_protocols(app) as protocols,
        relayed(machines.local.relay, family, protocols) as address,
    ):
        closing.push_async_callback(machines.close)
        connector = aiohttp.UnixConnector(address) if family == "unix" else None
        url = "http://localhost/" if connector else f"http://{address}/"
        async with aiohttp.ClientSession(connector=connector) as client:
            sent = bytes(range(256)) * 4000
            async with client.post(url, data=sent) as response:
                assert await response.read() == sent[::-1]
            request = asyncio.create_task(client.get(url).__aenter__())
            await waiting.wait()
            request.cancel()
            await left.wait()
    assert not Path(address).exists()
