import json
from pathlib import Path

import pytest

from covey import CoveyError
from covey.protocol.events import StepWarning
from covey.protocol.methods.folders import FolderGet, FolderTrust
from covey.protocol.methods.mcp import McpAdd, McpList, McpRemove
from covey.protocol.methods.sessions import SessionCreate, SessionLog, SessionUpdate
from covey.protocol.mounts import Mount
from covey.settings.mcp_lists import Entry
from tests.support import history

VS_CODE = """\ufeff{\r
  // Ünïcode, a "quote" and a comma,\r
  "inputs": [{"id": "api-key", "type": "promptString"}, {"id": "region", "default": "north"}],\r
  "servers": {\r
    "s": {"type": "stdio", "command": COMMAND, "args": ARGS, /* inline */\r
      "envFile": "${workspaceFolder}/.env",\r
      "env": {"KEY": "${input:api-key}", "REGION": "${input:region}", "PORT": 80,\r
        "SITE": "http://a//b,}", "A": "${env:GIVEN}", "B": "${GIVEN}", "C": "${UNSET:-c}",},\r
    },\r
  },\r
}"""


@pytest.mark.parametrize("variables", [{"API_KEY": "k", "GIVEN": "g"}], indirect=True)
async def test_a_file_of_vs_code_works_as_it_is_once_trusted(
    variables, covey, servers, project, model, use
):
    server = servers.unlisted("s")
    text = VS_CODE.replace("COMMAND", json.dumps(server.entry["command"]))
    (project / ".vscode").mkdir()
    (project / ".vscode/mcp.json").write_text(
        text.replace("ARGS", json.dumps(server.entry["args"]))
    )
    (project / ".env").write_text('# note\r\nexport D="d d" # why\r\nE=e\r\n')

    session = await covey.create(cwd=project)
    model.script("Hello.")
    await session.run("hi")
    (warning,) = await history(covey, session.id, StepWarning)
    assert f"ignored until you run `covey trust {project}`" in warning.text
    assert (await covey.call(FolderGet(str(project)))).to_trust == str(project)
    assert not server.pids

    await covey.call(FolderTrust(str(project), trusted=True))
    env = json.loads((await use(session, "mcp__s__env")).text)
    expected = {"KEY": "k", "REGION": "north", "PORT": "80", "SITE": "http://a//b,}"}
    assert env.items() >= (expected | {"A": "g", "B": "g", "C": "c", "D": "d d", "E": "e"}).items()


async def test_transports_are_inferred_and_each_rejected_entry_is_reported(covey, servers, project):
    address = "http://127.0.0.1:1/mcp"
    good = {
        "bare": {"url": address + "?key=secret", "autoApprove": []},
        "dashed": {"type": "streamable-http", "url": address},
        "old": {"url": "http://127.0.0.1:1/sse"},
        "off": {"command": "${UNSET}", "disabled": True},
    }
    bad = {
        "empty": ({}, 'needs a "command" or a "url"'),
        "both": ({"command": "x", "url": address}, "Remove one"),
        "kind": ({"type": "ws", "url": address}, "'ws' is unknown"),
        "args": ({"command": "x", "args": "-y"}, "$.args"),
        "unset": ({"command": "${UNSET}"}, "variable UNSET"),
        "token": ({"command": "x", "env": {"T": "${COVEY_TOKEN}"}}, "never given"),
        "address": ({"url": "example"}, "http://"),
        "header": ({"url": address, "headers": {"A": "b\nC: d"}}, "one line"),
        "never": ({"command": "x", "startup_timeout_sec": 0}, "startup_timeout_sec"),
        "covey": ({"command": "x"}, "Covey's own"),
        "text": ("npx", "Expected `object`"),
    }
    for name, entry in (good | {name: entry for name, (entry, _) in bad.items()}).items():
        servers.add(name, entry)
    found = await covey.call(McpList(cwd=str(project)))
    assert [each.transport for each in found.servers] == ["http", "http", "sse", "stdio"]
    assert found.servers[0].target == address
    assert found.servers[3].mount == Mount("off", "disabled")
    assert [each.server for each in found.rejected] == list(bad)
    for each in found.rejected:
        assert bad[each.server][1] in each.reason


async def test_a_turn_names_the_file_of_a_rejected_entry(covey, servers, project, model):
    servers.add("s", {"command": "x", "args": "-y"})
    model.script("Hello.")
    await (session := await covey.create(cwd=project)).run("hi")
    (warning,) = await history(covey, session.id, StepWarning)
    assert f"MCP server s. {servers.file}: Expected `array" in warning.text


