import json

from covey import Client
from covey.protocol.methods.sessions import SessionList
from covey.testing import Calls, call


def test_servers_are_added_listed_and_removed(cli, servers, project):
    good, bad = servers.unlisted("good"), servers.unlisted("bad").set("broken", "No database")
    servers.add("bad", bad.entry)
    servers.add("odd", {})
    (project / ".mcp.json").write_text("{}")
    command = [good.entry["command"], *good.entry["args"]]
    assert cli("mcp", "add", "good", "-e", "A=b=c", "--", *command).returncode == 0
    assert json.loads(servers.file.read_text())["mcpServers"]["good"]["env"] == {"A": "b=c"}

    listing = cli("mcp", "list")
    assert listing.stderr == ""
    assert "good: ready, 13 tools" in listing.stdout
    assert "  It exited with code 1.\n  | No database\n" in listing.stdout
    assert "odd: rejected" in listing.stdout
    assert f"covey trust {project}" in listing.stdout

    assert cli("mcp", "remove", "good").returncode == 0
    assert "good" not in json.loads(servers.file.read_text())["mcpServers"]


async def test_a_run_says_what_is_missing_and_its_mounts_stay_stored(cli, servers, model):
    servers.stdio()
    servers.stdio("bad").set("broken", "No database")
    model.script(Calls(call("mcp__s__echo", words="hi")), "Done.")
    run = cli("run", "/mcp__s__review a.py")
    assert (run.returncode, run.stdout) == (0, "Done.\n")
    assert model.requests[0].prompt == "Review a.py for anything."
    assert "Going on without the MCP server bad" in run.stderr

    async with Client.embedded() as covey:
        (session,) = (await covey.call(SessionList())).sessions
    assert "| No database" in cli("mcp", "list", "--session", session.session_id).stdout
