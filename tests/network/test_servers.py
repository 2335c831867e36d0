# ruff: noqa: F811
"""A folder's servers, and its asks, from each door. Every server is the test's own."""

import random
import socket
import sys

import pytest

from covey.client.links import _Scanner, correct_links
from covey.protocol.asks import Decision
from covey.protocol.events import ToolResult
from covey.protocol.methods.goals import GoalSet
from covey.protocol.methods.network import FolderServer
from covey.testing import Calls, Say, call
from tests.cli.conftest import terminal  # noqa: F401
from tests.editor.conftest import editor, start_editor  # noqa: F401
from tests.network.test_folder_networks import SERVE, free_port, servers_of
from tests.shell.conftest import bash, put_on_path, sandboxed  # noqa: F401
from tests.support import eventually, history, until
from tests.support.waiting import first_ask
from tests.support.web import create, wait_idle

pytestmark = pytest.mark.usefixtures("sandboxed")


@pytest.fixture
def machines_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


@pytest.fixture
def reach_out(machines_port):
    """`127.1` is no name that Covey knows, and it leads only to the test's own server."""
    code = f"import urllib.request as u; u.urlopen('http://127.1:{machines_port}/')"
    return f'{sys.executable} -c "{code}"'


def test_links_are_the_same_however_the_text_is_cut():
    servers = [FolderServer(3000, 41000), FolderServer(80, 80)]
    text = (
        "See http://localhost:3000/a, https://[::1]:3000 and http://localhost:30001.\n"
        "  ```sh\n~~~\ncurl http://localhost:3000\n  ```\nhttp://localhost:80 http://0.0.0.0:3000"
    )
    expected = text.replace("3000/a", "41000/a").replace("[::1]:3000", "localhost:41000")
    expected = expected.replace("0.0.0.0:3000", "localhost:41000")
    assert correct_links(text, servers) == expected
    chance = random.Random(1)
    for _ in range(300):
        scanner, cuts = _Scanner(), sorted(chance.sample(range(len(text)), 40))
        pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        shown = "".join(scanner.take(piece, servers, is_last=False) for piece in pieces)
        assert shown + scanner.take("", servers, is_last=True) == expected


async def test_a_server_gets_the_machines_port_and_links_follow(
    machines_port, covey, session, model, cli, project, bash, editor
):
    refused = await bash(f"{SERVE} {machines_port}")
    assert f"Port {machines_port} led to a server of the user's machine" in refused.text
    await bash(f"{SERVE} {machines_port}", background=True)
    (server,) = await servers_of(covey, session)
    assert server.port == machines_port != server.public_port

    reply = Say("Open ht", "tp://localhost:", str(machines_port), "/x now.", pace=0.02)
    expected = f"Open http://localhost:{server.public_port}/x now."
    model.script(reply)
    in_editor = await editor.open()
    await editor.prompt(in_editor, "Where?")
    assert editor.said(in_editor) == expected

    model.script(reply)
    run = cli.start("run", "Where?")
    await eventually(lambda: run.poll() is not None)
    assert run.out == expected + "\n"


async def test_two_processes_share_a_folders_network(web, covey, session, model, project, bash):
    port = free_port()
    (project / "who").write_text("shared")
    model.script(Calls(call("bash", command=f"{SERVE} {port}", background=True)), "Started.")
    wait_idle(web, create(web, project, prompt="go"))
    await servers_of(covey, session)

    assert (await bash(f"curl -sS localhost:{port}/who")).text == "shared"
    assert await servers_of(covey, session) == [FolderServer(port, port)]

    web.kill()
    with socket.create_server(("127.0.0.1", 0)) as service:
        code = f"import socket; socket.create_connection({service.getsockname()}); print('reached')"
        assert (await bash(f'{sys.executable} -c "{code}"')).text.strip() == "reached"


async def test_a_port_that_another_process_relays_is_freed(
    web, model, project, bash, machines_port
):
    model.script(Calls(call("bash", command="true")), "Done.")
    wait_idle(web, create(web, project, prompt="go"))
    code = f"import socket; socket.create_server(('127.0.0.1', {machines_port})); print('mine')"
    listen = f'{sys.executable} -c "{code}"'
    assert "now free here" in (await bash(listen)).text
    assert "mine" in (await bash(f"until {listen} 2>/dev/null; do :; done", timeout=20)).text


async def test_an_ask_is_answered_after_a_restart(web, model, project, reach_out):
    model.script(Calls(call("bash", command=reach_out, background=True)), "Started.")
    session_id = create(web, project, prompt="go")
    (ask,) = until(lambda: web.call("session.get", sessionId=session_id)["asks"])
    wait_idle(web, session_id)
    model.respond(lambda request: "Noted.")
    web.restart()

    async with web.connect() as covey:
        assert wait_idle(web, session_id)["asks"] == [ask]
        await covey.respond(ask["askId"], Decision("deny", "Not there."))
        model.script(Calls(call("bash", command=reach_out)), "Done.")
        await covey.session(session_id).run("again")
        assert "Not there." in (await history(covey, session_id, ToolResult))[-1].text


def test_an_ask_at_the_terminal(terminal, model, reach_out):
    model.script(Calls(call("bash", command=reach_out)), "Done.")
    screen = terminal("run", "go")
    screen.expect("Let a command connect to this host?")
    screen.answer("[n]o?", "n Not there.")
    assert screen.exit_code() == 0
    assert "Their reason: Not there." in model.requests[-1].results[-1].text


async def test_an_ask_in_an_editor(editor, model, reach_out, machines_port):
    model.script(Calls(call("bash", command=reach_out)), "Done.")
    turn = editor.prompt(await editor.open(), "go")
    request = await editor.asked()
    assert f"127.1:{machines_port}" in request.params["tool_call"].title
    request.choose("deny")
    assert await turn == "end_turn"
    assert "The user denied 127.1" in model.requests[-1].results[-1].text


@pytest.mark.parametrize(("answer", "state"), [("allow", "met"), ("deny", "blocked")])
async def test_without_such_a_network_a_goals_check_asks(
    answer, state, put_on_path, covey, session, model, project
):
    put_on_path("nsenter", "exit 1")
    model.script("Done.")
    await covey.call(GoalSet(session.id, "Work", "touch checked"))
    ask = await first_ask(session)
    assert ask.request.target == "touch checked"
    await covey.respond(ask.ask_id, Decision(answer))
    await session.wait_idle()
    assert (await session.summary()).goal.state == state
    assert (project / "checked").exists() == (answer == "allow")
