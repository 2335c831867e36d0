"""MCP servers, other agents and extensions, as a person meets them in the web app."""

import json
import os
import shlex
import signal

import pytest
from playwright.sync_api import expect

from covey.testing import Say
from tests.agents.strings import Puppet, update
from tests.mcp_client.conftest import servers  # noqa: F401
from tests.mcp_client.http_server import HttpServer
from tests.support.browser import LAN_NAME, PHONE, serious_findings, small_targets
from tests.web.helpers import box, button, open_panel, write

GREETER = '''
from covey.extension import Context


def setup(covey):
    @covey.tool(read_only=True)
    async def measure(ctx: Context, path: str) -> str:
        """Measure a file."""
        return path

    @covey.command("greet")
    async def greet(ctx, args):
        """Say hello."""
        name = await ctx.ask("Whom shall I greet?", ["Ada", "Grace"])
        await ctx.notify(f"Hello, <b>{name}</b>")
        return ""

    @covey.on("turn_end")
    async def stumble(ctx, event):
        raise ValueError("tripped")
'''


@pytest.fixture
def remote(portal):
    """An `HttpServer` that wants a login."""
    server = HttpServer()
    server.needs_login = True
    portal.call(server.start)
    yield server
    portal.call(server.stop)


def card(scope, name):
    return scope.get_by_role("region", name=name, exact=True)


def test_a_session_waits_for_its_servers_and_they_can_be_mended_and_switched(
    new_page,
    web,
    servers,  # noqa: F811
    model,
    project,
):
    slow = servers.stdio("slow").set("held")
    broken = servers.stdio("broken").set("broken", "No such database")
    servers.add("odd", {"args": ["no command"]})
    (project / ".mcp.json").write_text(
        json.dumps({"mcpServers": {"local": servers.unlisted("local").entry}})
    )
    model.script(Say("First."), Say("Second."))
    session = web.call("session.create", cwd=str(project), prompt="Go")
    page = new_page(f"{web.link}#/s/{session['sessionId']}")
    expect(page.get_by_text("Waiting for MCP servers: slow")).to_be_visible()
    button(page, "MCP servers: 2 failed").click()
    expect(card(page, "slow")).to_contain_text("Starting")
    expect(card(page, "broken")).to_contain_text("No such database")
    expect(card(page, "odd")).to_contain_text("Rejected")
    assert serious_findings(page) == []

    slow.unset("held")
    expect(page.get_by_text("First.").first).to_be_visible()
    broken.unset("broken")
    button(page, "Reload broken").click()
    expect(button(page, "MCP servers: 1 failed")).to_be_visible()
    button(page, "Trust").click()
    expect(card(page, "local")).to_contain_text("Ready")

    page.get_by_role("switch", name="Use broken").click()
    expect(card(page, "broken")).to_contain_text("Off")
    card(page, "slow").get_by_role("button", name="Tools").click()
    page.get_by_role("switch", name="Use echo").press("Space")
    expect(page.get_by_role("switch", name="Use echo")).not_to_be_checked()
    assert serious_findings(page) == []
    write(page, "Again")
    expect(page.get_by_text("Second.").first).to_be_visible()
    offered = model.requests[-1].tools
    assert "mcp__slow__pid" in offered
    assert "mcp__local__echo" in offered
    assert "mcp__slow__echo" not in offered
    assert "mcp__broken__pid" not in offered


def test_servers_are_added_logged_in_to_and_removed_in_the_settings(
    new_page,
    web,
    servers,  # noqa: F811
    remote,
):
    files = servers.unlisted("my files")
    entry = files.entry
    page = new_page(f"{web.link}#/settings/mcp")
    button(page, "Add a server").click()
    page.get_by_label("Name").fill("files")
    page.get_by_label("Command or URL").fill(shlex.join([entry["command"], *entry["args"]]))
    page.get_by_label("Environment variables").fill("LEVEL")
    button(page, "Add").click()
    expect(page.get_by_role("alert")).to_contain_text("NAME=value")
    assert serious_findings(page) == []
    page.get_by_label("Environment variables").fill("LEVEL=a=b")
    button(page, "Add").click()
    expect(card(page, "files")).to_contain_text("Ready")
    saved = json.loads(servers.file.read_text())["mcpServers"]
    assert saved == {"files": entry | {"env": {"LEVEL": "a=b"}}}
    files.set("broken", "No such database")
    os.kill(files.pids[-1], signal.SIGKILL)
    expect(card(page, "files")).not_to_contain_text("Ready")
    files.unset("broken")

    button(page, "Add a server").click()
    page.get_by_label("Name").fill("tracker")
    page.get_by_label("Command or URL").fill(remote.url)
    button(page, "Add").click()
    button(page, "Log in").click()
    page.get_by_role("link", name="Open the login page").click()
    expect(card(page, "tracker")).to_contain_text("Ready")
    button(page, "Log out of tracker").click()
    button(page, "Log out").click()
    expect(card(page, "tracker")).to_contain_text("Needs a login")

    phone = new_page(f"http://{LAN_NAME}:{web.port}/?token={web.token}#/settings/mcp", **PHONE)
    button(phone, "Log in").tap()
    login_page = phone.get_by_role("link", name="Open the login page").get_attribute("href")
    address = phone.request.get(login_page, max_redirects=0).headers["location"]
    phone.get_by_label("Address of the last page").fill(address)
    assert serious_findings(phone) == []
    button(phone, "Finish").tap()
    expect(card(phone, "tracker")).to_contain_text("Ready")
    assert small_targets(phone.get_by_role("main")) == []
    button(phone, "Remove files").tap()
    expect(card(phone, "files")).to_be_hidden()
    assert list(json.loads(servers.file.read_text())["mcpServers"]) == ["tracker"]
    button(phone, "Undo").tap()
    button(phone, "Edit files").tap()
    phone.get_by_label("Name", exact=True).fill("notes")
    phone.get_by_label("Environment variables").fill("ROOT=~/notes")
    button(phone, "Save").tap()
    expect(card(phone, "notes")).to_contain_text("Ready")
    saved = json.loads(servers.file.read_text())["mcpServers"]
    assert saved["notes"] == entry | {"env": {"LEVEL": "a=b", "ROOT": "~/notes"}}
    assert "files" not in saved
    assert serious_findings(phone) == []


