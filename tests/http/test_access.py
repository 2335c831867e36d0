import asyncio
import json
import re
import stat
import time
from urllib.parse import urlsplit

import aiohttp
import pytest

from covey import Client
from covey.testing import Calls, HttpError, call
from tests.http.proxy import Proxy
from tests.http.wire import Stream, bearer, describe, envelope, log_of, rpc, send
from tests.support import until
from tests.support.web import Door, WebHost, create, wait_idle


def follow(web, token, **headers):
    return send(web, "GET", f"/?token={token}", headers=headers)


def cookie_of(answer):
    return {"Cookie": answer.headers["Set-Cookie"].split(";")[0]}


def test_nothing_works_without_a_token_and_only_failures_are_slowed(local):
    for path in ("/api/host.describe", "/api/no.such", "/api/respond", "/api/events"):
        answer = send(local, "POST", path, {}, headers={})
        assert answer.refusal == (401, "forbidden")
        assert answer.headers["WWW-Authenticate"] == "Bearer"
    assert send(local, "GET", f"/api/events?token={local.token}", headers={}).status == 401

    began = time.monotonic()
    assert [describe(local, bearer("wrong")).status for _ in range(2)] == [401, 401]
    refused = follow(local, "wrong")
    assert time.monotonic() - began >= 0.1 + 0.2 + 0.3
    assert (refused.status, refused.headers["Set-Cookie"]) == (401, None)
    assert describe(local, bearer(local.token)).status == 200


