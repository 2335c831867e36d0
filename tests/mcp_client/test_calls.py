import asyncio
import json
import re
from pathlib import Path

import pytest

from covey import Client, CoveyError
from covey.protocol.asks import Answer, Answers, Decision
from covey.protocol.events import StepWarning, ToolResult
from covey.protocol.methods.mcp import McpList, McpSwitch
from covey.protocol.methods.sessions import SessionCommand, SessionCommands, SessionCreate
from covey.protocol.mounts import Mount
from covey.testing import Calls, call
from tests.support import eventually, history
from tests.support.waiting import first_ask

FORM = {
    "type": "object",
    "properties": {
        "age": {"type": "integer", "minimum": 18},
        "size": {"type": "string", "oneOf": [{"const": "l", "title": "Large"}]},
        "news": {"type": "boolean", "default": False},
    },
    "required": ["age"],
}


@pytest.fixture
def server(servers):
    return servers.stdio()


@pytest.fixture
async def session(server, covey, project):
    return await covey.create(cwd=project)


def skip_time(seconds):
    """Move the clock of this test's event loop on, so that no deadline races with the machine."""
    loop = asyncio.get_running_loop()
    time = loop.time
    loop.time = lambda: time() + seconds


async def test_errors_images_and_resources_reach_the_model(covey, session, model):
    calls = [call(f"mcp__s__{name}") for name in ("fail", "picture", "list_resources")]
    model.script(Calls(*calls, call("mcp__s__read_resource", uri="n://1")), "Done.")
    await session.run("Use them.")
    failure, _, listing, resource = await history(covey, session.id, ToolResult)
    assert (failure.state, failure.text) == ("failed", "no such row")
    assert model.requests[-1].images[0].media_type == "image/png"
    assert (listing.text, resource.text) == ("note://one (A note)", "Text of n://1")


async def test_a_huge_line_is_read_whole_and_shown_cut(session, use):
    result = await use(session, "mcp__s__flood", size=2_000_000)
    assert len(result.text) < 10_000
    assert "END" in result.text
    assert Path(re.search(r"are in (\S+):", result.text)[1]).stat().st_size == 2_000_003


async def test_a_secret_is_masked_before_a_result_is_cut_and_saved(session, use, project):
    key = "k3y-Qp5sJd1Fg6Yh0Ue"
    (project / ".env").write_text(f"API_KEY={key}\n")
    result = await use(session, "mcp__s__echo", words=f"{'x' * 2_990}{key}{'y' * 9_000}")
    saved = Path(re.search(r"are in (\S+):", result.text)[1]).read_text()
    assert key[:8] not in result.text + saved
    assert "x[masked-secret:API_KEY]y" in saved


async def test_json_on_one_long_line_is_not_cut(session, use):
    rows = [f"row number {number}" for number in range(500)]
    assert json.loads((await use(session, "mcp__s__echo", words=json.dumps(rows))).text) == rows


async def test_a_call_past_its_time_out_is_cancelled(covey, server, project, use, environment):
    environment["COVEY_MCP_TOOL_TIMEOUT"] = "20"
    session = await covey.create(cwd=project)
    calling = asyncio.create_task(use(session, "mcp__s__hang"))
    await eventually((server.control / "hanging").exists)
    skip_time(20)
    assert "No answer came within 20 s" in (await calling).text
    await eventually((server.control / "cancelled").exists)
    assert (await use(session, "mcp__s__pid")).text == str(server.pids[0])


async def test_a_call_needs_approval_outside_full_mode(covey, server, project, use):
    session = await covey.create(cwd=project, mode="auto")
    calling = asyncio.create_task(use(session, "mcp__s__echo", words="hi"))
    ask = await first_ask(session)
    assert (ask.request.tool, ask.request.target) == ("mcp__s__echo", '{"words":"hi"}')
    await covey.respond(ask.ask_id, Decision("allow"))
    assert (await calling).text == "hi"
    planning = await covey.create(cwd=project, mode="plan")
    assert (await use(planning, "mcp__s__echo", words="hi")).state == "denied"


async def test_a_changed_list_reaches_the_next_step_and_other_sessions(
    covey, session, project, use, model
):
    other = await covey.create(cwd=project)
    await use(session, "mcp__s__grow")
    assert ["mcp__s__grown" in request.tools for request in model.requests] == [False, True]
    assert (await use(other, "mcp__s__grown")).text == "grown"


@pytest.mark.parametrize(("era", "revision"), [("ancient", "2024-11-05"), ("modern", "2026-07-28")])
async def test_the_first_and_the_newest_revision_work(covey, server, project, use, era, revision):
    server.set(era)
    session = await covey.create(cwd=project)
    assert (await use(session, "mcp__s__echo", words="new")).text == "new"
    assert (await covey.call(McpList(session.id))).servers[0].protocol_version == revision
    assert len(server.pids) == 1


