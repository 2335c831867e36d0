import asyncio
import re
from pathlib import Path

import aiohttp
import pytest

from covey import Client, CoveyError
from covey.protocol.methods.mcp import McpFinishLogin, McpLogin, McpLogout, McpReload
from covey.protocol.mounts import Mount
from tests.support import eventually


async def browse(url, *, follow=True):
    """The page at which a browser ends, or without `follow` the address that it is sent to."""
    async with aiohttp.ClientSession() as http, http.get(url, allow_redirects=follow) as response:
        return await response.text() if follow else response.headers["Location"]


@pytest.mark.parametrize("status", [404, 400])
async def test_a_call_that_a_restarted_server_refused_is_sent_once_more(
    covey, remote, project, model, use, status
):
    remote.unknown_session_status = status
    session = await covey.create(cwd=project)
    await use(session, "mcp__remote__ping")
    remote.forget_sessions()
    assert (await use(session, "mcp__remote__ping")).text == "pong"
    assert remote.calls == ["ping", "ping"]


async def test_a_call_that_may_have_run_is_not_repeated(covey, remote, project, use):
    result = await use(await covey.create(cwd=project), "mcp__remote__drop")
    assert "may have had its effect" in result.text
    assert remote.calls == ["drop"]


async def test_a_server_that_comes_back_is_remounted(covey, remote, project, use, reaches):
    session = await covey.create(cwd=project)
    await reaches(session, "ready", "remote")
    await remote.stop()
    assert "Not run" in (await use(session, "mcp__remote__ping")).text
    assert "Cannot reach 127.0.0.1" in (await reaches(session, "failed", "remote")).error
    await remote.start()
    await reaches(session, "ready", "remote")


@pytest.mark.parametrize("variables", [{"TOKEN": "wrong"}], indirect=True)
async def test_a_refused_header_is_a_failure_that_names_the_status(
    variables, covey, servers, remote, project, reaches
):
    remote.needs_login = True
    servers.add("remote", {"url": remote.url, "headers": {"Authorization": "Bearer ${TOKEN}"}})
    mount = await reaches(await covey.create(cwd=project), "failed", "remote")
    assert "HTTP 401 Unauthorized" in mount.error
    assert remote.headers[0]["Authorization"] == "Bearer wrong"


async def test_a_login_in_a_local_browser_mounts_the_server_and_a_logout_undoes_it(
    covey, remote, project, use, reaches, pytestconfig
):
    remote.needs_login = True
    session = await covey.create(cwd=project)
    assert "covey mcp login remote" in (await reaches(session, "needs_auth", "remote")).error
    page = await covey.call(McpLogin("remote", session.id))
    assert "logged in to remote" in await browse(page.url)
    assert await covey.call(McpFinishLogin(page.login_id)) == Mount("remote", "ready")
    assert (await use(session, "mcp__remote__ping")).text == "pong"
    (token,) = remote.access_tokens
    (project / "debug.log").write_text(f"sent {token}")
    # A worker is never told the token, so then the host masks it, under a name of its own.
    mask = f"[masked-secret:{'host.' if pytestconfig.option.worker else ''}access_token]"
    assert f"sent {mask}" in (await use(session, "read", path="debug.log")).text
    remote.answer = f"sent {token}\n" * 2000
    shown = (await use(session, "mcp__remote__ping")).text
    saved = Path(re.search(r"are in (\S+):", shown)[1]).read_text()
    assert token not in shown
    assert saved == f"sent {mask}\n" * 2000
    await covey.call(McpLogout("remote", session.id))
    assert (await session.summary()).mounts[0].state == "needs_auth"


async def test_a_login_returns_to_the_web_host(door, servers, remote, project):
    remote.needs_login = True
    servers.add("remote", {"url": remote.url, "oauth": {"clientId": "by-hand"}})
    async with door.connect() as covey:
        page = await covey.call(McpLogin("remote", cwd=str(project), origin=door.url))
        assert page.returns_to_origin
        assert "You are logged in" in await browse(page.url)
        assert (await covey.call(McpFinishLogin(page.login_id))).state == "ready"
    assert remote.clients == ["by-hand"]


async def test_a_pasted_address_ends_a_login_and_a_denial_is_told(covey, remote, project):
    remote.needs_login = True
    login = McpLogin("remote", cwd=str(project), origin="http://192.0.2.1:4680")
    page = await covey.call(login)
    assert not page.returns_to_origin
    denial = (await browse(page.url, follow=False)).replace("code=code", "error=access_denied")
    with pytest.raises(CoveyError, match=r"Cannot log in to remote.*denied"):
        await covey.call(McpFinishLogin(page.login_id, denial))

    page = await covey.call(login)
    with pytest.raises(CoveyError, match="Paste all of it"):
        await covey.call(McpFinishLogin(page.login_id, "code"))
    address = await browse(page.url, follow=False)
    assert (await covey.call(McpFinishLogin(page.login_id, address))).state == "ready"


async def test_an_expired_token_is_refreshed_once_for_all_hosts(covey, remote, project, tmp_path):
    remote.needs_login = True
    await browse((await covey.call(McpLogin("remote", cwd=str(project)))).url)
    remote.access_tokens.clear()
    async with Client.embedded() as other:
        folders = (project, tmp_path, tmp_path.parent)
        reloads = [each.call(McpReload(cwd=str(f))) for each in (covey, other) for f in folders]
        states = {answer.mounts[0].state for answer in await asyncio.gather(*reloads)}
    assert (states, remote.refreshes) == ({"ready"}, 1)


async def test_the_command_takes_the_address_from_a_browser_elsewhere(cli, remote):
    remote.needs_login = True
    process = cli.start("mcp", "login", "remote", stdin=asyncio.subprocess.PIPE)
    await eventually(lambda: "paste that page's address" in process.err)
    address = await browse(process.out.strip(), follow=False)
    process.stdin.write(f"{address}\r\n".encode())
    process.stdin.flush()
    assert await asyncio.to_thread(process.wait, 30) == 0
    assert process.out.endswith("remote: ready\n")
