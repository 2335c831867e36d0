"""The proxy variables mean the same for models, MCP servers and `fetch`.

The names under `.invalid` resolve nowhere. The test's own proxy leads them all to loopback.
"""

import asyncio
from contextlib import closing, suppress

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from covey.common.proxies import proxy_for
from covey.machine.local.network.web import Route, WebError, get
from covey.protocol.errors import CoveyError


class SocksProxy:
    """SOCKS 5 without a login, for clients that leave the look-up of names to the proxy."""

    def __init__(self):
        self.hosts = set()
        self.port = None

    async def serve(self, reader, writer):
        _, methods = await reader.readexactly(2)
        await reader.readexactly(methods)
        writer.write(b"\x05\x00")
        *_, length = await reader.readexactly(5)
        self.hosts.add((await reader.readexactly(length)).decode())
        port = int.from_bytes(await reader.readexactly(2))
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        await asyncio.gather(self._copy(reader, to_server), self._copy(from_server, writer))

    async def _copy(self, reader, writer):
        with closing(writer), suppress(ConnectionError):
            while data := await reader.read(65_536):
                writer.write(data)


@pytest.fixture
async def socks(environment):
    proxy = SocksProxy()
    async with await asyncio.start_server(proxy.serve, "127.0.0.1", 0) as server:
        proxy.port = server.sockets[0].getsockname()[1]
        environment["ALL_PROXY"] = f"socks5h://127.0.0.1:{proxy.port}"
        yield proxy


async def test_models_and_mcp_servers_go_through_a_socks_proxy(
    socks, remote, servers, home, model, covey, project, reaches
):
    home.provider(base_url=str(URL(model.base_url).with_host("model.invalid")))
    servers.add("remote", {"url": str(URL(remote.url).with_host("tools.invalid"))})
    session = await covey.create(cwd=str(project))
    await reaches(session, "ready", "remote")
    model.script("Hi")
    assert (await session.run("Hello")).text == "Hi"
    assert socks.hosts == {"model.invalid", "tools.invalid"}


async def test_fetch_goes_through_a_socks_proxy_and_says_when_it_is_gone(socks):
    async def answer(request):
        return web.Response(text=request.host)

    async with RawTestServer(answer, host="127.0.0.1") as server:
        url = URL(f"http://site.invalid:{server.port}/")
        response = await get(Route(url, [], proxy_for(str(url))))
    assert response.body == f"site.invalid:{url.port}".encode()

    with pytest.raises(WebError, match="SOCKS proxy did not connect"):
        await get(Route(url, [], f"socks5://127.0.0.1:{url.port}"))


def test_the_proxy_follows_the_environment_but_never_carries_loopback(environment):
    environment["https_proxy"] = "proxy.example:3128"
    environment["no_proxy"] = ".inner.example"
    assert proxy_for("https://outer.example") == "http://proxy.example:3128"
    assert proxy_for("http://outer.example") is None

    environment["all_proxy"] = "socks://me:pass@proxy.example/"
    assert proxy_for("https://outer.example") == "http://proxy.example:3128"
    assert proxy_for("http://outer.example") == "socks5://me:pass@proxy.example:1080"
    assert proxy_for("http://wiki.inner.example") is None
    assert proxy_for("http://127.0.0.1:8080") is None

    environment["all_proxy"] = "socks4://me:pass@proxy.example:1080"
    with pytest.raises(CoveyError, match=r"^ALL_PROXY must look like") as caught:
        proxy_for("http://outer.example")
    assert "pass" not in caught.value.message