def test_a_person_with_only_another_agent_gets_from_set_up_to_a_reply(new_page, web, home, scratch):
    puppet = Puppet(scratch / "puppet")
    agents = {"puppet": {"command": puppet.command}}
    # Whatever this machine has installed, the real ones are never started.
    agents |= {name: {"command": [f"absent-{name}"]} for name in ("claude", "codex")}
    home.configure(model=None, providers=None, agents=agents)
    page = new_page(web.link)
    expect(card(page, "Codex")).to_contain_text("npm install -g")
    assert puppet.heard("start") == []
    button(page, "Check").click()
    expect(card(page, "puppet")).to_contain_text("Version 1.2")
    assert serious_findings(page) == []

    button(page, "Use puppet").click()
    expect(page.get_by_text("Login: Puppet Pro")).to_be_visible()
    button(page, "Model: Default model").click()
    page.get_by_role("option", name="large").click()
    expect(button(page, "Model: large")).to_be_focused()
    assert serious_findings(page) == []
    puppet.quirks(dies="Not signed in")
    cost = {"amount": 0.42, "currency": "USD"}
    puppet.play("Hello from the puppet.", update("usage_update", used=1, size=9, cost=cost))
    write(page, "Hello")
    expect(page.get_by_text("puppet did not start")).to_be_visible()
    expect(page.get_by_text("Not signed in").first).to_be_visible()
    assert serious_findings(page) == []
    puppet.quirks()
    button(page, "Retry").first.click()
    expect(page.get_by_text("Hello from the puppet.").first).to_be_visible()
    assert puppet.heard("session/set_config_option")[-1]["value"] == "large"
    [session] = web.call("session.list")["sessions"]
    web.call("session.create", cwd=session["cwd"], parentId=session["sessionId"])
    page.get_by_role("button", name="Team of 2").click()
    expect(page.get_by_role("list", name="Members")).to_contain_text("$0.42")
    page.get_by_role("button", name="Team of 2").click()

    page.set_viewport_size(PHONE["viewport"])
    button(page, "Agent: puppet").click()
    expect(page.get_by_role("menuitemradio", name="puppet")).to_contain_text("Puppet Pro")
    assert serious_findings(page) == []
    page.get_by_role("menuitemradio", name="Covey").click()
    expect(button(page, "Agent: Covey")).to_be_visible()
    expect(button(page, "Model: Default model")).to_be_visible()


def test_an_extension_asks_and_notifies_and_its_faults_are_shown_with_their_lines(
    new_page, web, home, model, project
):
    for folder in (home.path / "extensions", home.path / "prompts", project / ".covey/extensions"):
        folder.mkdir(parents=True)
    (home.path / "extensions/greeter.py").write_text(GREETER)
    (home.path / "prompts/review.md").write_text("Review $1.")
    unfinished = project / ".covey/extensions/unfinished.py"
    unfinished.write_text("def setup(covey):\n    missing\n")
    model.script(Say("Reviewed."))
    session = web.call("session.create", cwd=str(project))
    page = new_page(f"{web.link}#/s/{session['sessionId']}")

    write(page, "/greet ")
    page.get_by_text("Grace").click()
    button(page, "Answer").click()
    expect(page.get_by_text("Hello, <b>Grace</b>")).to_be_visible()
    expect(box(page)).to_have_value("")
    write(page, "/review app.py")
    expect(page.get_by_role("alert").filter(has_text="tripped")).to_be_visible()
    assert model.requests[0].prompt == "Review app.py."
    assert serious_findings(page) == []

    open_panel(page, "Extensions")
    expect(card(page, "greeter")).to_contain_text("greeter.py:20")
    expect(card(page, "/review")).to_contain_text("Template")
    card(page, "greeter").get_by_role("button", name="Tools").click()
    expect(card(page, "greeter")).to_contain_text("Measure a file.")
    button(page, "Trust").click()
    expect(card(page, "unfinished").get_by_role("alert")).to_contain_text("unfinished.py:2")
    assert serious_findings(page) == []
    unfinished.write_text("def setup(covey): ...\n")
    button(page, "Reload").click()
    expect(card(page, "unfinished")).to_contain_text("Loaded")