@pytest.mark.parametrize(
    "broken",
    [
        '{\n"mcpServers": {\n oops',
        '{\n"mcpServers": {\n}\n',
        '{\n"mcpServers": {\n}' + " /*" * 300_000,
        '{\n"mcpServers": {\n"' + '\\"' * 300_000,
    ],
    ids=["a word", "an open bracket", "open comments", "an open string"],
)
async def test_a_broken_file_is_reported_and_never_overwritten(
    covey, servers, project, model, broken
):
    servers.file.write_text(broken)
    session = await covey.create(cwd=project)
    model.script("Hello.")
    assert (await session.run("hi")).outcome == "completed"
    assert "(line 3)" in (await history(covey, session.id, StepWarning))[0].text
    with pytest.raises(CoveyError, match="line 3"):
        await covey.call(McpAdd("s", {"command": "x"}))
    assert servers.file.read_text() == broken


@pytest.mark.parametrize(
    "variables",
    [{"OPENAI_API_KEY": "o", "ANTHROPIC_API_KEY": "a", "COVEY_TOKEN": "t"}],
    indirect=True,
)
async def test_a_server_gets_a_provider_key_only_if_it_names_it(
    variables, covey, servers, project, use
):
    servers.stdio(env={"OPENAI_API_KEY": "${OPENAI_API_KEY}"})
    env = json.loads((await use(await covey.create(cwd=project), "mcp__s__env")).text)
    assert env["OPENAI_API_KEY"] == "o"
    assert not {"ANTHROPIC_API_KEY", "COVEY_TOKEN"} & env.keys()


async def test_a_session_has_servers_of_its_own_which_stay_out_of_its_log(
    covey, servers, project, use, reaches
):
    given = {"s": servers.unlisted("s").entry | {"env": {"T": "a-secret"}}, "bad": {}}
    summary = await covey.call(SessionCreate(str(project), mcp_servers=given))
    assert {each.server: (each.state, each.retryable) for each in summary.mounts} == {
        "s": ("starting", None),
        "bad": ("failed", False),
    }
    session = covey.session(summary.session_id)
    assert (await use(session, "mcp__s__echo", words="hi")).text == "hi"
    log = await covey.call(SessionLog(session.id))
    assert not [event for event in log.events if b"a-secret" in bytes(event.data)]

    await covey.call(SessionUpdate(session.id, mcp_servers={"t": servers.unlisted("t").entry}))
    await reaches(session, "ready", "t")
    assert (await session.summary()).mounts == [Mount("t", "ready")]


async def test_adding_and_removing_keep_the_rest_of_the_file_and_reach_sessions(
    covey, servers, project, reaches
):
    servers.file.write_text('{"theme": "dark"}')
    entry = servers.unlisted("s").entry
    await covey.call(McpAdd("s", entry))
    with pytest.raises(CoveyError, match="already"):
        await covey.call(McpAdd("s", entry))
    session = await covey.create(cwd=project)
    await reaches(session, "ready")
    await covey.call(McpRemove("s"))
    assert (await session.summary()).mounts == []
    assert json.loads(servers.file.read_text()) == {"theme": "dark", "mcpServers": {}}
    assert servers.file.stat().st_mode & 0o077 == 0


async def test_an_agent_outside_covey_starts_no_servers(covey, servers, project):
    servers.stdio()
    session = await covey.create(cwd=project, agent="outside")
    await session.run("not a call")
    assert (await session.summary()).mounts == []


async def test_claude_codes_timeout_in_milliseconds_and_scopes_as_a_string_work(
    servers, covey, project, use
):
    servers.stdio(timeout=1000)
    entry = {"url": "http://127.0.0.1:1/mcp", "oauth": {"scopes": "read write"}, "disabled": True}
    servers.add("scoped", entry)
    assert Entry.check("scoped", entry).oauth.scope_list == ["read", "write"]
    session = await covey.create(cwd=str(project))
    assert "within 1 s" in (await use(session, "mcp__s__hang")).text


async def test_a_tilde_stands_for_the_home_folder(covey, servers, project, use):
    servers.stdio(env={"A": "~/notes", "B": "--root=~/notes", "C": "a~/b"})
    env = json.loads((await use(await covey.create(cwd=project), "mcp__s__env")).text)
    notes = Path.home() / "notes"
    assert (env["A"], env["B"], env["C"]) == (str(notes), f"--root={notes}", "a~/b")
