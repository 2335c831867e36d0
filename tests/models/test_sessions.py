"""Providers' rules and faults, as a session meets them."""

import json
from itertools import pairwise

import pytest

from covey.protocol.events import (
    AssistantMessage,
    ContextTrimmed,
    StepRetry,
    StepWarning,
    ToolResult,
    UserMessage,
)
from covey.protocol.methods.sessions import SessionUpdate
from covey.testing import Call, Calls, Cut, Drop, HttpError, Say, StreamError, Think, call
from tests.models.branches import png
from tests.support import PROTOCOLS, history

LOOK = call("glob", pattern="*")


@pytest.fixture
def start(covey, project):
    """Makes the session, once the test has chosen its model."""
    return lambda: covey.create(cwd=str(project))


def sent_items(request):
    """The conversation, without the cache marks that move along it."""
    body = json.loads(request.raw.replace(b',"cache_control":{"type":"ephemeral"}', b""))
    return body.get("messages") or body["input"]


async def test_each_request_extends_the_last_with_its_reasoning(protocol, session, model):
    model.script(
        Calls(Think("One"), "Looking.", LOOK), Calls(LOOK, LOOK), Say(Think("Two"), "Done")
    )
    await session.run("Look")
    model.script("Bye")
    assert (await session.run("Thanks")).text == "Bye"

    for before, after in pairwise(map(sent_items, model.requests)):
        assert after[: len(before)] == before
    assert [m.reasoning for m in model.requests[-1].messages if m.reasoning] == ["One", "Two"]


# There and back, three pairs make each of the six changes, and each protocol is returned to.
@pytest.mark.parametrize(("first", "second"), list(pairwise([*PROTOCOLS, PROTOCOLS[0]])))
async def test_the_model_can_change_and_change_back(covey, start, model, home, first, second):
    home.provider(protocol=first)
    home.provider("second", protocol=second, base_url=model.base_url)
    session = await start()
    for name in ("test/scripted", "second/scripted", "test/scripted"):
        await covey.call(SessionUpdate(session_id=session.id, model=name))
        model.script(Calls(Think("Hm"), LOOK), Say(Think("So"), name))
        assert (await session.run("Look")).text == name
    assert [request.protocol for request in model.requests[::2]] == [first, second, first]


async def test_deepseek_gets_reasoning_back_on_every_turn(start, model, play):
    play("deepseek")
    model.script(Calls(LOOK), Calls(Think("Hm"), LOOK), Say(), "Done")
    assert (await (await start()).run("Look")).text == "Done"

    messages = model.requests[-1].body["messages"]
    assert [m["reasoning_content"] for m in messages if m["role"] == "assistant"] == ["", "Hm"]


async def test_a_server_that_sent_reasoning_gets_the_field_from_then_on(session, model):
    model.rules.dialect = "deepseek"
    model.script(Calls(Think("Hm"), LOOK), Calls(LOOK), "Done")
    assert (await session.run("Look")).text == "Done"


async def test_gemini_gets_its_signatures_and_a_stand_in_for_others(covey, start, model, play):
    session = await start()
    model.script(Calls(LOOK), "Done")
    await session.run("Look")
    await covey.call(SessionUpdate(session_id=session.id, model=play("gemini")))
    model.script(Calls(LOOK, call("glob", pattern="*.py")), "Done")
    assert (await session.run("Again")).text == "Done"

    replies = [m["tool_calls"] for m in model.requests[-1].body["messages"] if "tool_calls" in m]
    foreign, own = (calls[0]["extra_content"]["google"]["thought_signature"] for calls in replies)
    assert foreign == "skip_thought_signature_validator" != own
    assert len(model.requests[-1].results) == 2


async def test_openrouter_gets_its_reasoning_details_back_signed(start, model, play):
    play("openrouter")
    model.script(Calls(Think("One, "), Think("two."), LOOK), "Done")
    await (await start()).run("Look")

    [detail] = model.requests[-1].body["messages"][-2]["reasoning_details"]
    assert detail["text"] == "One, two."
    assert detail["signature"]


