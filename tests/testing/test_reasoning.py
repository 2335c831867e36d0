"""Signed reasoning is accepted back only as it was given, and where it belongs."""

import pytest

from covey.testing import Calls, Say, Think, call
from tests.testing.wire import events


@pytest.fixture
def anthropic(connect, model):
    model.respond(lambda request: Say(Think("Hm."), "Hello"))
    return connect("anthropic")


async def answer(wire, *history, **options):
    response = await wire.post(*history, stream=False, **options)
    return {"role": "assistant", "content": (await response.json())["content"]}


def without_thinking(message):
    return message | {"content": message["content"][1:]}


async def test_thinking_is_bound_to_the_system_prompt_the_tools_and_the_history(anthropic):
    wire, user = anthropic, anthropic.user()
    setup = {"system": "Be brief.", "tools": [wire.tool("a"), wire.tool("b")]}
    reply = await answer(wire, user, **setup)

    marked = wire.user([{"type": "text", "text": "hi", "cache_control": {"type": "ephemeral"}}])
    await wire.text(marked, reply, user, **setup | {"tools": setup["tools"][::-1], "model": "new"})

    for change in ({"system": "Be slow."}, {"tools": [wire.tool("a")]}):
        assert "different conversation" in await wire.refusal(user, reply, user, **setup | change)
    assert "different conversation" in await wire.refusal(wire.user("ho"), reply, user, **setup)
    await wire.text(wire.user("ho"), without_thinking(reply), user)


async def test_edited_thinking_is_refused(anthropic):
    user = anthropic.user()
    reply = await answer(anthropic, user)
    reply["content"][0]["thinking"] += "!"
    assert "Invalid `signature`" in await anthropic.refusal(user, reply, user)


async def test_thinking_may_leave_from_the_front_but_not_from_the_middle(anthropic):
    history = [anthropic.user()]
    for _ in range(3):
        history += [await answer(anthropic, *history), anthropic.user()]
    await anthropic.text(history[0], without_thinking(history[1]), *history[2:])
    await anthropic.refusal(*history[:3], without_thinking(history[3]), *history[4:])


async def test_a_reasoning_item_needs_its_content_and_the_item_that_it_led_to(connect, model):
    wire = connect("openai-responses")
    model.respond(lambda request: Calls(Think("Hm."), call("read")))
    reasoning, made = events(await wire.text())[-1]["response"]["output"]
    user, result = wire.user(), wire.result(made["call_id"])

    await wire.text(user, reasoning, made, result)
    await wire.text(user, made | {"id": None}, result)
    assert "required following item" in await wire.refusal(user, reasoning, user)
    assert "required 'reasoning' item" in await wire.refusal(user, made, result)
    forged, bare = ({**reasoning, "encrypted_content": content} for content in ("forged", None))
    assert "invalid_encrypted_content" in await wire.refusal(user, forged, made, result)
    assert "not persisted" in await wire.refusal(user, bare, made, result, status=404)
    assert "encrypted_content" not in await wire.text(include=[])
