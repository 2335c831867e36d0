"""A reverse proxy on loopback that shows a host under `/covey/`."""

from contextlib import asynccontextmanager, suppress

import aiohttp
from aiohttp import web

HOP_BY_HOP = {"host", "connection", "transfer-encoding", "content-length"}


class Proxy:
    """Like nginx by default, it puts the upstream's address in `Host`.

    `lose_answers` is how many of the coming answers become a 502 after the host has acted.
    """

    def __init__(self, client):
        self._client = client
        self.url = self.upstream = None
        self.lose_answers = 0
        self.paths = []

    @classmethod
    @asynccontextmanager
    async def open(cls):
        jar = aiohttp.DummyCookieJar()
        async with aiohttp.ClientSession(cookie_jar=jar, auto_decompress=False) as client:
            proxy = cls(client)
            async with serve(proxy._forward) as origin:
                proxy.url = f"{origin}/covey"
                yield proxy

    async def _forward(self, request):
        if not request.path.startswith("/covey/"):
            raise web.HTTPNotFound
        path = request.path_qs.removeprefix("/covey")
        self.paths.append(path)
        with suppress(aiohttp.ClientError):
            async with self._client.request(
                request.method,
                self.upstream + path,
                headers=_end_to_end(request.headers),
                data=await request.read(),
                allow_redirects=False,
            ) as answer:
                if not self.lose_answers:
                    return await _relay(answer, request)
                self.lose_answers -= 1
        raise web.HTTPBadGateway


@asynccontextmanager
async def serve(handler):
    """Gives the origin of a server that answers every request with `handler`."""
    server = web.Server(handler, handler_cancellation=True, access_log=None)
    runner = web.ServerRunner(server, shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def _relay(answer, request):
    response = web.StreamResponse(status=answer.status, headers=_end_to_end(answer.headers))
    await response.prepare(request)
    with suppress(aiohttp.ClientError):
        async for chunk in answer.content.iter_any():
            await response.write(chunk)
    return response


def _end_to_end(headers):
    return [(name, value) for name, value in headers.items() if name.lower() not in HOP_BY_HOP]
