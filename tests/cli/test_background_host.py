"""The host that terminals share, and the environment that each session keeps in it."""

import asyncio
import json
import os
import signal
import socket
import urllib.request

import msgspec
import pytest

from covey import Client
from covey.cli import hosting
from covey.cli.background import find_or_start_host, running_hosts
from covey.common.presence import Presence
from covey.protocol.errors import CoveyError
from covey.protocol.methods.host import HostShareKeys
from covey.protocol.methods.sessions import SessionCreate, SessionGet, SessionHistory
from covey.protocol.methods.tree import SessionFork
from covey.settings.home import Home
from covey.testing import Calls, Gate, Say, call
from tests.support import until

SECRET = "Zq8rT4vLw2Xy7Kp9Mn3B"


async def test_terminals_share_one_host_which_survives_a_crash_and_obeys_a_stop(
    background_host, cli, inline, project, tmp_path
):
    home = Home.locate()
    assert (await inline("host", "status")).returncode == 1

    first, second = await asyncio.gather(find_or_start_host(home), find_or_start_host(home))
    [host] = background_host()
    assert first == second
    assert json.loads((await inline("host", "status", "--json")).stdout)["pid"] == host.pid

    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o755)
    shown = cli("web", env={"BROWSER": str(browser)})
    assert (shown.returncode, f"{host.url}?token=" in shown.stdout) == (0, True)
    until(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text())
    link = (tmp_path / "opened").read_text().strip()
    assert host.link_token not in link
    assert urllib.request.urlopen(link).status == 200
    port = host.url.rstrip("/").rpartition(":")[2]
    assert "covey host stop" in cli("web", "--port", port, "--allow-host", "desk.local").stderr

    os.kill(host.pid, signal.SIGKILL)
    until(lambda: not background_host())
    assert (await find_or_start_host(home, reconnecting=True)).token == first.token

    assert cli("host", "stop").returncode == 0
    with pytest.raises(CoveyError, match="was stopped"):
        await find_or_start_host(home, reconnecting=True)
    assert not background_host()


async def test_a_host_that_cannot_start_or_is_of_another_version_is_named(
    background_host, web, environment
):
    home = Home.locate()
    [file] = home.processes.glob("*.address")
    [host] = running_hosts(home)
    assert (await find_or_start_host(home)).url == host.url
    file.write_bytes(msgspec.json.encode(msgspec.structs.replace(host, version="0.0.1")))
    with pytest.raises(CoveyError, match=r"Covey 0\.0\.1.*covey host stop"):
        await find_or_start_host(home)

    environment.update(COVEY_URL=web.url, COVEY_TOKEN=web.token)
    assert not (await find_or_start_host(home)).is_local
    del environment["COVEY_URL"]

    web.process.destroy()
    earlier = Presence(home.processes)
    earlier.reside()
    with pytest.raises(CoveyError, match="earlier version"):
        await find_or_start_host(home)
    earlier.close()

    home.config_file.write_text("mode = [")
    with pytest.raises(CoveyError, match=r"did not start.*config\.toml"):
        await find_or_start_host(home)


async def test_a_shells_key_goes_only_to_its_own_address_and_an_unused_one_is_named(
    web, environment
):
    async def notice():
        return (await find_or_start_host(Home.locate())).notice

    environment.update(OPENAI_API_KEY="for-a-gateway", OPENAI_BASE_URL="http://127.0.0.1:9/v1")
    assert "OPENAI_API_KEY, OPENAI_BASE_URL" in await notice()
    del environment["OPENAI_BASE_URL"]
    environment["OPENAI_API_KEY"] = "the-first-that-is-taken"
    assert await notice() is None
    environment["OPENAI_API_KEY"] = "a-later-one"
    assert "OPENAI_API_KEY, and keeps" in await notice()


async def test_commands_get_the_environment_of_their_sessions_shell(web, model, project, tmp_path):
    tool = tmp_path / "only-here"
    tool.write_text('#!/bin/sh\necho "$FLAVOUR ${#DEPLOY_TOKEN} $DEPLOY_TOKEN"\n')
    tool.chmod(0o755)
    shell = {"PATH": f"{tmp_path}:/usr/bin:/bin", "FLAVOUR": "mint", "DEPLOY_TOKEN": SECRET}
    model.respond(
        lambda request: (
            request.results[-1].text
            if request.messages[-1].role == "tool"
            else Calls(call("bash", command="only-here"))
        )
    )

    async def output(covey, session_id):
        return (await covey.session(session_id).run("go")).text

    async with web.connect() as covey:
        lead = (await covey.call(SessionCreate(str(project), env=shell))).session_id
        child = await covey.create(project, parent_id=lead)
        fork = (await covey.call(SessionFork(lead))).session_id
        for session_id in (lead, child.id, fork):
            said = await output(covey, session_id)
            assert said.startswith("mint 20 ")
            assert SECRET not in said
        assert "not found" in await output(covey, (await covey.create(project)).id)

    web.process.destroy()
    files = (file for file in Home.locate().path.rglob("*") if file.is_file())
    assert not [file for file in files if SECRET.encode() in file.read_bytes()]
    web.start()
    async with web.connect() as covey:
        await covey.call(HostShareKeys({"DEPLOY_TOKEN": "another-projects-token-1"}))
        assert (await output(covey, lead)).startswith("mint 0")
        await covey.call(HostShareKeys(shell))
        assert (await output(covey, lead)).startswith("mint 20 ")


async def test_a_run_that_only_follows_never_cancels_the_turn(cli, web, model, project):
    gate = Gate()
    model.script(Say("Half ", gate, "and whole."))
    async with Client.connect(web.url, web.token) as covey:
        session = await covey.create(project, prompt="work")
        await gate.reached()

        follower = cli.start("run", "-c")
        follower.wait_for("Following")
        follower.send_signal(signal.SIGHUP)
        assert follower.wait() == 130
        assert f"covey attach {session.id}" in follower.err

        queued = cli.start("run", "-c", "then this")
        queued.wait_for("Following")
        queued.send_signal(signal.SIGINT)
        assert queued.wait() == 130
        assert "withdrawn" in queued.err

        assert (await covey.call(SessionGet(session.id))).status == "running"
        assert not (await covey.call(SessionHistory(session.id))).inbox
        gate.release()
        await session.wait_idle()
        assert (await covey.call(SessionGet(session.id))).last_outcome == "completed"


def test_a_run_names_the_jobs_that_end_with_it(cli, model):
    model.script(Calls(call("bash", command="sleep 600", background=True)), "Started.")
    done = cli("run", "serve")
    assert "Stopping job" in done.stderr
    assert "sleep 600" in done.stderr.rpartition("Stopping job")[2]


def test_a_host_without_the_usual_port_comes_back_on_the_same_other_one(home, monkeypatch):
    def port_taken():
        with hosting.listen_in_background(Home.locate()) as listener:
            return listener.getsockname()[1]

    home.path.mkdir(parents=True, exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as another_program:
        usual = another_program.getsockname()[1]
        monkeypatch.setattr(hosting, "DEFAULT_PORT", usual)
        assert port_taken() == port_taken() != usual
