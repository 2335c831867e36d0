"""A web search that a model's provider runs.

Each search is a request of its own, which holds only the query. If the provider's tool were part
of the conversation's requests, it would search before any rule had seen the query, and its
encrypted results would bind the history to that provider.
"""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from covey.models.assembly import Assembly
from covey.models.catalog import Provider
from covey.models.facts import ModelFacts
from covey.models.http import ProviderHttp
from covey.models.interface import ModelError, Unheard
from covey.models.rejections import Rejection, explain, quote
from covey.models.remote import ADAPTERS
from covey.models.streaming import ReplyStream
from covey.protocol.base import JsonObject, to_json
from covey.protocol.content import Usage

FEE = 0.01
"""The US dollars that Anthropic and OpenAI charge for one search, besides the tokens."""
SEARCHES_PER_QUERY = 3

_OUTPUT_TOKENS = 4_096
_PROMPT = (
    "Search the web for the query below. Report briefly what the results say, with citations, "
    "and add nothing from memory.\n\nQuery: {query}"
)


class Source(Struct, frozen=True):
    url: str
    title: str = ""
    excerpt: str = ""


class Findings(Struct):
    sources: list[Source] = []
    cited: list[Source] = []
    """The sources on which the summary rests. An address may be repeated, and be in both lists."""
    summary: str = ""
    """Written by a model, so an address in it need not be one that the search returned."""
    usage: Usage = msgspec.field(default_factory=Usage)
    searches: int = 0
    """How many searches the provider charges a fee for."""
    error: str | None = None
    """Why one of the provider's searches failed, in a request that succeeded."""


def can_search(provider: Provider) -> bool:
    return (provider.dialect, provider.protocol) in _DIALECTS


async def search(http: ProviderHttp, facts: ModelFacts, model: str, query: str) -> Findings:
    """Make one attempt. A `ModelError` carries what the attempt used."""
    provider = facts.provider
    request, collect = _DIALECTS[provider.dialect, provider.protocol]
    body = {"model": model, "stream": True, **request(_PROMPT.format(query=query))}
    adapter = ADAPTERS[provider.protocol](provider, model, facts.quirks)
    reply, findings = Assembly(Unheard()), Findings()
    read_reply = adapter.reader(reply)

    def read(data: str) -> None:
        read_reply(data)
        if data.strip() != "[DONE]":
            collect(msgspec.json.decode(data, type=JsonObject), findings)

    try:
        async with http.request(provider, provider.url(adapter.PATH), [to_json(body)]) as response:
            facts.look_up_price()
            await ReplyStream(provider, reply, read).read(response.content)
        if failure := reply.broken_by or (not findings.searches and findings.error):
            cause = quote(failure, provider)
            raise ModelError("refused", f"The search at {provider.name} failed ({cause}).")
    except Rejection as rejection:
        error = explain(rejection, provider, model, with_images=False)
        error.usage = await _priced(reply.usage, findings.searches, facts)
        raise error from None
    except ModelError as error:
        error.usage = await _priced(reply.usage, findings.searches, facts)
        raise
    findings.summary = "".join(part.text for part in reply.parts if part.kind == "text")
    findings.usage = await _priced(reply.usage, findings.searches, facts)
    return findings


async def _priced(usage: Usage, searches: int, facts: ModelFacts) -> Usage:
    """A cost that the provider has stated includes its fees."""
    if usage.cost is not None:
        return usage
    await facts.wait_for_lookups()
    cost = facts.cost(usage)
    if cost is None and (usage.input_tokens or not searches):
        return usage
    return replace(usage, cost=(cost or 0) + searches * FEE)


def _anthropic_request(prompt: str) -> JsonObject:
    tool = {"type": "web_search_20250305", "name": "web_search", "max_uses": SEARCHES_PER_QUERY}
    messages = [{"role": "user", "content": prompt}]
    return {"messages": messages, "tools": [tool], "max_tokens": _OUTPUT_TOKENS}


def _collect_anthropic(event: JsonObject, findings: Findings) -> None:
    match event:
        case {"content_block": {"type": "web_search_tool_result", "content": list(results)}}:
            findings.searches += 1
            findings.sources += _sources(results)
        case {"content_block": {"type": "web_search_tool_result", "content": {"error_code": code}}}:
            findings.error = str(code)
        case {"delta": {"citation": citation}}:
            findings.cited += _sources([citation], excerpt="cited_text")


def _openai_request(prompt: str) -> JsonObject:
    # With live access, a query could make the provider open any address, and so send data there.
    tool = {"type": "web_search", "external_web_access": False}
    return {
        "input": [{"role": "user", "content": prompt}],
        "tools": [tool],
        "max_tool_calls": SEARCHES_PER_QUERY,
        "include": ["web_search_call.action.sources"],
        "store": False,
    }


def _collect_openai(event: JsonObject, findings: Findings) -> None:
    if event.get("type") != "response.output_item.done":
        return
    match event.get("item"):
        case {"type": "web_search_call", "status": "failed"}:
            findings.error = "no reason given"
        case {"type": "web_search_call", "action": {"type": "search", **action}}:
            findings.searches += 1
            findings.sources += _sources(action.get("sources"))
        case {"type": "message", "content": list(pieces)}:
            for piece in pieces:
                findings.cited += _sources(piece.get("annotations"))


def _openrouter_request(prompt: str) -> JsonObject:
    # Exa only searches, whereas a model's native engine may also open addresses.
    options = {"engine": "exa", "max_total_results": 10}
    return {
        "messages": [{"role": "user", "content": prompt}],
        "tools": [{"type": "openrouter:web_search", "parameters": options}],
        "max_tokens": _OUTPUT_TOKENS,
    }


def _collect_openrouter(event: JsonObject, findings: Findings) -> None:
    match event:
        case {"choices": [{"delta": {"annotations": list(annotations)}}]}:
            citations = [each.get("url_citation") for each in annotations]
            findings.sources += _sources(citations, excerpt="content")


def _sources(items: Any, excerpt: str = "") -> Iterator[Source]:
    """`excerpt` is the name of the field that quotes the page."""
    for item in items or ():
        match item:
            case {"url": str(url)}:
                yield Source(url, str(item.get("title") or ""), str(item.get(excerpt) or ""))


_DIALECTS: dict[
    tuple[str, str], tuple[Callable[[str], JsonObject], Callable[[JsonObject, Findings], None]]
] = {
    ("anthropic", "anthropic"): (_anthropic_request, _collect_anthropic),
    ("openai", "openai-responses"): (_openai_request, _collect_openai),
    ("openrouter", "openai-chat"): (_openrouter_request, _collect_openrouter),
}
