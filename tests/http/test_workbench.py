"""The methods behind the files, the terminal and the preview, here and on another machine."""

import asyncio
import base64
import io
import os
import re
import socket
import sys
import urllib.request
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web as server

from covey import Client
from covey.doors.http.site import Site
from covey.host.actor import Actor
from covey.machine.local.network.cookie_filter import CookieFilter
from covey.protocol.errors import CoveyError
from covey.protocol.methods import METHODS
from covey.protocol.methods.files import FileList, FileRead
from covey.protocol.methods.previews import PreviewOpen
from covey.protocol.methods.sessions import SessionCreate
from covey.protocol.methods.terminals import TerminalOpen
from tests.support.machines import Box
from tests.support.processes import is_running
from tests.support.waiting import until
from tests.support.web import Door, WebHost, create


async def test_files_are_read_as_people_save_them(door, project):
    (project / "windows.txt").write_bytes("é\r\n好\r\n".encode("utf-16"))
    (project / "link.txt").symlink_to("windows.txt")
    (project / "data.bin").write_bytes(b"\0\1")
    (project / "long.log").write_bytes(b"x" * 2_000_001)
    (project / os.fsdecode(b"caf\xe9")).write_text("odd name")
    os.mkfifo(project / "pipe")
    for folder in ".git", "a", "b":
        (project / folder).mkdir()
        (project / folder / "twin.py").touch()
    session_id = (await door.host.request(SessionCreate(cwd=str(project)))).session_id

    async def read(path):
        return await door.host.request(FileRead(session_id, path))

    names = [each.name for each in (await door.host.request(FileList(session_id))).entries]
    assert names[:3] == ["a", "b", r"caf\xe9"]
    assert (await read(names[2])).text == "odd name"
    assert (await read("link.txt")).text == "é\n好\n"
    assert (await read("data.bin")).kind == "binary"
    assert (await read("long.log")).is_cut
    for path, cause in ("pipe", "not a regular file"), ("twin.py", "twin.py"), ("a\0", "NUL"):
        with pytest.raises(CoveyError, match=cause):
            await read(path)


async def test_no_agent_or_script_may_call_them(door, project):
    session_id = (await door.host.request(SessionCreate(cwd=str(project)))).session_id
    with pytest.raises(CoveyError, match="Only a person"):
        await door.host.table.request(TerminalOpen(session_id), Actor(session_id))
    own = [kind for name, kind in METHODS.items() if re.match(r"(file|terminal|preview)\.", name)]
    assert own
    assert not any(kind.OPEN_TO_AGENTS for kind in own)


def test_all_three_work_on_another_machine(cli, home, project, tmp_path):
    box = Box(home, tmp_path / "box")
    (project / "index.html").write_text("Served there")
    web = WebHost(cli, env={"SHELL": "/bin/sh"}).start()
    try:
        session = {"sessionId": create(web, project, machine="box")}
        assert web.call("file.read", **session, path="index.html")["text"] == "Served there"
        assert web.call("file.find", **session, query="idx")["paths"] == ["index.html"]
        opened = web.call("terminal.open", **session, columns=91, rows=17)
        terminal = session | {"terminalId": opened["terminalId"]}

        def type_in(text, key):
            web.call(
                "terminal.write", **terminal, data=base64.b64encode(text.encode()).decode(), key=key
            )

        def printed():
            return base64.b64decode(web.call("terminal.read", **terminal)["data"]).decode()

        for _ in range(2):
            type_in("echo $HOME $(stty size) pid-$$\n", "once")
        type_in(f"{sys.executable} -m http.server -b 127.0.0.1 0\n", "next")
        until(lambda: "Serving HTTP" in printed())
        assert printed().count(f"{box.folder / 'user'} 17 91") == 1

        (port,) = web.call("preview.list", **session)["ports"]
        link = web.call("preview.open", **session, port=port)
        opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        with opener.open(f"http://127.0.0.1:{link['port']}{link['entrance']}") as page:
            assert page.read() == b"Served there"

        shell = int(re.search(r"pid-(\d+)", printed())[1])
        web.call("session.delete", **session)
        until(lambda: not is_running(shell))
    finally:
        web.stop()
        box.kill_workers()


