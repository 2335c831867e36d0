"""Searching with the person's SearXNG."""

import asyncio

import aiohttp
import msgspec
from msgspec import Struct
from yarl import URL

from covey.agents.tools import ToolError
from covey.common.connections import http_session
from covey.common.proxies import proxy_for
from covey.models.search import Findings, Source

SECONDS = 30
LARGEST_ANSWER = 5_000_000

_SETTING = "web_search.searxng in config.toml"
_ADVICE = {
    403: "Add json to search.formats in its settings.yml.",
    429: "Its limiter must let this machine pass.",
}


class _Result(Struct):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _Answer(Struct):
    results: list[_Result]
    unresponsive_engines: list[list[str]] = []
    """The name of each, and what went wrong."""


async def search(instance: str, query: str) -> Findings:
    """No message quotes the instance's address, which may hold a password."""
    try:
        answer = msgspec.json.decode(await _get(instance, query), type=_Answer)
    except TimeoutError:
        raise ToolError(f"SearXNG did not answer within {SECONDS} s.") from None
    except msgspec.DecodeError:
        raise ToolError(f"The answer is not one of SearXNG. Check {_SETTING}.") from None
    except (aiohttp.ClientError, ValueError):
        raise ToolError(f"SearXNG could not be reached. Check {_SETTING}.") from None
    if not answer.results and answer.unresponsive_engines:
        causes = "; ".join(": ".join(engine) for engine in answer.unresponsive_engines)
        raise ToolError(f"SearXNG found nothing, and some of its engines failed ({causes[:500]}).")
    results = answer.results
    return Findings([Source(it.url, it.title or "", it.content or "") for it in results if it.url])


async def _get(instance: str, query: str) -> bytearray:
    base = URL(instance)
    path = base.path.rstrip("/").removesuffix("/search") + "/search"
    url = base.with_path(path).with_query({**base.query, "q": query, "format": "json"})
    proxy = await asyncio.to_thread(proxy_for, instance)
    body = bytearray()
    # A query such as `!!g words` is answered with a redirect to a host that nobody has judged.
    async with (
        http_session(proxy, {}, timeout=aiohttp.ClientTimeout(total=SECONDS)) as http,
        http.get(url, allow_redirects=False) as response,
    ):
        if response.status != 200:
            advice = _ADVICE.get(response.status, f"Check {_SETTING}.")
            raise ToolError(f"SearXNG answered with HTTP {response.status}. {advice}")
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > LARGEST_ANSWER:
                raise ToolError(f"SearXNG sent more than {LARGEST_ANSWER:,} bytes.")
    return body
