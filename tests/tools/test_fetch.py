import io
import re

import PIL.Image
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from covey.machine.local.network.addresses import is_private
from covey.machine.local.network.web import Route, get
from covey.testing import call


@pytest.fixture
async def site():
    """A loopback server. `site(path, body, headers...)` adds a page and gives its URL."""
    pages = {}

    async def answer(request):
        return web.Response(**pages[request.path])

    def add(path, body=b"", media_type="text/plain", status=200, **headers):
        pages[path] = {
            "body": body,
            "status": status,
            "headers": {"Content-Type": media_type} | headers,
        }
        return str(server.make_url(path))

    async with RawTestServer(answer, host="127.0.0.1") as server:
        yield add


async def test_a_page_becomes_markdown(use_tool, site):
    html = """<meta charset="iso-8859-1"><title>T</title><style>p{}</style><script>x()</script>
        <h1>Caf\xe9</h1><p>See <a href="../b">snake_case</a>.</p><pre>if x:\n  y</pre>"""
    url = site("/docs/a", html.encode("latin-1"), "text/html")
    link = url.replace("/docs/a", "/b")
    result = await use_tool("fetch", url=url)
    assert result.text == f"# Café\n\nSee [snake_case]({link}).\n\n```\nif x:\n  y\n```"


async def test_a_deeply_nested_page_still_gives_its_text(use_tool, site):
    url = site("/", b"<div>" * 2000 + b"deep", "text/html")
    assert (await use_tool("fetch", url=url)).text == "deep"


async def test_text_and_images_come_as_they_are(use_tool, site):
    PIL.Image.new("RGB", (8, 8)).save(png := io.BytesIO(), "PNG")
    text = site("/a", "<b>中</b>".encode("gbk"), "text/plain; charset=gbk")
    unknown = site("/b", "中".encode(), "application/json; charset=nonsense")
    image = site("/c", png.getvalue(), "application/octet-stream")
    assert (await use_tool("fetch", url=text)).text == "<b>中</b>"
    assert (await use_tool("fetch", url=unknown)).text == "中"
    assert (await use_tool("fetch", url=image)).images[0].media_type == "image/png"


async def test_a_long_answer_is_cut_and_kept_in_a_file(use_tool, site):
    url = site("/", "".join(f"{number} 😀\n" for number in range(1, 20_001)).encode())
    text = (await use_tool("fetch", url=url)).text
    assert len(text.encode()) < 31_000
    assert text.startswith("1 😀\n")
    assert text.endswith("20000 😀\n")
    path = re.search(r"whole text in (.+)\]", text)[1]
    assert (await use_tool("read", path=path, offset=9000)).text.startswith("9000|9000 😀")


async def test_a_huge_answer_is_not_downloaded_whole(use_tool, site):
    result = await use_tool("fetch", url=site("/", b"123456789\n" * 1_100_000))
    assert result.text.endswith("only the first 10000000 bytes of the answer.]")


async def test_redirects_are_followed_but_not_for_ever(use_tool, site):
    final = site("/final", b"here")
    moved = await use_tool("fetch", url=site("/a", status=302, Location="final"))
    assert moved.text == f"[Redirected to {final}]\nhere"
    endless = await use_tool("fetch", url=site("/loop", status=307, Location="/loop"))
    assert (endless.state, endless.text) == ("failed", "Gave up after 10 redirects.")


async def test_failures_name_their_cause(use_tools, site, project):
    causes = {
        site("/gone", b"No such page", status=404): "HTTP 404\nNo such page",
        site("/zip", b"PK\0\0", "application/zip"): "application/zip, not text",
        site("/away", status=302, Location=(project / "a").as_uri()): "http:// or https://",
        "not a url": "http:// or https://",
        "http://[": "not a valid URL",
    }
    results = await use_tools(*(call("fetch", url=url) for url in causes))
    for result, cause in zip(results, causes.values(), strict=True):
        assert (result.state, cause in result.text) == ("failed", True), result.text


async def test_the_request_goes_to_the_address_that_was_judged():
    async def answer(request):
        return web.Response(text=request.host)

    async with RawTestServer(answer, host="127.0.0.1") as server:
        host = f"site.localhost:{server.port}"
        response = await get(Route(URL(f"http://{host}/"), ["127.0.0.1"], proxy=None))
    assert response.body == host.encode()


async def test_a_proxy_is_given_the_whole_url():
    async def proxy(request):
        return web.Response(text=request.raw_path)

    async with RawTestServer(proxy, host="127.0.0.1") as server:
        url = f"http://site.localhost:{server.port}/a"
        response = await get(Route(URL(url), [], proxy=str(server.make_url(""))))
    assert response.body == url.encode()


def test_addresses_are_told_apart():
    private = ["127.0.0.1", "0.0.0.0", "10.1.2.3", "192.168.0.1", "169.254.1.1", "100.64.0.1"]
    private += ["::1", "::", "fe80::1%eth0", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1"]
    public = ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"]
    assert list(filter(is_private, private + public)) == private