def test_the_link_signs_a_browser_in_for_covey_s_own_pages_alone(web):
    assert urlsplit(web.url).hostname == "127.0.0.1"
    answer = follow(web, web.link_token)
    assert (answer.status, answer.headers["Location"]) == (303, "./")
    attributes = answer.headers["Set-Cookie"].lower().split("; ")
    assert {"httponly", "samesite=strict"} <= set(attributes)
    assert "secure" not in attributes
    assert web.link_token not in answer.headers["Set-Cookie"]
    over_tls = follow(web, web.link_token, **{"X-Forwarded-Proto": "https"})
    assert "Secure" in over_tls.headers["Set-Cookie"]

    cookie, old_link = cookie_of(answer), web.link_token
    web.restart()
    statuses = [
        ({"Origin": web.url}, 200),
        ({"Referer": f"{web.url}/"}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": f"http://127.0.0.1:{web.port + 1}"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ]
    for headers, status in statuses:
        assert describe(web, cookie | headers).status == status, headers
    assert describe(web, bearer(web.token) | {"Origin": "http://other.example"}).status == 403
    assert follow(web, old_link).status == 401
    assert follow(web, old_link, **cookie).status == 303


def test_the_host_answers_to_addresses_and_to_the_names_it_was_given(cli):
    web = WebHost(cli, "--allow-host", "Desk.local").start()
    for name in ("192.168.1.20", "[fd00::20]", "localhost", "desk.local"):
        address = f"{name}:{web.port}"
        cookie = cookie_of(follow(web, web.link_token, Host=address))
        own_page = {"Host": address, "Origin": f"http://{address}"}
        assert describe(web, cookie | own_page).status == 200, name
    for name in ("other.example", "localhost.other.example", "127.0.0.1.other.example", "[", ""):
        answer = describe(web, bearer(web.token) | {"Host": name})
        assert answer.refusal == (403, "forbidden"), name
        assert "--allow-host" in answer.error["message"]
    assert follow(web, web.link_token, Host="other.example").status == 403


async def test_a_browser_and_a_program_work_through_a_proxy_at_a_sub_path(cli, model, project):
    model.script("Through.")
    async with Proxy.open() as proxy:
        web = WebHost(cli, "--public-url", proxy.url).start()
        proxy.upstream = web.url
        link = f"{proxy.url}/?token={web.link_token}"
        assert link in web.process.out
        async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
            async with browser.get(link) as page:
                assert str(page.url) == f"{proxy.url}/"
            assert [cookie["path"] for cookie in browser.cookie_jar] == ["/covey"]
            async with browser.post(
                f"{proxy.url}/api/host.describe",
                json=envelope("host.describe", {}),
                headers={"Origin": proxy.url.removesuffix("/covey")},
            ) as answer:
                assert answer.status == 200
        async with Client.connect(proxy.url, web.token) as covey:
            assert (await (await covey.create(project)).run("go")).text == "Through."


async def test_revoking_a_token_ends_its_streams_and_its_browsers(local, cli, inline):
    token = (await inline("token", "--name", "nightly")).stdout.strip()
    browser = cookie_of(follow(local, token)) | {"Origin": local.url}
    assert describe(local, browser).status == 200
    listing = (await inline("token", "--list")).stdout
    assert re.findall("program|browser|nightly", listing) == ["program", "nightly", "browser"]
    assert token not in listing
    with Stream(local, headers=bearer(token)) as stream:
        assert cli("token", "--revoke", "nightly").returncode == 0
        with pytest.raises(EOFError):
            stream.until("session/added")
    assert [describe(local, headers).status for headers in (bearer(token), browser)] == [401, 401]
    assert cli("token", "--revoke", "nightly").returncode == 2


def test_the_link_on_the_opened_browser_s_command_line_works_once(cli, tmp_path):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}.new && mv {opened}.new {opened}\n')
    browser.chmod(0o755)
    process = cli.start("web", "--port", 0, env={"BROWSER": str(browser)})
    until(opened.exists)
    web = WebHost(cli)
    web.url, ticket = opened.read_text().strip().split("/?token=")
    assert ticket not in process.out
    assert describe(web, bearer(ticket)).status == 401
    assert describe(web, cookie_of(follow(web, ticket)) | {"Origin": web.url}).status == 200
    assert follow(web, ticket).status == 401


def test_no_secret_comes_back_through_the_api_the_log_or_a_command(web, home, model, project):
    key = model.rules.key = "sk-dummy-0123456789abcdef"
    cookie = cookie_of(follow(web, web.link_token))["Cookie"].partition("=")[2]
    model.script(Calls(call("bash", command="env")), HttpError(401, f"Wrong key {key}."))
    with Stream(web) as stream:
        shown = [
            rpc(web, "provider.connect", {"name": "test", "apiKey": f"{key}-wrong"}).error,
            rpc(web, "provider.connect", {"name": "test", "apiKey": [key]}).error,
            web.call("provider.connect", name="test", apiKey=key),
        ]
        session_id = create(web, project, prompt="go")
        stream.until_idle()
    assert wait_idle(web, session_id)["lastOutcome"] == "failed"
    assert "PATH=" in model.requests[-1].results[0].text
    (message,) = log_of(web, session_id, "assistant/message")[:1]
    shown += [stream.frames, log_of(web, session_id), web.call("provider.list")]
    shown += [web.call("settings.get"), web.call("host.describe")]
    shown.append(web.call("session.inspect", sessionId=session_id, entry=message["seq"]))
    web.stop()

    secrets_file = home.path / "secrets.json"
    others = [path for path in home.path.rglob("*") if path.is_file() and path != secrets_file]
    public = json.dumps(shown) + web.process.err + web.process.out.replace(web.link, "")
    public += "".join(path.read_text("latin-1") for path in others)
    assert [secret for secret in (key, cookie, web.token, web.link_token) if secret in public] == []
    for path in (secrets_file, home.path / "covey.db"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


async def test_the_app_is_served_under_a_policy_and_only_from_its_folder(home, tmp_path):
    built = tmp_path / "static"
    (tmp_path / "private").write_text("private")
    async with Door.open(built_app=built) as door:

        def get(path):
            return asyncio.to_thread(send, door, "GET", path, headers={})

        assert b"make web" in (await get("/")).body
        (built / "assets").mkdir(parents=True)
        (built / "index.html").write_text("<title>App</title>")
        (built / "assets/worker-1a2b.js").write_text("self.onconnect = null")
        page, worker = await get("/"), await get("/assets/worker-1a2b.js")
        for path in ("/../private", "/%2e%2e/private", "/assets", "/%00", "/" + "x" * 5000):
            assert (await get(path)).status == 404, path
    assert (page.body, page.headers["Cache-Control"]) == (b"<title>App</title>", "no-cache")
    assert "immutable" in worker.headers["Cache-Control"]
    assert worker.headers.get_content_type() == "text/javascript"
    assert set(page.headers["Content-Security-Policy"].split("; ")) >= {
        "script-src 'self'",
        "worker-src 'self'",
        "style-src 'self' 'unsafe-inline'",
        "img-src 'self' data: blob:",
        "frame-ancestors 'none'",
    }


async def test_closing_amid_requests_for_files_logs_no_error(home, tmp_path, caplog):
    (tmp_path / "index.html").write_text("<p>app")
    for _ in range(10):
        async with Door.open(built_app=tmp_path) as door:
            links = [await asyncio.open_connection("127.0.0.1", door.port) for _ in range(20)]
            for _, writer in links:
                writer.write(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" * 5)
            assert await links[0][0].readline() == b"HTTP/1.1 200 OK\r\n"
        for _, writer in links:
            writer.close()
    assert caplog.text == ""
