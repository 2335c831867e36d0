"""The `fetch` tool."""

from typing import TYPE_CHECKING

from msgspec import Struct

from covey.common.proxies import is_local, session_proxies
from covey.common.threads import in_thread
from covey.machine.images import load_image
from covey.machine.local.calls import BuiltinTool, LocalCall
from covey.machine.local.files.encodings import is_binary
from covey.machine.local.files.files import Files
from covey.machine.local.files.formats import web_pages
from covey.machine.local.network.addresses import is_plainly_private
from covey.machine.local.paths import spell
from covey.machine.needs import FetchUrl, UrlSource
from covey.machine.tools import Output, ToolError
from covey.protocol.base import well_formed

if TYPE_CHECKING:
    from yarl import URL

    from covey.machine.local.network.web import Response, Route

MAX_REDIRECTS = 10
SHOWN_BYTES = 30_000

_TAIL_BYTES = 2_000
_HTML = ("text/html", "application/xhtml+xml")


class Fetch(Struct):
    url: str


async def _fetch(arguments: Fetch, call: LocalCall) -> Output:
    from covey.machine.local.network import web

    url, source = web.parse_url(arguments.url), call.request.url_source
    for hop in range(MAX_REDIRECTS + 1):
        route = await _permitted_route(url, source, call)
        response = await web.get(route)
        if isinstance(response, web.Response):
            output = await in_thread(_convert, response, str(route.url))
            output.text = await _capped(output.text, call.access.files)
            if hop:
                output.text = f"[Redirected to {route.url}]\n{output.text}"
            return output
        url = web.parse_url(well_formed(response.location), url)
        # A public site's redirect is as little the model's choice as a search result is.
        is_nearby = route.addresses and route.private
        source = "model" if source == "model" or is_nearby else "search"
    raise ToolError(f"Gave up after {MAX_REDIRECTS} redirects.")


async def _permitted_route(url: "URL", source: UrlSource, call: LocalCall) -> "Route":
    from covey.machine.local.network import web

    shell = call.access.shell
    if is_local(str(url)) and (
        port := await shell.networks.public_port(call.access.cwd, url.port or 0)
    ):
        await call.require(FetchUrl(str(url), True, "folder"))
        return web.Route(url, ["127.0.0.1"], None, port)
    proxies = session_proxies(call.access.boundaries.environment)
    if isinstance(shell.network, bool):
        route = await web.find_route(url, proxies)
        await call.require(FetchUrl(str(url), route.private, source))
        return route
    # The name is judged first, since to look it up is to send it out.
    is_private = is_plainly_private(url.raw_host or "")
    await call.require(FetchUrl(str(url), is_private, source))
    route = await web.find_route(url, proxies)
    if route.addresses and route.private and not is_private:
        await call.require(FetchUrl(str(url), True, source))
    return route


def _convert(response: "Response", url: str) -> Output:
    body, complete = response.body, response.complete
    failed = response.status >= 400
    status = f"HTTP {response.status}\n" if failed or not body else ""
    try:
        if image := load_image(body, url[:200]):
            return Output(f"{status}Image {url}", failed, images=[image])
    except ValueError as error:
        raise ToolError(str(error)) from None
    if response.media_type in _HTML:
        body = web_pages.clip_html(body)
        complete = complete and body == response.body
        text = web_pages.html_to_markdown(body, response.charset, url)
        text = text or "[The page has no text. It may need JavaScript.]"
    elif body.startswith(b"%PDF-") or (is_binary(body) and not response.charset):
        kind = well_formed(response.media_type[:100]) or "binary data"
        raise ToolError(f"{status}The answer is {kind}, not text or an image. Get it with bash.")
    else:
        text = web_pages.decode(body, response.charset)
    if not complete:
        text += f"\n[Incomplete: this is only the first {len(body)} bytes of the answer.]"
    return Output(status + text, failed)


async def _capped(text: str, files: Files) -> str:
    text = await in_thread(files.masker.mask, text)  # before a cut can split a secret
    data = text.encode()
    if len(data) <= SHOWN_BYTES:
        return text
    path = await files.keep_output("fetch", data)
    head = data[: SHOWN_BYTES - _TAIL_BYTES].decode(errors="ignore")
    tail = data[-_TAIL_BYTES:].decode(errors="ignore")
    line = head.count("\n") + 1
    return f"{head}\n[Cut at line {line}. Read or grep the whole text in {spell(path)}]\n{tail}"


FETCH = BuiltinTool(
    "fetch",
    "Get a URL: a web page as Markdown, other text as it is, or an image.",
    Fetch,
    _fetch,
    read_only=True,
)