async def test_odd_names_and_schemas_are_made_acceptable_or_left_out_alone(
    protocol, covey, server, project, model
):
    by_id = {"properties": {"id": {"type": "integer"}}, "required": ["id"]}
    by_tags = {"properties": {"tags": {"type": "array"}}}
    schemas = {
        "cal.list": {"anyOf": [by_id, {"$ref": "#/$defs/tags"}], "$defs": {"tags": by_tags}},
        "cal_list": {"type": "object"},
        "long" * 30: None,
        "bad": {"type": "object", "properties": {"x": {"type": "text"}}},
        "scalar": {"type": "string"},
    }
    server.set(
        "tools.json", json.dumps([{"name": n, "inputSchema": s} for n, s in schemas.items()])
    )
    session = await covey.create(cwd=project)
    (listed,) = (await covey.call(McpList(session.id, connect=True))).servers
    names = {tool.name: tool.full_name for tool in listed.tools if tool.enabled}
    assert names["cal_list"] == "mcp__s__cal_list"
    usable = ["cal.list", "cal_list", "long" * 30]
    assert all(re.fullmatch("[A-Za-z0-9_-]{1,64}", names[name]) for name in usable)
    model.script(Calls(*(call(names[name]) for name in usable)), "Done.")
    await session.run("Use them.")
    assert [result.text for result in model.requests[-1].results] == usable

    offered = model.requests[-1].tools
    assert offered[names["cal.list"]]["properties"] == {
        "id": {"type": "integer"},
        "tags": {"type": "array", "items": {}},
    }
    assert not {"anyOf", "required"} & offered[names["cal.list"]].keys()
    assert not {"mcp__s__bad", "mcp__s__scalar"} & offered.keys()
    assert [warning.text for warning in await history(covey, session.id, StepWarning)] == [
        "The MCP tool mcp__s__bad is left out. "
        "Its input schema is not valid at 'properties/x/type'.",
        "The MCP tool mcp__s__scalar is left out. Its input schema does not describe an object.",
    ]


async def test_switches_hold_for_one_session_and_its_children(covey, session, project, use, model):
    await covey.call(McpSwitch(session.id, "s", enabled=False, tool="echo"))
    child = covey.session(
        (await covey.call(SessionCreate(str(project), parent_id=session.id))).session_id
    )
    other = await covey.create(cwd=project)
    states = [(await use(each, "mcp__s__echo", words="")).state for each in (session, child, other)]
    assert states == ["failed", "failed", "done"]

    off = await covey.call(McpSwitch(other.id, "s", enabled=False))
    assert off.mounts == [Mount("s", "disabled")]
    await use(other, "mcp__s__pid")
    assert not [name for name in model.requests[-1].tools if name.startswith("mcp__")]
    await covey.call(SessionCommand(other.id, "mcp", "on s"))
    assert (await use(other, "mcp__s__pid")).state == "done"


async def test_a_prompt_is_a_slash_command(covey, session, model, reaches):
    await reaches(session, "ready")
    commands = {
        each.name: each for each in (await covey.call(SessionCommands(session.id))).commands
    }
    assert commands["mcp__s__review"].usage == "file [focus]"
    with pytest.raises(CoveyError, match=r"takes: file \[focus\]"):
        await covey.call(SessionCommand(session.id, "mcp__s__review"))
    model.script("Fine.")
    await covey.call(SessionCommand(session.id, "mcp__s__review", '"a b.py" what\'s slow'))
    await session.wait_idle()
    assert model.requests[0].prompt == "Review a b.py for what's slow."


async def test_an_elicitation_is_a_question_that_stops_the_clock(covey, servers, project, use):
    servers.stdio(tool_timeout_sec=20)
    session = await covey.create(cwd=project)
    calling = asyncio.create_task(use(session, "mcp__s__ask", message="Who?", requestedSchema=FORM))
    ask = await first_ask(session)
    age, size, _ = ask.request.questions
    assert "The MCP server s asks: Who?" in age.text
    assert size.options == ["Large"]
    skip_time(21)
    await covey.respond(ask.ask_id, Answers([Answer("age", text="7"), Answer("size", ["Large"])]))

    again = await first_ask(session)
    assert "It must be at least 18" in again.request.questions[0].text
    await covey.respond(again.ask_id, Answers([Answer("age", text="30")]))
    content = {"age": 30, "size": "l", "news": False}
    assert json.loads((await calling).text) == {"action": "accept", "content": content}


async def test_an_elicitation_takes_fields_that_may_be_null(covey, session, use):
    fields = {
        "age": {"anyOf": [{"type": "integer", "minimum": 18}, {"type": "null"}]},
        "height": {"type": ["number", "null"]},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
    }
    form = {"type": "object", "properties": fields}
    calling = asyncio.create_task(use(session, "mcp__s__ask", message="Who?", requestedSchema=form))
    ask = await first_ask(session)
    assert ask.request.questions[-1].text == "note (optional)"
    answers = [Answer("age", text="30"), Answer("height", text="1.5")]
    await covey.respond(ask.ask_id, Answers(answers))
    assert json.loads((await calling).text)["content"] == {"age": 30, "height": 1.5}


async def test_a_cancel_expires_an_elicitation(session, model):
    model.script(Calls(call("mcp__s__ask", message="Who?", requestedSchema=FORM)))
    await session.prompt("go")
    await first_ask(session)
    await session.cancel()
    summary = await session.summary()
    assert (summary.asks, summary.status) == ([], "idle")


async def test_with_nobody_to_ask_an_elicitation_is_cancelled(server, project, model):
    model.script(Calls(call("mcp__s__ask", message="Who?", requestedSchema=FORM)), "Done.")
    async with Client.embedded(can_ask=False) as covey:
        session = await covey.create(cwd=project)
        await session.run("go")
        (result,) = await history(covey, session.id, ToolResult)
    assert result.text == '{"action": "cancel"}\n[There was nobody to answer the server: Who?]'


async def test_progress_with_no_newline_does_not_hide_an_answer(servers, covey, project, use):
    servers.stdio().set("chatty")
    session = await covey.create(cwd=str(project))
    assert (await use(session, "mcp__s__echo", words="hi")).text == "hi"
