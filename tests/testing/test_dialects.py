"""Servers that copy Chat Completions each have rules of their own."""

import pytest

from covey.testing import Calls, Say, Think, call
from tests.testing.wire import events


@pytest.fixture
def wire(connect, model):
    model.respond(lambda request: "ok")
    return connect("openai-chat")


async def test_openai_wants_its_own_name_for_the_output_cap(wire, model):
    model.rules.dialect = "openai"
    await wire.text(max_completion_tokens=100)
    assert "max_completion_tokens" in await wire.refusal(max_tokens=100)


async def test_deepseek_wants_reasoning_back_when_there_are_tools(wire, model):
    model.rules.dialect = "deepseek"
    user, use, result, tools = wire.user(), wire.call(), wire.result(), [wire.tool()]
    await wire.text(user, use, result)
    await wire.text(user, use | {"reasoning_content": ""}, result, tools=tools)
    assert "reasoning_content" in await wire.refusal(user, use, result, tools=tools)
    assert "content must be set" in await wire.refusal(user, use | {"content": None}, result)


async def test_gemini_sends_no_index_and_wants_its_signature_back(wire, model):
    model.rules.dialect = "gemini"
    model.script(Calls(call("read")))
    deltas = wire.deltas(await wire.text())
    made, signature = (piece for delta in deltas for piece in delta.get("tool_calls", []))
    assert "index" not in made

    user, result = wire.user(), wire.result()
    forged = {"google": {"thought_signature": "forged"}}
    await wire.text(user, wire.call(**signature), result)
    assert "missing" in await wire.refusal(user, wire.call(), result)
    assert "Corrupted" in await wire.refusal(user, wire.call(extra_content=forged), result)


async def test_openrouter_wants_its_reasoning_details_unchanged(wire, model):
    model.rules.dialect = "openrouter"
    model.script(Say(Think("one"), Think("two"), "Hello"))
    deltas = wire.deltas(await wire.text())
    details = [detail for delta in deltas for detail in delta.get("reasoning_details", [])]

    user, reply = wire.user(), {"role": "assistant", "content": "Hello"}
    await wire.text(user, reply | {"reasoning_details": details}, user)
    for damaged in (details[1:], details[:-1]):
        assert "signature" in await wire.refusal(user, reply | {"reasoning_details": damaged}, user)


async def test_ollama_cuts_a_long_prompt_without_a_word(wire, model):
    assert (await wire.get("/api/ps")).status == 404
    model.rules.dialect, model.rules.context_window = "ollama", 100
    text = await wire.text(wire.user("x" * 4000), stream_options={"include_usage": True})
    assert events(text)[-1]["usage"]["prompt_tokens"] == 100
    loaded = await (await wire.get("/api/ps")).json()
    assert loaded["models"][0]["context_length"] == 100


async def test_llamacpp_answers_500_to_broken_arguments(wire, model):
    model.rules.dialect = "llamacpp"
    history = wire.user(), wire.call(arguments='{"a'), wire.result()
    assert "Failed to parse" in await wire.refusal(*history, status=500)
