"""The scripted model does what its script says, in every protocol."""

import asyncio

import aiohttp
import pytest

from covey.testing import (
    Calls,
    Cut,
    Drop,
    Gate,
    Html,
    HttpError,
    KeepAlive,
    Raw,
    Result,
    Say,
    ScriptedModel,
    StreamError,
    Tokens,
    call,
)
from tests.support import eventually
from tests.testing.wire import Chat, events


async def test_steps_come_in_order_and_then_the_script_is_exhausted(wire, model):
    model.script("première", Calls(call("read", path="a")), lambda request: request.prompt.upper())
    assert "première" in await wire.text()
    assert '"read"' in await wire.text()
    assert "SHOUT" in await wire.text(wire.user("shout"))
    assert "no step left" in await wire.refusal()


async def test_a_request_reads_the_same_in_every_protocol(wire, model):
    model.script("ok")
    history = [wire.user("look"), wire.call(), wire.result(), wire.user("and?")]
    await wire.text(*history, tools=[wire.tool()])
    [request] = model.requests
    assert [message.role for message in request.messages] == ["user", "assistant", "tool", "user"]
    assert request.user_texts == ["look", "and?"]
    assert request.results == [Result("c1", "found")]
    assert list(request.tools) == ["read"]


async def test_a_gate_holds_every_reply_until_it_is_released(wire, model):
    gate = Gate()
    model.respond(lambda request: Say("before", gate, "after"))
    responses = await asyncio.gather(wire.open(), wire.open())
    await gate.reached()
    for response in responses:
        assert b"after" not in await response.content.readuntil(b"before")
        assert not response.content.is_eof()
    gate.release()
    for response in responses:
        assert b"after" in await response.content.read()


async def test_a_client_that_hangs_up_is_noticed(wire, model):
    model.script(Say("before", Gate()))
    (await wire.open()).close()
    await eventually(lambda: model.requests[0].abandoned)


async def test_a_stream_can_end_badly(wire, model):
    model.script(Say("a"), Say("a", Cut()), Say("a", StreamError("On fire")), Say("a", Drop()))
    assert wire.ending in await wire.text()
    assert wire.ending not in await wire.text()
    failed = await wire.text()
    assert "On fire" in failed
    assert wire.ending not in failed
    with pytest.raises(aiohttp.ClientPayloadError):
        await wire.text()


async def test_a_request_can_fail_before_any_reply(connect, model):
    wire = connect("openai-chat")
    model.script(Drop(), HttpError(429, "Slow down", headers={"Retry-After": "7"}), Html())
    with pytest.raises(aiohttp.ServerDisconnectedError):
        await wire.post()
    limited = await wire.post()
    assert (limited.status, limited.headers["retry-after"]) == (429, "7")
    assert (await limited.json())["error"]["message"] == "Slow down"
    assert (await wire.post()).content_type == "text/html"


async def test_a_body_can_be_written_by_hand_and_split_anywhere(connect, model):
    model.script(Raw("é", b"\r\n", split=1))
    response = await connect("openai-chat").open()
    pieces = [piece async for piece, _ in response.content.iter_chunks() if piece]
    assert pieces == [b"\xc3", b"\xa9", b"\r", b"\n"]


async def test_paced_text_comes_word_by_word(connect, model):
    wire = connect("openai-chat")
    model.script(Say(KeepAlive("queued"), "one two", pace=0.001))
    text = await wire.text()
    assert ": queued\n\n" in text
    assert [delta.get("content") for delta in wire.deltas(text)] == ["", "one ", "two", None]


async def test_anthropic_counts_cached_tokens_apart_from_the_input(connect, model):
    model.respond(lambda request: Say("a", usage=Tokens(100, 5, cache_read=60, cache_write=10)))
    anthropic = events(await connect("anthropic").text())[-2]["usage"]
    chat = events(await connect("openai-chat").text(stream_options={"include_usage": True}))[-1]
    assert (anthropic["input_tokens"], anthropic["cache_read_input_tokens"]) == (30, 60)
    assert chat["usage"]["prompt_tokens"] == 100
    assert "usage" not in await connect("openai-chat").text()


async def test_a_client_may_ask_for_no_stream(wire, model):
    model.script(Say("one ", "two"))
    response = await wire.post(stream=False)
    assert "one two" in str(await response.json())


async def test_models_are_listed(wire, model):
    model.rules.models = ["big", "small"]
    listing = await (await wire.get("/v1/models")).json()
    assert [entry["id"] for entry in listing["data"]] == ["big", "small"]


async def test_a_script_that_raises_is_reported(connect, model):
    model.script(lambda request: request.results[0].text)
    assert "IndexError" in await connect("openai-chat").refusal()
    assert [refusal.cause for refusal in model.refusals] == ["script"]


async def test_a_benchmark_can_do_without_checks_and_records():
    async with (
        ScriptedModel(strict=False, record=False) as model,
        aiohttp.ClientSession(model.origin) as http,
    ):
        model.script("fine")
        wire = Chat(http)
        assert "fine" in await wire.text(wire.result("orphan"))
        assert model.requests == []
