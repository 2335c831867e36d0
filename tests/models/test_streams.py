"""Streams in the shapes that servers really send."""

import asyncio
import json
from itertools import pairwise

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covey.models.assembly import Assembly
from covey.models.catalog import resolve
from covey.models.interface import ModelError
from covey.models.quirks import Quirks
from covey.models.remote import ADAPTERS
from covey.protocol.sse import EventDecoder
from covey.settings.config import ProviderConfig
from covey.testing import (
    Call,
    Calls,
    Cut,
    Drop,
    Gate,
    HttpError,
    KeepAlive,
    Raw,
    Rules,
    Say,
    Think,
    Tokens,
    call,
    playback,
    sse,
)
from covey.testing.server import PROTOCOLS as SPOKEN
from tests.models.branches import DONE, SETUP, Heard, chunk, event, home_config, result, user
from tests.support import eventually

LINES = st.text(st.characters(exclude_characters="\r\n", exclude_categories=["Cs"]), min_size=1)


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.lists(LINES, min_size=1, max_size=3), max_size=4),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff"]),
    st.sets(st.integers(0, 200)),
)
def test_events_survive_any_split_of_their_bytes(events, newline, mark, cuts):
    blocks = [
        [*(f"data: {line}" for line in lines), ": comment", "event: name", "", ""]
        for lines in events
    ]
    stream = (mark + "".join(map(newline.join, blocks))).encode()
    edges = [0, *sorted(cuts), None]
    decoder = EventDecoder()
    decoded = [it.data for start, end in pairwise(edges) for it in decoder.feed(stream[start:end])]
    assert decoded == ["\n".join(lines) for lines in events]


@pytest.mark.parametrize("split", [37, None])
async def test_a_reply_is_the_same_however_its_bytes_arrive(protocol, ask, model, heard, split):
    parts = [Think("Hm, "), Think("é."), "你好\u2028", "🙂", call("read", path="ü"), call("read")]
    model.script(Calls(*parts, split=split, usage=Tokens(900, 5, cache_read=800)))
    message = await ask(SETUP, user())

    assert "".join(heard.texts) == message.text == "你好\u2028🙂"
    assert "".join(heard.thoughts) == message.blocks[0].text == "Hm, é."
    assert [json.loads(each.arguments) for each in message.calls] == [{"path": "ü"}, {}]
    usage = message.usage
    assert (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens) == (900, 5, 800)
    assert 0 <= message.timing.first_token_ms <= message.timing.total_ms


TEXTS = st.lists(st.text(min_size=1, max_size=5), min_size=1, max_size=3)


@pytest.mark.parametrize("protocol_name", ADAPTERS)
@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(thoughts=TEXTS, texts=TEXTS, paths=TEXTS, size=st.integers(1, 64))
def test_any_reply_is_read_back_from_any_split(protocol_name, thoughts, texts, paths, size):
    calls = [call("read", path=path) for path in paths]
    request_type, encoder_type = SPOKEN[f"/v1/{ADAPTERS[protocol_name].PATH}"]
    body = {"model": "m", "messages": [], "input": []}
    encoder = encoder_type(request_type(b"", body, {}), Rules(), 1, Tokens(1, 1))
    stream = "".join(playback.encode(Say(*map(Think, thoughts), *texts, *calls), encoder)).encode()

    heard, decoder = Heard(), EventDecoder()
    reply = Assembly(heard)
    provider = resolve("test", ProviderConfig(protocol_name, "http://unused"), None)
    read = ADAPTERS[protocol_name](provider, "m", Quirks()).reader(reply)
    for start in range(0, len(stream), size):
        for data, _ in decoder.feed(stream[start : start + size]):
            read(data)

    thought, text, *read_calls = reply.blocks(protocol_name)
    assert thought.text == "".join(heard.thoughts) == "".join(thoughts)
    assert text.text == "".join(heard.texts) == "".join(texts)
    assert [each.arguments for each in read_calls] == [each.arguments for each in calls]
    assert reply.stop == "end"


async def test_a_surrogate_pair_split_across_deltas_is_joined(protocol, ask, model, heard):
    model.script(Say("a\ud83d", "\ude42b", "\ud83d", "c\ude42", "\ud83d"))
    assert (await ask(SETUP, user())).text == "a🙂b\ufffdc\ufffd\ufffd"
    assert "".join(heard.texts).startswith("a🙂b\ufffdc\ufffd")


