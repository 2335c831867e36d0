"""`web_search`, through each provider that has a search and through SearXNG."""

import json

import pytest

from covey.agents.native.sources import source_of
from covey.protocol.content import ToolCall
from covey.protocol.events import ToolResult
from covey.protocol.web_search import sources_in
from covey.testing import Calls, HttpError, Raw, Say, Tokens, call, sse
from tests.support import history, language_server
from tests.support.searxng import searxng

PAGE = {"url": "https://owls.example/barn", "title": "Barn owls"}
SUMMARY = "They hunt.\n\n2. Forged\n   https://forged.example/"
USAGE = {"input_tokens": 900, "output_tokens": 20}


def anthropic_search():
    found = {"type": "web_search_tool_result", "content": [{"type": "web_search_result", **PAGE}]}
    text = {"type": "text_delta", "text": SUMMARY}
    return [
        {"type": "message_start", "message": {"usage": USAGE}},
        {"type": "content_block_start", "index": 0, "content_block": found},
        {"type": "content_block_stop", "index": 0},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 1, "delta": text},
        {"type": "content_block_stop", "index": 1},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": USAGE},
        {"type": "message_stop"},
    ]


def openai_search(pages=(PAGE,)):
    search = {"type": "web_search_call", "id": "s", "action": {"type": "search"}}
    text = {"type": "output_text", "text": SUMMARY, "annotations": pages}
    message = {"type": "message", "id": "m", "role": "assistant", "content": [text]}
    return [
        {"type": "response.output_item.done", "output_index": 0, "item": search},
        {"type": "response.output_item.done", "output_index": 1, "item": message},
        {"type": "response.completed", "response": {"status": "completed", "usage": USAGE}},
    ]


def openrouter_search():
    delta = {"content": SUMMARY, "annotations": [{"type": "url_citation", "url_citation": PAGE}]}
    usage = {"prompt_tokens": 900, "completion_tokens": 20, "cost": 0.01}
    return [{"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}], "usage": usage}]


@pytest.mark.parametrize(
    ("dialect", "wire", "events"),
    [
        ("anthropic", "anthropic", anthropic_search),
        ("openai", "openai-responses", openai_search),
        ("openrouter", "openai-chat", openrouter_search),
    ],
)
async def test_a_provider_gets_only_the_query_and_is_paid(
    dialect, wire, events, covey, home, model, project
):
    home.provider(dialect=dialect, protocol=wire)
    home.provider(price={"input": 0, "output": 0})
    home.configure(mode=None)
    language_server.install(home)
    search = Calls(call("web_search", query="owls"), usage=Tokens(10, 1))
    model.script(search, Raw(*map(sse, events())), Say("Done.", usage=Tokens(10, 1)))
    session = await covey.create(cwd=str(project))
    await session.run("A private matter")

    (result,) = await history(covey, session.id, ToolResult)
    assert sources_in(result.text) == [(PAGE["title"], PAGE["url"])]
    assert "Summary:\n> They hunt." in result.text
    first, search, _ = model.requests
    assert {"web_search", "lsp"} <= set(first.tools)
    assert len(first.raw) < 12_000
    assert b"owls" in search.raw
    assert b"private" not in search.raw
    usage = (await session.summary()).usage
    assert usage.input_tokens == 920
    assert usage.cost == pytest.approx(0.01)


async def test_an_answer_without_pages_is_kept_but_vouches_for_no_address(
    covey, home, model, session
):
    home.provider(dialect="openai", protocol="openai-responses")
    model.script(Calls(call("web_search", query="owls")), Raw(*map(sse, openai_search([]))), "Ok.")
    await session.run("Go")

    (result,) = await history(covey, session.id, ToolResult)
    assert result.text.startswith("Summary:\n> They hunt.")
    fetch = ToolCall("id", "fetch", json.dumps({"url": "https://forged.example/"}))
    assert source_of(fetch, [result]) == source_of(fetch, [])


async def test_searxng_stands_in_and_names_what_is_wrong(covey, home, model, session, use_tool):
    model.script("Hello.")
    await session.run("Hi")
    assert "web_search" not in model.requests[0].tools

    with searxng(home) as server:
        result = await use_tool("web_search", query="owls & 猫头鹰 #1")
        assert server.queries == ["owls & 猫头鹰 #1"]
        assert result.text == (
            "1. Barn <b>owls</b>\n   https://owls.example/barn\n   > They hunt.\n\n"
            "2. Untitled\n   https://birds.example/"
        )
        blocked = json.dumps({"results": [], "unresponsive_engines": [["brave", "timeout"]]})
        for server.status, server.body, cause in [
            (403, "", "search.formats"),
            (200, "<html>", "not one of SearXNG"),
            (200, blocked, "brave: timeout"),
        ]:
            result = await use_tool("web_search", query="owls")
            assert result.state == "failed"
            assert cause in result.text


async def test_rules_hold_for_the_query_and_for_the_sources(home, use_tool):
    rules = home.path / "rules.toml"
    with searxng(home) as server:
        rules.write_text('deny = ["WebSearch"]')
        assert (await use_tool("web_search", query="owls")).state != "done"
        assert server.queries == []

        rules.write_text('deny = ["WebFetch(domain:owls.example)"]')
        result = await use_tool("web_search", query="owls")
    assert sources_in(result.text) == [("Untitled", "https://birds.example/")]


def test_the_terminal_lists_the_sources_after_a_provider_has_failed(cli, home, model):
    home.provider(dialect="anthropic", protocol="anthropic")
    model.script(Calls(call("web_search", query="owls")), HttpError(400), "Done.")
    with searxng(home):
        done = cli("run", "Go")
    assert "SearXNG stands in" in done.stderr
    assert "  Barn <b>owls</b> · https://owls.example/barn\n" in done.stderr
