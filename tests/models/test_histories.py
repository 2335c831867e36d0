"""Whatever a branch holds, the request made from it is one that a strict provider accepts."""

import json

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covey.models.estimate import estimate_tokens
from covey.protocol.content import Reasoning, TextFile, ToolCall, ToolSpec
from covey.protocol.events import ContextNote, ContextSetup, ContextTrimmed, TurnEnd
from covey.testing import Calls, Say, Think, call
from tests.models.branches import SETUP, assistant, home_config, picture, read_call, result, user


@pytest.fixture(autouse=True)
def always_answers(model):
    model.respond(lambda _: "ok")


def transcript(request):
    return [(message.role, message.text) for message in request.messages]


async def test_an_unanswered_call_gets_a_result_and_a_stray_result_is_dropped(protocol, ask, model):
    calls = assistant(read_call("a"), read_call("b"))
    await ask(SETUP, user(), calls, result("b"), result("b", "twice"), result("stray"), user("On"))

    unanswered, answered = model.requests[0].results
    assert (unanswered.call_id, answered.call_id, answered.text) == ("a", "b", "content")
    assert "unknown" in unanswered.text
    assert unanswered.is_error == (protocol == "anthropic")


async def test_results_follow_their_calls_in_order_whatever_came_between(protocol, ask, model):
    await ask(
        SETUP,
        user(),
        assistant(read_call("a"), read_call("b")),
        result("b", "second"),
        ContextNote("mode", "A note"),
        user("A steer"),
        result("a", "first"),
    )
    assert transcript(model.requests[0])[2:] == [
        ("tool", "first"),
        ("tool", "second"),
        ("user", "A note"),
        ("user", "A steer"),
    ]


async def test_an_id_that_repeats_across_turns_is_paired_within_each(protocol, ask, model):
    again = assistant(read_call("call_0"))
    await ask(SETUP, user(), again, user("Stopped"), again, result("call_0", "later"))

    results = [text for role, text in transcript(model.requests[0]) if role == "tool"]
    assert "unknown" in results[0]
    assert results[1] == "later"


async def test_another_providers_ids_and_reasoning_are_made_portable(protocol, ask, model):
    odd = "functions.read:0|" + "x" * 80
    thought = Reasoning("Private", {"protocol": protocol, "item": {"type": "thinking"}})
    foreign = assistant(thought, read_call(odd), read_call(odd + "y"), model="other/model")
    await ask(SETUP, user(), foreign, result(odd, "1"), result(odd + "y", "2"))

    assert [each.text for each in model.requests[0].results] == ["1", "2"]
    assert b"Private" not in model.requests[0].raw


async def test_invalid_arguments_are_replayed_as_an_empty_object(protocol, ask, model):
    for arguments in ('{"path":"a', "[1]", "", '{"a":"\\ud83d"}'):
        await ask(SETUP, user(), assistant(ToolCall("a", "no such.tool", arguments)), result("a"))
        assert model.requests[-1].messages[1].calls[0].arguments == "{}", arguments


async def test_empty_blocks_and_messages_are_left_out(protocol, ask, model):
    await ask(
        SETUP,
        user("One"),
        assistant(""),
        assistant(Reasoning("Only a thought")),
        TurnEnd("completed"),
        user(" \n"),
        user("Two"),
        assistant("\n", read_call("a")),
        result("a", ""),
    )
    assert transcript(model.requests[0]) == [
        ("user", "One"),
        ("user", "Two"),
        ("assistant", ""),
        ("tool", "(no output)"),
    ]


async def test_only_the_text_of_an_interrupted_reply_is_replayed(protocol, ask, model):
    half = Reasoning("Unsigned", {"protocol": protocol, "item": {"type": "thinking"}})
    await ask(SETUP, user(), assistant(half, "Half", read_call("a"), stop="interrupted"), user())

    replayed = model.requests[0].messages[1]
    assert (replayed.text, replayed.reasoning, replayed.calls) == ("Half", "", [])


async def test_half_a_surrogate_pair_does_not_poison_the_history(protocol, ask, model):
    await ask(SETUP, user(), assistant(read_call("a")), result("a", "cut \ud83d"))
    assert model.requests[0].results[0].text == "cut \ufffd"


async def test_images_and_files_reach_the_model(protocol, ask, model):
    prompt = user("Look", images=[picture()], files=[TextFile("notes.txt", "Some notes")])
    calls = assistant(read_call("a"), read_call("b"))
    await ask(SETUP, prompt, calls, result("a", images=[picture()]), result("b"))

    request = model.requests[0]
    assert [image.data for image in request.images] == [picture().data] * 2
    assert request.user_texts[0] == "<file name='notes.txt'>\nSome notes\n</file>\n\nLook"