async def test_a_cut_call_is_not_run_and_stays_only_in_the_log(
    protocol, covey, session, model, project
):
    cut = '{"path":"a","content":"half'
    model.script(Calls(Call("write", cut), stop="length"), "Done")
    assert (await session.run("Write")).text == "Done"

    assert not (project / "a").exists()
    assert (await history(covey, session.id, AssistantMessage))[0].calls[0].arguments == cut
    assert (await history(covey, session.id, ToolResult))[0].state != "done"
    assert [c.arguments for m in model.requests[-1].messages for c in m.calls] == ["{}"]


async def test_a_failed_attempt_leaves_nothing_but_its_retry(protocol, home, covey, session, model):
    # With a cap, no list of models is fetched first. A drop on its connection would be no attempt.
    home.provider(max_output_tokens=1000)
    faults = [Drop(), Say("Half", StreamError()), Say("Half", Cut()), Say("Half", Drop())]
    model.script(*faults, HttpError(429, headers={"retry-after-ms": "12"}), "Whole")
    assert (await session.run("Hi")).text == "Whole"

    retries = await history(covey, session.id, StepRetry)
    assert [retry.attempt for retry in retries] == [1, 2, 3, 4, 5]
    assert retries[-1].delay_ms == 12
    assert b"Half" not in model.requests[-1].raw


async def test_retries_stop_after_six_attempts(session, model):
    model.respond(lambda _: HttpError(500))
    assert (await session.run("Hi")).outcome == "failed"
    assert len(model.requests) == 6


async def test_a_wait_of_hours_is_not_sat_out(session, model):
    model.script(HttpError(429, "Daily limit", headers={"Retry-After": "7200"}))
    reply = await session.run("Hi")
    assert (reply.outcome, len(model.requests)) == ("failed", 1)
    assert "120 minutes" in reply.error.message


async def test_a_wrong_key_fails_at_once_and_keeps_the_prompt(protocol, covey, session, model):
    model.rules.key = "right"
    reply = await session.run("Keep me")
    assert reply.error.kind == "setup"
    assert "api_key_env" in reply.error.message
    assert not await history(covey, session.id, StepRetry)
    assert [m.text for m in await history(covey, session.id, UserMessage)] == ["Keep me"]


async def test_an_empty_reply_does_not_poison_the_session(protocol, session, model):
    model.respond(lambda _: Say(""))
    await session.run("Hi")
    model.script("Back")
    assert (await session.run("Again")).text == "Back"


async def test_a_refused_image_is_replaced_for_good(protocol, covey, session, model, project):
    (project / "a.png").write_bytes(png())
    model.script(Calls(Think("Hm"), call("read", path="a.png")))
    model.respond(lambda sent: HttpError(400, "Could not process image") if sent.images else "Done")
    assert (await session.run("Look")).text == "Done"
    assert (await session.run("Again")).text == "Done"

    assert [len(request.images) for request in model.requests] == [0, 1, 0, 0]
    assert [each.drop for each in await history(covey, session.id, ContextTrimmed)] == ["images"]


async def test_refused_reasoning_is_dropped_and_the_turn_goes_on(protocol, session, model):
    refusal = HttpError(400, "The encrypted content could not be verified.")
    model.script(Calls(Think("Stale"), LOOK), refusal, "Done")
    assert (await session.run("Look")).text == "Done"
    assert [b"Stale" in request.raw for request in model.requests] == [False, True, False]


async def test_a_window_that_is_too_small_is_reported_at_once(covey, start, model, play):
    play("ollama")
    model.rules.context_window = 4_096
    session = await start()
    model.script("Fits", Calls(LOOK), "Done")
    await session.run("Short")
    [small] = await history(covey, session.id, StepWarning)
    assert "only 4,096 tokens" in small.text
    assert "OLLAMA_CONTEXT_LENGTH" in small.text

    await session.run("word" * 10_000)
    _, full, truncated = await history(covey, session.id, StepWarning)
    assert "could not be compacted" in full.text
    assert "read only 4,096" in truncated.text


async def test_with_no_model_the_turn_says_how_to_set_one_up(start, home):
    home.configure(model=None)
    reply = await (await start()).run("Hi")
    assert reply.error.kind == "setup"
    assert "PROVIDER/MODEL" in reply.error.message
