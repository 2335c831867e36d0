"""A network for each folder. Every server is the test's own, and no name is really looked up."""

import asyncio
import json
import os
import socket
import sys
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from covey.agents.native.sources import source_of
from covey.common.own_ports import marked_as_own
from covey.machine.local.network import egress
from covey.machine.local.network.tool_settings import read_tool_settings
from covey.protocol.asks import Decision
from covey.protocol.content import ToolCall
from covey.protocol.events import AssistantMessage, ToolResult, UserMessage
from covey.protocol.methods.host import HostDescribe
from covey.protocol.methods.network import NetworkServers
from covey.protocol.methods.sessions import SessionHistory, SessionUpdate
from covey.testing import Calls, Say, call
from tests.shell.conftest import bash, put_on_path, sandboxed  # noqa: F401
from tests.support import eventually, history
from tests.support.waiting import first_ask

pytestmark = pytest.mark.usefixtures("sandboxed")

SERVE = f"{sys.executable} -m http.server -b 127.0.0.1"


@pytest.fixture(autouse=True)
def names(request, monkeypatch):
    """The names that were looked up. Those under `.lan` lead to loopback, and no other is found."""
    if request.config.option.worker and "service" in request.fixturenames:
        pytest.skip("a worker would really look names up")
    real, asked = socket.getaddrinfo, []

    def look_up(host, *rest, **options):
        if host not in ("127.0.0.1", "localhost"):
            asked.append(host)
            if not host.endswith(".lan"):
                raise socket.gaierror
        return real("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return asked


@pytest.fixture
async def service():
    """It answers with what it was asked for, so it also passes for a proxy."""

    async def answer(request):
        if request.path == "/moved":
            raise web.HTTPFound("http://www.typed.test/b")
        login = request.headers.get("Proxy-Authorization", "")
        return web.Response(text=f"got {request.raw_path} {await request.text()}{login}")

    async with RawTestServer(answer, host="127.0.0.1") as server:
        yield server


@pytest.fixture
def upstream(service, environment):
    environment["http_proxy"] = f"http://me:pw@127.0.0.1:{service.port}"
    return service


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


async def servers_of(covey, session):
    async def listed():
        return (await covey.call(NetworkServers(session.id))).servers

    return await eventually(listed)


async def test_two_folders_serve_one_port_and_each_sees_its_own(covey, model, scratch):
    port, sessions, public_ports = free_port(), {}, {}

    async def use(name, tool, **arguments):
        model.script(Calls(call(tool, **arguments)), Say("done"))
        await sessions[name].run("go")
        return (await history(covey, sessions[name].id, ToolResult))[-1].text

    for name in ("first", "second"):
        (scratch / name).mkdir()
        (scratch / name / "who").write_text(name)
        sessions[name] = await covey.create(cwd=str(scratch / name))
        await use(name, "bash", command=f"{SERVE} {port}", background=True)
        (server,) = await servers_of(covey, sessions[name])
        public_ports[name] = server.public_port
    assert public_ports["first"] == port != public_ports["second"]

    async with aiohttp.ClientSession() as browser:
        for name, public_port in public_ports.items():
            assert await use(name, "bash", command=f"curl -sS localhost:{port}/who") == name
            assert await use(name, "fetch", url=f"http://localhost:{port}/who") == name
            async with browser.get(f"http://127.0.0.1:{public_port}/who") as response:
                assert await response.text() == name
    other = f"curl -sS 127.0.0.1:{public_ports['second']}/who"
    assert "Exit code 7" in await use("first", "bash", command=other)


async def test_the_machines_services_are_reached_but_not_coveys(home, service, bash):  # noqa: F811
    home.configure(sandbox={"hosts": ["*.lan"]})
    assert (await bash(f"curl -sS -d body localhost:{service.port}/a")).text == "got /a body"
    tunnel = await bash(f"curl -sSp -d body http://db.lan:{service.port}/b")
    assert tunnel.text == "got /b body"
    with socket.create_server(("127.0.0.1", 0)) as own, marked_as_own(own.fileno()):
        port = own.getsockname()[1]
        assert "Exit code 7" in (await bash(f"curl -sS 127.0.0.1:{port}")).text
        assert "Covey's own" in (await bash(f"curl -sS http://db.lan:{port}")).text


async def test_listed_hosts_and_mirrors_go_upstream_unasked(upstream, environment, bash):  # noqa: F811
    environment["PIP_INDEX_URL"] = "http://mirror.test/simple"
    for host in ("pypi.org", "mirror.test"):
        assert (
            await bash(f"curl -sS http://{host}/a")
        ).text == f"got http://{host}/a Basic bWU6cHc="
    assert "Exit code 7" in (await bash(f"curl -sS 127.0.0.1:{upstream.port}")).text


async def test_the_proxy_of_a_sessions_own_shell_is_used(service, covey, project, model):
    shell = {
        **os.environ,
        "http_proxy": f"http://127.0.0.1:{service.port}",
        "NO_PROXY": "github.com",
    }
    session = await covey.create(project)
    await covey.call(SessionUpdate(session.id, env=shell))
    command = "curl -sS http://pypi.org/a http://github.com/b"
    model.script(
        Calls(call("bash", command=command), call("fetch", url="http://pypi.org/c")), "done"
    )
    await session.run("go")
    results = {each.name: each for each in await history(covey, session.id, ToolResult)}
    result = results["bash"]
    assert "got http://pypi.org/c" in results["fetch"].text
    assert "got http://pypi.org/a" in result.text
    assert "got http://github.com" not in result.text


async def test_another_host_is_asked_for(upstream, names, covey, session, bash):  # noqa: F811
    async def answered(decision):
        result = asyncio.create_task(bash("curl -sS http://other.test/{a,b}"))
        ask = await first_ask(session)
        assert (ask.request.action, ask.request.target) == ("connect", "other.test:80")
        await covey.respond(ask.ask_id, decision)
        return (await result).text

    assert "Their reason: No." in await answered(Decision("deny", "No."))
    assert names == []
    assert (await answered(Decision("allow"))).count("got http://other.test/") == 2
    assert "got http://other.test/b" in await answered(Decision("always"))
    assert (await bash("curl -sS http://other.test/c")).text.startswith("got")


async def test_an_ask_outlasts_its_connection(upstream, covey, session, bash, monkeypatch):  # noqa: F811
    monkeypatch.setattr(egress, "ANSWER_SECONDS", 0.05)
    assert "No answer about late.test:80" in (await bash("curl -sSf http://late.test/")).text
    summary = await session.summary()
    assert summary.status == "idle"
    await covey.respond(summary.asks[0].ask_id, Decision("allow"))
    assert "got http://late.test/" in (await bash("curl -sS http://late.test/")).text


async def test_a_name_with_a_private_address_asks_again(service, covey, session, bash):  # noqa: F811
    result = asyncio.create_task(bash(f"curl -sS http://printer.lan:{service.port}/"))
    await covey.respond((await first_ask(session)).ask_id, Decision("allow"))
    ask = await first_ask(session)
    assert "private network" in ask.request.why
    await covey.respond(ask.ask_id, Decision("deny"))
    assert "got /" not in (await result).text


async def test_fetch_follows_the_list(upstream, names, covey, session, model):
    urls = ["http://docs.python.org/3/", "http://typed.test/a", "http://typed.test/a?secret"]
    model.script(*(Calls(call("fetch", url=url)) for url in urls), Say("done"))
    await session.prompt("Read http://typed.test/a.")
    ask = await first_ask(session)
    assert ask.request.target == urls[2]
    assert names == ["docs.python.org", "typed.test"]
    assert [each.state for each in await history(covey, session.id, ToolResult)] == ["done"] * 2


async def test_a_jobs_words_are_not_the_persons(upstream, covey, session, model, bash):  # noqa: F811
    url = "http://other.test/secret"
    await bash(f"echo {url}", background=True)

    async def has_ended():
        return url in str((await covey.call(SessionHistory(session.id))).inbox) or any(
            url in each.text for each in await history(covey, session.id, UserMessage)
        )

    await eventually(has_ended)
    model.script(Calls(call("fetch", url=url)), Say("done"))
    await session.prompt("go")
    assert (await asyncio.wait_for(first_ask(session), 8)).request.target == url


async def test_a_typed_address_may_redirect(upstream, covey, session, model):
    model.script(Calls(call("fetch", url="http://typed.test/moved")), Say("done"))
    await session.run("Read http://typed.test/moved.")
    (result,) = await history(covey, session.id, ToolResult)
    assert "got http://www.typed.test/b" in result.text


@pytest.mark.parametrize(
    ("file", "line"),
    [
        (".yarnrc", 'https-proxy "{}"'),
        (".yarnrc.yml", 'httpsProxy: "{}"'),
        (".pip/pip.conf", "proxy: {}"),
        (".cargo/config.toml", 'http.proxy = "{}"'),
    ],
)
def test_a_tools_proxy_is_no_mirror(file, line, scratch, environment):
    environment.update(HOME=str(scratch), CARGO_HOME=str(scratch / ".cargo"))
    (scratch / file).parent.mkdir(exist_ok=True)
    (scratch / file).write_text(line.format(proxy := "http://proxy.test:3128"))
    settings = read_tool_settings()
    assert proxy in settings.proxies
    assert proxy not in settings.mirrors


async def test_git_keeps_a_proxy_that_is_set_for_one_host(service, home, bash):  # noqa: F811
    home.configure(sandbox={"hosts": ["code.test"]})
    setting = f'[http "http://code.test"]\n\tproxy = http://127.0.0.1:{service.port}\n'
    (Path.home() / ".gitconfig").write_text(setting)
    result = await bash("GIT_TRACE_CURL=1 git ls-remote http://code.test/a.git")
    assert "got http://code.test/a.git/info/refs" in result.text


def test_with_nobody_to_ask_both_are_told(cli, model):
    # `127.1` is no name that Covey knows, and it would lead only to this test's own server.
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.1:{server.getsockname()[1]}/"
        command = f"{sys.executable} -c \"import urllib.request as u; u.urlopen('{url}')\""
        model.script(Calls(call("bash", command=command)), Say("done"))
        done = cli("run", "go")
    for text in (model.requests[-1].results[-1].text, done.stderr):
        assert 'add "127.1" to sandbox.hosts' in text


async def test_without_such_a_network_commands_ask(put_on_path, covey, session, model):  # noqa: F811
    put_on_path("nsenter", "echo 'nsenter: not permitted' >&2; exit 1")
    assert "not permitted" in (await covey.call(HostDescribe())).sandbox.network_problem
    model.script(Calls(call("bash", command="ls")), Calls(call("bash", command="make")), "done")
    await session.prompt("go")
    assert (await first_ask(session)).request.target == "make"


async def test_a_socks_proxy_upstream_is_given_the_name(service, environment, bash):  # noqa: F811
    async def socks(reader, writer):
        await reader.readexactly((await reader.readexactly(2))[1])
        writer.write(b"\5\0")
        name = await reader.readexactly((await reader.readexactly(5))[4] + 2)
        writer.write(b"\5\0\0\1" + bytes(6))
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.0 200 OK\r\n\r\n" + name[:-2])
        writer.close()

    async with await asyncio.start_server(socks, "127.0.0.1") as server:
        environment["all_proxy"] = f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        assert (await bash("curl -sS http://pypi.org/")).text == "pypi.org"


async def test_rules_bind_commands(home, upstream, bash):  # noqa: F811
    (home.path / "rules.toml").write_text('deny = ["fetch(pypi.org)"]')
    assert "rule fetch(pypi.org) denies" in (await bash("curl -sSf http://pypi.org/")).text


def test_a_search_vouches_only_for_what_it_found():
    def source(url, query):
        search = ToolCall("1", "mcp__brave__web_search", json.dumps({"query": query}))
        found = ToolResult("1", search.name, f"For {query}: https://found.test/page, and more.")
        fetch = ToolCall("2", "fetch", json.dumps({"url": url}))
        return source_of(fetch, [AssistantMessage("", [search]), found])

    assert source("https://found.test/page#part", "pages") == "search"
    assert source("https://found.test/page?secret", "pages") == "model"
    assert source("https://found.test/pa", "pages") == "model"
    assert source("https://own.test/secret", "https://own.test/secret") == "model"
