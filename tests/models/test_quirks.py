"""Servers that want more than their protocol says get it, without a setting."""

import json

import pytest

from covey.models.interface import ModelError
from covey.protocol.compaction import ContextSummary
from covey.protocol.content import Reasoning, ToolSpec, Usage
from covey.protocol.events import ContextNote, ContextSetup
from covey.testing import Calls, HttpError, Say, Think, call
from tests.models.branches import SETUP, assistant, picture, read_call, result, user


@pytest.fixture(autouse=True)
def always_answers(model):
    model.respond(lambda _: "ok")


def roles(request):
    return [message["role"] for message in request.body["messages"]]


OTHER = {"model": "other/model"}
STRICT_HISTORIES = {
    "a prompt after a result": [user(), assistant(read_call("a"), **OTHER), result("a"), user()],
    "a cancelled call": [user(), assistant("Hm", read_call("toolu_01"), **OTHER), user()],
    "a crash before any text": [user(), assistant(stop="interrupted"), user()],
    "a note": [user(), assistant("Hi"), user(), ContextNote("mode", "Plan.")],
    "an image from a tool": [user(), assistant(read_call("a")), result("a", images=[picture()])],
    "a summary": [user(), assistant("Hi"), ContextSummary("So far", Usage(), 1, kept=[0]), user()],
    "a reply first": [assistant("Hi", **OTHER), user(), user()],
    "a paused reply last": [user(), user(), assistant("Hi", stop="pause", **OTHER)],
}


@pytest.mark.parametrize("history", STRICT_HISTORIES)
async def test_no_history_is_stuck_on_a_server_with_strict_roles(ask, model, history):
    model.rules.dialect, model.rules.alternates_roles = "mistral", True
    branch = STRICT_HISTORIES[history]
    assert (await ask(SETUP, *branch)).text == "ok"
    assert model.take_refusals()
    sent = model.requests[0]
    assert len(sent.images) == (history == "an image from a tool")
    assert "".join(sent.user_texts).count("Hello") == branch.count(user())

    await ask(SETUP, *branch)
    assert not model.refusals, "what was learned serves the next session too"


async def test_a_guess_at_a_vague_refusal_is_kept_only_if_it_works(ask, model):
    model.script(*[HttpError(400, "The messages parameter is illegal")] * 2)
    with pytest.raises(ModelError, match="illegal"):
        await ask(SETUP, user(), user())
    await ask(SETUP, user(), user())
    assert [roles(each).count("user") for each in model.requests] == [2, 1, 2]


async def test_a_refusal_without_a_cause_does_not_fail_every_later_turn(session, model):
    model.script(HttpError(400))
    model.respond(lambda sent: HttpError(400) if roles(sent).count("user") > 1 else "ok")
    assert [(await session.run("Go")).outcome for _ in range(2)] == ["failed", "completed"]


async def test_a_template_without_a_system_role_gets_the_prompt_from_the_user(ask, model):
    refusal = HttpError(500, "System role not supported")
    model.respond(lambda sent: refusal if sent.system else "ok")
    await ask(SETUP, user())
    assert model.requests[-1].user_texts == ["Be careful.\n\nHello"]


async def test_a_template_that_refuses_everything_is_no_outage(ask, model):
    model.respond(lambda _: HttpError(500, "Jinja Exception: tools are not supported"))
    with pytest.raises(ModelError, match="chat template") as caught:
        await ask(SETUP, user())
    assert caught.value.kind == "refused"


async def test_optional_fields_that_a_server_refuses_are_left_out(ask, model, home):
    home.provider(max_output_tokens=500)
    model.rules.unknown_fields = ("stream_options", "reasoning_effort", "max_tokens", "reasoning")
    thought = Reasoning("Hm", {"protocol": "openai-chat", "field": "reasoning"})
    await ask(SETUP, user(), assistant(thought, "Hi"), user(), effort="high")

    assert len(model.take_refusals()) == 4
    assert model.requests[0].body["max_completion_tokens"] == 500


async def test_a_server_that_insists_on_reasoning_gets_some_for_anothers_calls(ask, model):
    model.rules.dialect = "moonshot"
    assert (await ask(SETUP, user(), assistant(read_call("a"), **OTHER), result("a"))).text == "ok"
    assert len(model.take_refusals()) == 1


async def test_mistrals_reasoning_goes_back_as_a_part_of_the_content(ask, model):
    model.rules.dialect = "mistral"
    model.script(Say(Think("Six "), Think("sevens."), "42"))
    reply = await ask(SETUP, user())
    assert [block.text for block in reply.blocks] == ["Six sevens.", "42"]

    await ask(SETUP, user(), reply, user())
    parts = model.requests[-1].body["messages"][2]["content"]
    assert [part["type"] for part in parts] == ["thinking", "text"]


def sent_level(request):
    body = request.body
    nested = body.get("reasoning") or body.get("output_config") or {}
    return body.get("reasoning_effort") or nested.get("effort")


