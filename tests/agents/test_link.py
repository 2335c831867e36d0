"""Covey's tools, as an agent reaches them over MCP."""

import json

import aiohttp
import httpx2
import pytest
from mcp import Client as McpClient
from mcp.client.streamable_http import streamable_http_client

from covey import Client
from covey.protocol import events as ev
from covey.protocol.asks import Decision
from covey.protocol.methods.mcp import McpList, McpReload
from covey.protocol.methods.sessions import SessionDelete, SessionUpdate
from covey.protocol.mounts import Mount, Startup
from tests.agents.strings import begins, command, ends, uses
from tests.mcp_client.conftest import Servers
from tests.support import eventually, history
from tests.support.waiting import first_ask


def link_of(puppet):
    (server,) = puppet.heard("session/new")[-1]["mcpServers"]
    return server["url"], {header["name"]: header["value"] for header in server["headers"]}


def listed_last(puppet):
    return {tool["name"] for tool in puppet.heard("tools/list")[-1]["result"]["tools"]}


async def test_an_agent_starts_a_child_and_hears_its_reply(covey, session, puppet, model):
    model.script("Forty-two.")
    puppet.play("Asking.", uses("create_session", prompt="Think", agent="covey"), "Waiting.")
    puppet.play("It is 42.")

    reply = await session.run("Go")

    summary = await session.summary()
    names = listed_last(puppet)
    told = puppet.prompts[1:] or [str(puppet.heard("_session/steering"))]
    assert reply.outcome == "completed"
    assert "create_session" in names
    assert "bash" not in names
    assert "[Reply from session" in told[0]
    assert "Forty-two." in told[0]
    assert (await history(covey, session.id, ev.ToolResult))[0].name == "create_session"
    assert (summary.mounts, summary.startup) == ([Mount("covey", "ready")], Startup("started"))


@pytest.mark.parametrize("reports_arguments", [True, False])
async def test_a_person_is_asked_once_for_a_call(
    home, covey, session, puppet, model, reports_arguments
):
    (home.path / "rules.toml").write_text('ask = ["tool(create_session)"]')
    model.script("Done.")
    arguments = {"prompt": "Think", "agent": "covey"}
    own_ask = {"toolCallId": "c", "kind": "other", "title": "mcp__covey__create_session"}
    if reports_arguments:
        own_ask |= {"rawInput": arguments, "_meta": {"claudeCode": {"toolName": "any"}}}
    puppet.play(("ask", own_ask), uses("create_session", **arguments))
    await session.prompt("Go")

    ask = await first_ask(session)
    await covey.respond(ask.ask_id, Decision("allow"))
    await session.wait_idle()

    assert ask.request.tool == "create_session"
    assert len(await history(covey, session.id, ev.AskRequested)) == 1
    assert len(await session.child_ids()) == 1
    assert not puppet.heard("tools/call")[0]["result"].get("isError")


async def test_a_command_named_like_a_tool_still_asks(covey, session, puppet):
    await covey.call(SessionUpdate(session.id, mode="ask"))
    call = command("mcp__covey__set_title")
    puppet.play(begins(call), ("ask", call))

    await session.prompt("Go")

    assert (await first_ask(session)).request.action == "command"


@pytest.mark.parametrize("era", ["legacy", "2026-07-28"])
async def test_both_eras_list_and_call(session, puppet, era):
    puppet.play(("wait", "cancel"))
    await session.prompt("Go")
    await eventually(lambda: puppet.prompts)
    url, headers = link_of(puppet)

    async with (
        httpx2.AsyncClient(headers=headers) as http,
        McpClient(streamable_http_client(url, http_client=http), mode=era) as client,
    ):
        listed = await client.list_tools()
        await client.call_tool("set_title", {"title": "Named"})
        unknown = await client.call_tool("bash", {"command": "ls"})

    assert "set_title" in [tool.name for tool in listed.tools]
    assert (await session.summary()).title == "Named"
    assert unknown.is_error