async def test_the_reason_for_stopping_is_kept(protocol, ask, model):
    stops = ["end", "length", "refusal"]
    model.script(*(Say("Some text", stop=stop) for stop in stops))
    assert [(await ask(SETUP, user())).stop for _ in stops] == stops


def part(index=None, call_id=None, name=None, arguments=None):
    return {"index": index, "id": call_id, "function": {"name": name, "arguments": arguments}}


A, B = '{"path":"a"}', '{"path":"b"}'
CALL_DELTAS = {
    "no index": [part(None, "1", "read", A[:4]), part(arguments=A[4:]), part(None, "2", "read", B)],
    "all on index 0": [part(0, "1", "read", A), part(0, "2", "read", B)],
    "no ids": [part(0, None, "read", A), part(1, None, "read", B)],
    "neither ids nor indexes": [part(name="read", arguments=A), part(name="read", arguments=B)],
    "one id twice": [part(0, "1", "read", A), part(1, "1", "read", B)],
    "empty repeats": [part(0, "1", "read", ""), part(0, "", "", A), part(1, "2", "read", B)],
    "repeated names": [
        part(0, "1", "read", A[:4]),
        part(0, "1", "read", A[4:]),
        part(1, "2", "read", B),
    ],
    "a new id in each delta": [
        part(0, "1", "read", A[:4]),
        part(0, "x", None, A[4:]),
        part(1, "2", "read", B),
    ],
    "interleaved": [
        part(0, "1", "read"),
        part(1, "2", "read"),
        part(1, arguments=B),
        part(0, arguments=A),
    ],
    "objects": [part(0, "1", "read", {"path": "a"}), part(1, "2", "read", {"path": "b"})],
}


@pytest.mark.parametrize("shape", CALL_DELTAS)
async def test_calls_are_assembled_from_odd_deltas(ask, model, shape):
    model.script(Raw(*(chunk(tool_calls=[delta]) for delta in CALL_DELTAS[shape]), chunk("stop")))
    calls = (await ask(SETUP, user())).calls

    assert [(each.name, each.arguments) for each in calls] == [("read", A), ("read", B)]
    assert len({each.id for each in calls} - {""}) == 2


RESENT_CALLS = {
    "whole, after its pieces": [part(0, "1", "read", A[:4]), part(0, arguments=A[4:])],
    "whole, after a piece": [part(0, "1", "read", A[:4])],
    "whole, after all so far": [part(0, "1", "read", A[:4]), part(0, arguments=A[:8])],
    "with other spacing": [part(0, "1", "read", '{"path": "a"}')],
    "under another index": [part(1, "1", "read", A)],
    "after an empty object": [part(0, "1", "read", "{}")],
}
RESENT_CALLS = {shape: [*first, part(0, "1", "read", A)] for shape, first in RESENT_CALLS.items()}
RESENT_CALLS |= {
    "without its id": [part(0, "1", "read", A), part(0, None, "read", A)],
    "with no id at all": [part(0, None, "read", A), part(0, None, "read", A)],
    "only the arguments": [part(0, "1", "read", A), part(0, arguments=A)],
    "in pieces": [
        part(0, "1", "read", A),
        part(0, "1", "read", ""),
        *(part(0, arguments=c) for c in A),
    ],
}


async def test_a_call_that_is_sent_twice_is_one_call(ask, model):
    for shape, deltas in RESENT_CALLS.items():
        model.script(Raw(*(chunk(tool_calls=[delta]) for delta in deltas), chunk("tool_calls")))
        calls = (await ask(SETUP, user())).calls
        assert [json.loads(each.arguments) for each in calls] == [{"path": "a"}], shape


async def test_only_the_id_tells_a_resent_call_from_a_second_one(protocol, ask, model):
    model.script(Calls(Call("read", A, "1"), Call("read", A, "2"), Call("read", A, "1")))
    assert [each.id for each in (await ask(SETUP, user())).calls] == ["1", "2"]


async def test_leading_think_tags_hold_reasoning(protocol, ask, model, heard):
    model.script(Say(*"\n<think>a < b</think>\n\nUse <think> tags."), Say("<think>Never closed"))
    message = await ask(SETUP, user())
    assert [block.text for block in message.blocks] == ["a < b", "Use <think> tags."]
    assert ("".join(heard.thoughts), "".join(heard.texts)) == ("a < b", "Use <think> tags.")

    assert not (await ask(SETUP, user(), message, user())).text
    sent_back = model.requests[-1].messages[1].text
    assert sent_back.startswith("<think>a < b</think>") == (protocol == "openai-chat")