async def test_the_image_of_a_failed_result_reaches_the_model(protocol, ask, model):
    failed = result("a", "404", state="failed", images=[picture()])
    await ask(SETUP, user(), assistant(read_call("a"), read_call("b")), failed, result("b"))
    assert (len(model.requests[0].results), len(model.requests[0].images)) == (2, 1)


async def test_trimming_drops_the_earlier_images_only(protocol, ask, model):
    early, late = user("", images=[picture()]), user("New", images=[picture()])
    await ask(SETUP, early, ContextTrimmed("images", "refused"), late)

    assert len(model.requests[0].images) == 1
    assert "removed" in model.requests[0].user_texts[0]


@pytest.mark.parametrize(
    "change", [ContextSetup("Be bold.", SETUP.tools), ContextTrimmed("images", "refused")]
)
@pytest.mark.parametrize("protocol", ["anthropic", "openai-responses"])
async def test_reasoning_bound_to_a_changed_prefix_stays_out(protocol, ask, model, change):
    model.script(Calls(Think("Before"), call("read")), Say(Think("After"), "Done"))
    branch = [SETUP, user(images=[picture()])]
    first = await ask(*branch)
    branch += [first, result(first.calls[0].id), change]
    branch += [await ask(*branch), user("More")]
    await ask(*branch)

    assert [m.reasoning for m in model.requests[-1].messages if m.reasoning] == ["After"]


async def test_a_repeated_setup_keeps_reasoning(protocol, ask, model):
    model.script(Say(Think("Kept"), "Hi"))
    await ask(SETUP, user(), await ask(SETUP, user()), SETUP, user("More"))
    assert model.requests[-1].messages[1].reasoning == "Kept"


@pytest.mark.parametrize("protocol", ["anthropic"])
async def test_signed_thinking_is_kept_even_without_text(protocol, ask, model):
    model.script(Say(Think(""), "Hi"))
    await ask(SETUP, user(), await ask(SETUP, user()), user("More"))

    thinking = model.requests[-1].body["messages"][1]["content"][0]
    assert (thinking["type"], thinking["thinking"]) == ("thinking", "")
    assert thinking["signature"]


@pytest.mark.parametrize("protocol", ["anthropic"])
async def test_a_choice_at_the_root_of_a_schema_is_flattened(protocol, ask, model):
    choices = [{"properties": {"a": {"type": "string"}}}, {"properties": {"b": {"type": "string"}}}]
    await ask(ContextSetup("", [ToolSpec("t", "", {"type": "object", "anyOf": choices})]), user())
    assert set(model.requests[0].tools["t"]["properties"]) == {"a", "b"}


async def test_no_tools_are_sent_when_there_are_none(protocol, ask, model):
    await ask(ContextSetup("Summarise.", []), user())
    assert "tools" not in model.requests[0].body


IDS = st.sampled_from(["a", "b", "odd.id"])
WORDS = st.sampled_from(["", " ", "word", "字\u2028"])
ENTRIES = st.one_of(
    st.builds(user, WORDS),
    st.builds(ContextNote, st.just("note"), WORDS),
    st.builds(result, IDS, WORDS),
    st.builds(
        lambda text, ids, stop, model: assistant(
            text, *map(read_call, ids), stop=stop, model=model
        ),
        WORDS,
        st.lists(IDS, unique=True),
        st.sampled_from(["end", "interrupted"]),
        st.just("other/model"),
    ),
    st.just(ContextSetup("Changed.", SETUP.tools)),
    st.just(ContextTrimmed("reasoning", "refused")),
)


async def test_any_branch_is_accepted_and_built_alike_at_once_or_step_by_step(
    protocol, providers, project, heard, model
):
    model.rules.dialect, model.rules.alternates_roles = "mistral", True
    branches = []

    @settings(max_examples=40, derandomize=True, database=None, suppress_health_check=HealthCheck)
    @given(st.lists(ENTRIES, min_size=4, max_size=14))
    def collect(entries):
        branches.append([SETUP, user(), *entries, user("Last")])

    collect()
    for branch in branches:
        growing = providers.open("test/scripted", home_config())
        for length in range(1, len(branch) + 1):
            body = await growing.request_body(branch[:length], "default")
            json.loads(body)
        assert body == await providers.open("test/scripted", home_config()).request_body(
            branch, "default"
        )
        assert (await growing.reply(branch, "default", heard)).text == "ok"
    assert len(model.take_refusals()) <= 2, "one teaches the order of roles, and one the ids"


def test_the_estimate_counts_what_the_model_sees():
    assert 1_000 <= estimate_tokens([user("word" * 1_000), TurnEnd("completed")]) < 1_010
    assert estimate_tokens([user("字" * 1_000)]) > 700
    assert estimate_tokens([result("a", images=[picture()])]) > 1_000
    assert estimate_tokens([SETUP]) > len(msgspec.json.encode(SETUP.tools)) // 4