@asynccontextmanager
async def dev_server():
    """Yields its port."""

    async def echo(request):
        size = len(await request.content.read())
        answer = server.json_response(dict(request.headers) | {"size": size})
        for cookie in "own=1; Domain=localhost", "covey-4680=x", "=covey=x":
            answer.headers.add("Set-Cookie", cookie)
        answer.headers.update({"Clear-Site-Data": '"cookies"', "X-Frame-Options": "DENY"})
        return answer

    async def moved(request):
        raise server.HTTPFound(f"http://{request.host}/echo")

    async def shout(request):
        await (connection := server.WebSocketResponse()).prepare(request)
        async for message in connection:
            await connection.send_str(message.data.upper())
        return connection

    app = server.Application()
    app.add_routes([server.post("/", echo), server.get("/moved", moved), server.get("/ws", shout)])
    runner = server.AppRunner(app)
    await runner.setup()
    await server.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


async def test_a_preview_behind_a_proxy_is_for_its_own_browser_and_pages(home, project):
    async with (
        Door.open(site=Site(preview_url="https://*.preview.covey.test")) as door,
        dev_server() as port,
        aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http,
        Client.connect(door.url, await door.access.issue("phone")) as covey,
    ):
        session_id = (await door.host.request(SessionCreate(cwd=str(project)))).session_id

        async def enter(port):
            link = await covey.call(PreviewOpen(session_id, port, "//elsewhere.test/"))
            url, headers = f"http://127.0.0.1:{link.port}", {"Host": link.origin[8:]}
            first = await http.get(url + link.entrance, headers=headers, allow_redirects=False)
            assert first.headers["Location"] == "/elsewhere.test/"
            assert (await http.get(url + link.entrance, headers=headers)).status == 401
            cookie = first.headers["Set-Cookie"].partition(";")[0]
            return url, headers | {"Origin": link.origin, "Cookie": f"covey=x; {cookie}; a=b"}

        url, headers = await enter(port)
        answer = await http.post(url, headers=headers, data=io.BytesIO(bytes(3_000_000)))
        seen = await answer.json()
        assert (seen["Host"], seen["Origin"]) == (f"localhost:{port}", f"http://localhost:{port}")
        assert (seen["Cookie"], seen["size"]) == ("a=b", 3_000_000)
        assert answer.headers.getall("Set-Cookie") == ["own=1"]
        assert not {"Clear-Site-Data", "X-Frame-Options"} & set(answer.headers)
        moved = await http.get(f"{url}/moved", headers=headers, allow_redirects=False)
        assert moved.headers["Location"] == "/echo"

        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            _, other = await enter(unused.getsockname()[1])
            assert "Nothing answers" in await (await http.get(url, headers=other)).text()
        for name in "Origin", "Cookie":
            assert (await http.post(url, headers=headers | {name: other[name]})).status == 401

        async with http.ws_connect(f"{url}/ws", headers=headers) as connection:
            await connection.send_str("hot")
            assert await connection.receive_str() == "HOT"
            await door.access.revoke("phone")
            assert (await asyncio.wait_for(connection.receive(), 20)).type.name == "CLOSED"
        assert (await http.post(url, headers=headers)).status == 401


def test_a_cookie_is_blanked_wherever_the_stream_is_cut():
    request = b"GET / HTTP/1.1\r\nCookie: a=1f; covey-4680=covey_%b; b=2\r\n\r\n"
    sent = request % (b"9f" * 24)
    for size in range(1, len(sent)):
        pieces = (sent[start : start + size] for start in range(0, len(sent), size))
        assert b"".join(map(CookieFilter(), pieces)) == request % (b"0" * 48)