@pytest.mark.parametrize(
    "reason", ["aborted", "function_call_filter: MALFORMED_FUNCTION_CALL", "new"]
)
async def test_no_unknown_finish_reason_is_a_success(protocol, ask, model, reason):
    model.script(Say("Half a", call("read"), stop=reason))
    with pytest.raises(ModelError, match=reason) as caught:
        await ask(SETUP, user())
    assert (caught.value.kind, caught.value.is_paid) == ("transient", True)


async def test_a_call_that_the_server_lost_or_could_not_read_is_a_bad_reply(ask, model):
    model.script(
        Raw(chunk("tool_calls", content="I will read it."), DONE),
        HttpError(400, "Failed to call a function.", code="tool_use_failed"),
        HttpError(500, "error parsing tool call: raw='{'"),
    )
    for _ in range(3):
        with pytest.raises(ModelError, match="call") as caught:
            await ask(SETUP, user())
        assert (caught.value.kind, caught.value.is_paid) == ("transient", True)


@pytest.mark.parametrize("ending", [chunk("stop"), DONE, DONE.removesuffix("\n")])
async def test_either_a_finish_reason_or_done_ends_a_chat_reply(ask, model, ending):
    model.script(Raw(chunk(content="Whole"), ending))
    message = await ask(SETUP, user())
    assert (message.text, message.usage.cost) == ("Whole", None)


async def test_a_gateway_may_be_excused_from_endings(protocol, ask, model, home):
    model.script(Say("Whole", Cut()), Say("Whole", Cut()))
    with pytest.raises(ModelError, match="cut off"):
        await ask(SETUP, user())
    home.provider(require_ending=False)
    assert (await ask(SETUP, user())).text == "Whole"


async def test_a_stream_held_open_after_its_ending_does_not_hang(ask, model):
    model.script(Raw(chunk("stop", content="Whole"), DONE, Gate()))
    assert (await ask(SETUP, user())).text == "Whole"


async def test_steps_share_one_connection(protocol, ask, model, home):
    home.provider(context_window=100_000)
    model.respond(lambda _: "ok")
    seen = set()
    for _ in range(3):
        await ask(SETUP, user())
        connections = psutil.Process().net_connections()
        seen |= {each.laddr for each in connections if each.raddr and each.raddr.port == model.port}
    assert len(seen) == 1


async def test_a_kept_connection_that_was_closed_is_replaced_quietly(ask, model, home):
    home.provider(context_window=100_000)
    model.script("First", Drop(), "Second", Drop(), Drop())
    assert [(await ask(SETUP, user())).text for _ in range(2)] == ["First", "Second"]
    with pytest.raises(ModelError, match="broke"):
        await ask(SETUP, user())
    assert len(model.requests) == 4


async def test_a_request_of_megabytes_is_sent(ask, model):
    model.script("ok")
    await ask(SETUP, user("word " * 500_000))
    assert len(model.requests[0].prompt) == 2_500_000


async def test_cancelling_hangs_up(protocol, ask, model):
    gate = Gate()
    model.script(Say("Half", gate))
    attempt = asyncio.create_task(ask(SETUP, user()))
    await gate.reached()
    attempt.cancel()
    await eventually(lambda: model.requests[0].abandoned)
    assert attempt.cancelled()


async def test_keep_alives_show_as_queued_until_the_reply_begins(ask, model, heard):
    gate = Gate()
    model.script(Say(KeepAlive(), gate, "Hi"))
    attempt = asyncio.create_task(ask(SETUP, user()))
    await eventually(lambda: heard.activities)
    gate.release()
    await attempt
    assert heard.activities == ["Queued by the provider", ""]


async def test_a_long_call_shows_its_progress(protocol, ask, model, heard):
    model.script(Calls(call("write", content="x" * 5_000)))
    await ask(SETUP, user())
    assert heard.activities[-2:] == ["Writing a write call (5,000 characters)", ""]


async def test_silence_ends_an_attempt(ask, model, home):
    home.provider(idle_timeout=0.05, context_window=100_000)
    model.script(Say("Half", Gate()))
    with pytest.raises(ModelError, match="silent") as caught:
        await ask(SETUP, user())
    assert caught.value.kind == "transient"


async def test_arguments_cut_by_the_output_cap_are_kept_as_written(protocol, ask, model):
    model.script(Calls(Call("write", '{"path":"a'), stop="length"))
    assert (await ask(SETUP, user())).calls[0].arguments == '{"path":"a'
    model.script(Calls(Call("read", ""), Call("write", ""), stop="length"))
    assert [each.arguments for each in (await ask(SETUP, user())).calls] == ["{}", "{"]