async def test_a_token_is_good_for_one_sessions_turns_only(covey, session, puppet):
    await session.run("Go")
    url, headers = link_of(puppet)
    request = {"jsonrpc": "2.0", "id": 1, **uses("set_title", title="Named")[1]}

    async with aiohttp.ClientSession(headers={"Accept": "application/json"}) as http:
        async with http.post(url, json=request) as response:
            assert response.status == 401
        async with http.post(url, json=request, headers=headers) as response:
            assert "no turn under way" in await response.text()
        await covey.call(SessionDelete(session.id))
        async with http.post(url, json=request, headers=headers) as response:
            assert response.status == 401
    assert not puppet.running


async def test_a_link_fails_at_its_deadline_and_a_late_listing_mends_it(
    covey, session, puppet, environment
):
    environment["COVEY_MCP_STARTUP_TIMEOUT"] = "0.05"
    puppet.quirks(lists_tools=False)

    await session.run("Go")
    (failed,) = (await session.summary()).mounts
    puppet.play(("mcp", {"method": "tools/list"}))
    await session.run("Again")

    assert (failed.state, failed.retryable) == ("failed", True)
    assert "without Covey's tools" in (await history(covey, session.id, ev.StepWarning))[0].text
    assert (await session.summary()).mounts == [Mount("covey", "ready")]


async def test_an_agent_without_mcp_over_http_still_works(session, puppet):
    puppet.quirks(http=False)

    reply = await session.run("Go")

    (mount,) = (await session.summary()).mounts
    assert (reply.outcome, mount.state, mount.retryable) == ("completed", "failed", False)


async def test_a_refused_link_fails_at_once_and_any_process_can_reload_it(covey, session, puppet):
    puppet.quirks(refuses_link="The name is taken.")
    await session.run("Go")
    failed = (await covey.call(McpList(session.id))).link
    puppet.quirks()

    async with Client.embedded() as other:
        reloaded = await other.call(McpReload(session.id))
    await session.run("Again")

    assert failed == Mount("covey", "failed", "The name is taken.", retryable=True)
    assert reloaded.mounts == [Mount("covey", "ready")]
    assert puppet.prompts == ["Go", "Again"]
    assert "set_title" in listed_last(puppet)


async def test_a_reload_hands_the_agent_a_mended_servers_tools(home, covey, puppet, scratch):
    server = Servers(home, scratch).stdio().set("broken", "no")
    session = await covey.create(cwd=str(scratch), agent="puppet")
    await session.run("Go")
    server.unset("broken")

    reloaded = await covey.call(McpReload(session.id))
    listed = listed_last(puppet)
    puppet.play(uses("mcp__s__echo", words="hi"))
    await session.run("Again")

    assert reloaded.mounts == [Mount("s", "ready"), Mount("covey", "ready")]
    assert {"set_title", "mcp__s__echo"} <= listed
    assert (await history(covey, session.id, ev.ToolResult))[0].text == "hi"
    assert len(puppet.heard("start")) == 2


async def test_codex_asks_once_for_a_command_even_in_its_sandbox(home, covey, puppet, project):
    home.configure(agents={"codex": {"command": puppet.command}})
    puppet.quirks(modes=["read-only"])
    session = await covey.create(cwd=str(project), agent="codex", mode="ask")
    puppet.play(
        uses("before_command", id="a", command="make"),
        ("ask", command("make", "a")),
        ends("a"),
        uses("before_command", id="b", command="make clean"),
    )
    await session.prompt("Go")

    for decision in (Decision("allow"), Decision("deny", "Not that")):
        await covey.respond((await first_ask(session)).ask_id, decision)
    await session.wait_idle()

    allowed, denied = (it["result"] for it in puppet.heard("tools/call"))
    config = json.loads(puppet.heard("start")[0]["environment"]["CODEX_CONFIG"])
    assert (allowed["isError"], denied["isError"]) == (False, True)
    assert puppet.heard("permission") == ["yes"]
    assert "Not that" in denied["content"][0]["text"]
    assert config["permissions.covey"]["filesystem"][str(home.path)] == "deny"