@pytest.mark.parametrize(
    ("name", "levels", "effort", "expected", "refusals"),
    [
        ("openai/m", ["minimal", "low", "high"], "off", "minimal", 1),
        ("openai/m", ["low", "high", "xhigh"], "max", "xhigh", 1),
        ("openai/m", ["none", "high", "max"], "max", "max", 0),
        ("openai/m", ["none", "high"], "low", "high", 1),
        ("openai/m", [], "high", None, 1),
        ("gemini/m", ["low", "high"], "medium", "high", 1),
        ("openrouter/a/b", ["low", "high"], "off", "low", 2),
        ("anthropic/claude-opus-5-6", ["low", "high"], "off", "low", 0),
        ("anthropic/claude-opus-5-6", ["low", "high"], "max", "high", 0),
    ],
)
async def test_effort_is_the_nearest_level_that_the_model_has(
    ask, model, play, name, levels, effort, expected, refusals
):
    provider, _, listed = name.partition("/")
    play(provider)
    model.rules.efforts, model.rules.models = levels, [listed]
    await ask(SETUP, user(), name=name, effort=effort)
    await ask(SETUP, user(), name=name, effort=effort)

    assert [sent_level(request) for request in model.requests] == [expected] * 2
    assert len(model.take_refusals()) == refusals


@pytest.mark.parametrize("protocol", ["anthropic"])
async def test_a_claude_that_is_not_listed_and_must_think_thinks_little(protocol, ask, model):
    model.rules.efforts = ["low", "high"]
    await ask(SETUP, user(), name="test/claude-next", effort="off")
    assert (sent_level(model.requests[0]), len(model.take_refusals())) == ("low", 1)


def tool(name, **properties):
    return ToolSpec(name, "A tool.", {"type": "object", "properties": properties})


async def test_bounds_that_would_break_llama_cpps_grammar_are_not_sent(protocol, ask, model):
    short, long = {"type": "string", "maxLength": 1_999}, {"type": "string", "maxLength": 2_000}
    notes = tool("notes", maxLength=short, texts={"anyOf": [{"items": long, "maxItems": 5_000}]})
    await ask(ContextSetup("", [notes]), user())

    sent = model.requests[0].tools["notes"]["properties"]
    assert sent == {"maxLength": short, "texts": {"anyOf": [{"items": {"type": "string"}}]}}


async def test_a_value_that_looks_like_a_long_bound_is_sent(ask, model):
    options = {"type": "object", "default": {"maxLength": 5_000}}
    search = tool("search", options=options, default={"type": "string", "maxLength": 5_000})
    await ask(ContextSetup("", [search]), user())

    sent = model.requests[0].tools["search"]["properties"]
    assert sent == {"options": options, "default": {"type": "string"}}


async def test_a_refused_schema_is_made_plain_and_the_others_stay(protocol, ask, model, heard):
    model.rules.unknown_keywords = ("$ref",)
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    tree = tool("tree", root={"anyOf": [{"type": "null"}, {"$ref": "#/$defs/node"}]})
    tree.parameters["$defs"] = {"node": node}
    sound = tool("sound", count={"type": "integer", "minimum": 1})
    await ask(ContextSetup("", [tree, sound]), user())

    tools = model.requests[0].tools
    assert "next" in tools["tree"]["properties"]["root"]["properties"]
    assert tools["sound"] == sound.parameters
    assert (len(model.take_refusals()), heard.warnings) == (1, [])


async def test_many_refused_schemas_take_few_requests(ask, model):
    model.rules.unknown_keywords = ("format",)
    tools = [tool(f"t{n}", to={"type": "string", "format": "uri"}) for n in range(40)]
    await ask(ContextSetup("", tools), user())
    assert (len(model.requests[0].tools), len(model.take_refusals())) == (40, 2)


@pytest.mark.parametrize("protocol", ["openai-responses"])
async def test_a_schema_is_found_although_the_refusal_names_no_tool(protocol, ask, model):
    mail = tool("mail", to={"type": "string", "pattern": "^(?!x)"})
    await ask(ContextSetup("", [*SETUP.tools, mail]), user())
    assert model.requests[0].tools["mail"]["properties"] == {"to": {"type": "string"}}
    assert len(model.take_refusals()) == 1


async def test_a_tool_that_is_refused_in_any_form_is_left_out_and_named(ask, model, heard):
    refusal = HttpError(400, "tools[0].function_declarations[1].parameters: should be non-empty")
    model.respond(lambda sent: refusal if "odd" in sent.tools else "ok")
    await ask(ContextSetup("", [*SETUP.tools, tool("odd")]), user())

    assert list(model.requests[-1].tools) == ["read"]
    assert heard.warnings == [
        "The provider test refuses the tool odd, so the model does not have it."
    ]


async def test_a_session_goes_on_with_mistral_after_another_provider(session, model):
    model.script(Calls(call("glob", pattern="*")), Say(), "One")
    await session.run("Look")
    model.rules.dialect = "mistral"
    assert (await session.run("Again")).text == "ok"
    assert len(model.take_refusals()) == 2
    assert json.loads(model.requests[-1].messages[1].calls[0].arguments) == {"pattern": "*"}