async def test_a_length_stop_without_any_output_is_an_overflow(ask, model):
    model.script(Raw(chunk("length"), DONE))
    with pytest.raises(ModelError) as caught:
        await ask(SETUP, user())
    assert caught.value.kind == "overflow"


@pytest.mark.parametrize("data", ["not json", "[1]", '{"choices": "none"}'])
async def test_a_senseless_event_fails_the_attempt_cleanly(ask, model, data):
    model.script(Raw(f"data: {data}\n\n"))
    with pytest.raises(ModelError, match="makes no sense"):
        await ask(SETUP, user())


@pytest.mark.parametrize("protocol", ["openai-responses"])
async def test_responses_items_may_overlap_and_be_completed_only_at_the_end(protocol, ask, model):
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    text = {"type": "message", "id": "msg_1", "phase": "commentary"}
    first = {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "read"}
    second = {**first, "id": "fc_2", "call_id": "b", "namespace": "files"}
    sealed = {**thought, "encrypted_content": "sealed"}
    model.script(
        Raw(
            *(
                event("response.output_item.added", item=it)
                for it in (thought, text, first, second)
            ),
            event("response.function_call_arguments.delta", item_id="fc_2", delta=B),
            event("response.output_text.delta", item_id="msg_1", delta="Hi"),
            event("response.output_item.done", item=second),
            event("response.output_item.done", item={**first, "arguments": A}),
            event("response.output_item.done", item=thought),
            event("response.completed", response={"output": [sealed, text, first, second]}),
        )
    )
    message = await ask(SETUP, user())
    assert [(each.id, each.arguments) for each in message.calls] == [("a", A), ("b", B)]

    model.script("ok")
    with pytest.raises(ModelError) as caught:
        await ask(SETUP, user(), message, result("a"), result("b"))
    assert caught.value.kind == "reasoning"
    assert model.take_refusals()[0].code == "invalid_encrypted_content"
    assert message.blocks[0].wire["item"] == sealed
    assert message.blocks[1].wire["phase"] == "commentary"
    assert message.calls[1].wire["namespace"] == "files"


@pytest.mark.parametrize("protocol", ["openai-responses"])
async def test_reasoning_that_has_only_an_id_is_not_replayed(protocol, ask, model):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [{"text": "Hm"}]}
    text = {"type": "message", "id": "msg_1", "phase": "final_answer", "content": [{"text": "Hi"}]}
    model.script(Raw(event("response.completed", response={"output": [thought, text]})), "ok")
    await ask(SETUP, user(), await ask(SETUP, user()), user())

    _, replayed, _ = model.requests[-1].body["input"]
    assert (replayed["phase"], replayed.get("id")) == ("final_answer", None)


@pytest.mark.parametrize("protocol", ["openai-responses"])
async def test_reasoning_in_plain_text_is_replayed(protocol, ask, model, providers, project):
    content = [{"type": "reasoning_text", "text": "Hm"}]
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "content": content}
    text = {"type": "message", "id": "msg_1", "content": [{"text": "Hi"}]}
    model.script(Raw(event("response.completed", response={"output": [thought, text]})))
    branch = [SETUP, user(), await ask(SETUP, user()), user()]

    body = await providers.open("test/scripted", home_config()).request_body(branch, "default")
    assert json.loads(body)["input"][1] == thought


@pytest.mark.parametrize("protocol", ["anthropic"])
async def test_redacted_thinking_goes_back_unchanged(protocol, ask, model, providers, project):
    redacted = {"type": "redacted_thinking", "data": "opaque"}
    model.script(
        Raw(
            event("content_block_start", index=0, content_block=redacted),
            event("ping"),
            event("content_block_start", index=1, content_block={"type": "unheard_of"}),
            event("content_block_delta", index=1, delta={"partial_json": "{}"}),
            event("content_block_start", index=2, content_block={"type": "text", "text": "Hi"}),
            event("message_stop"),
        )
    )
    branch = [SETUP, user(), await ask(SETUP, user()), user()]
    body = await providers.open("test/scripted", home_config()).request_body(branch, "default")
    assert json.loads(body)["messages"][1]["content"] == [redacted, {"type": "text", "text": "Hi"}]


async def test_a_cost_that_the_provider_reports_is_used(ask, model):
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "cost": 0.25}
    model.script(Raw(chunk("stop", content="Hi"), sse({"choices": [], "usage": usage}), DONE))
    assert (await ask(SETUP, user())).usage.cost == 0.25
