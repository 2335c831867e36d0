"""Ordinary work in a folder's network. `test_network.py` runs each in namespaces of its own.

There the usual registries' names lead to a server of the test's, with a private authority's
certificate. An ask would leave a command waiting, and so fail its test.
"""

import asyncio
import hashlib
import os
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web

from covey.machine.local.network.streams import join
from covey.protocol.asks import Decision
from covey.protocol.methods.network import NetworkServers
from tests.shell.conftest import bash, git, git_identity  # noqa: F401
from tests.support import eventually
from tests.support.waiting import first_ask

ADDRESS = "93.184.216.34"
"""It looks public, and lies on the loopback of the test's namespace."""
NAMES = ("pypi.org", "registry.npmjs.org", "github.com", "unlisted.test")
PRIVATE_NAME = "gitlab.com"
WHEELS = os.environ.get("COVEY_TEST_WHEELS", "")

pytestmark = pytest.mark.usefixtures("internet")


@pytest.fixture
async def internet(home, scratch, environment):
    """Serves a folder, which it gives, as each of `NAMES`."""
    assert os.getuid() != 0
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    home.configure(mode="auto")
    root, key, certificate = scratch / "site", scratch / "key.pem", scratch / "certificate.pem"
    root.mkdir()
    authority = _certify(scratch, key, certificate)
    for name in ("SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"):
        environment[name] = str(authority)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    async def answer(request):
        if ".git/" in request.path:
            return await _serve_git(root, request)
        file = root / request.path.lstrip("/")
        file = file / "index.html" if file.is_dir() else file
        return web.FileResponse(file) if file.exists() else web.Response(status=404)

    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, ADDRESS, 80).start()
    await web.TCPSite(runner, ADDRESS, 443, ssl_context=tls).start()
    yield root
    await runner.cleanup()


def _certify(folder, key, certificate):
    authority, its_key = folder / "authority.pem", folder / "authority-key.pem"
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    signing = ["-subj", "/CN=authority", "-keyout", its_key, "-out", authority]
    signed = ["-subj", "/CN=site", "-keyout", key, "-out", certificate, "-CA", authority]
    signed += ["-CAkey", its_key, "-addext", "basicConstraints=CA:FALSE"]
    signed += ["-addext", "subjectAltName=" + ",".join(f"DNS:{name}" for name in NAMES)]
    for options in (signing, signed):
        subprocess.run([*make, *options], check=True, capture_output=True)
    return authority


async def _serve_git(root, request):
    variables = {
        "GIT_PROJECT_ROOT": str(root),
        "GIT_HTTP_EXPORT_ALL": "1",
        "REMOTE_USER": "test",
        "PATH_INFO": request.path,
        "QUERY_STRING": request.query_string,
        "REQUEST_METHOD": request.method,
        "CONTENT_TYPE": request.content_type,
    }
    backend = await asyncio.create_subprocess_exec(
        "git",
        "http-backend",
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    head, _, body = (await backend.communicate(await request.read()))[0].partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
    return web.Response(body=body, headers=headers)


@pytest.fixture
def index(internet):
    (internet / "files").symlink_to(WHEELS)
    for wheel in Path(WHEELS).glob("*.whl"):
        page = internet / "simple" / wheel.name.split("-")[0].lower().replace("_", "-")
        page.mkdir(parents=True)
        (page / "index.html").write_text(f'<a href="/files/{wheel.name}">{wheel.name}</a>')


@pytest.mark.parametrize(
    "install",
    [
        "{python} -m venv .venv && .venv/bin/pip install -q pytest",
        "uv venv -q --python {python} && uv pip install -q pytest",
    ],
    ids=["pip", "uv"],
)
async def test_pytest_is_installed_and_runs(index, install, bash, project):  # noqa: F811
    (project / "test_server.py").write_text(
        "import socket\ndef test_it():\n"
        "    with socket.create_server(('127.0.0.1', 0)) as server:\n"
        "        socket.create_connection(server.getsockname()).close()\n"
    )
    result = await bash(f"{install.format(python=sys.executable)} && .venv/bin/pytest -q")
    assert "1 passed" in result.text, result.text


async def test_npm_installs(internet, bash, scratch):  # noqa: F811
    (scratch / "package").mkdir()
    (scratch / "package/package.json").write_text('{"name": "greeting", "version": "1.0.0"}')
    (scratch / "package/index.js").write_text("console.log('hello')")
    tarball = internet / "greeting.tgz"
    subprocess.run(["tar", "-czf", tarball, "-C", scratch, "package"], check=True)
    digest = hashlib.sha1(tarball.read_bytes()).hexdigest()
    dist = f'{{"tarball": "https://registry.npmjs.org/greeting.tgz", "shasum": "{digest}"}}'
    version = f'{{"name": "greeting", "version": "1.0.0", "dist": {dist}}}'
    (internet / "greeting").write_text(
        f'{{"name": "greeting", "versions": {{"1.0.0": {version}}}}}'
    )
    result = await bash("npm init -y >/dev/null && npm i greeting && node -r greeting -e 0")
    assert result.text.endswith("hello"), result.text


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_git_clones_and_pushes(internet, git, scheme, bash):  # noqa: F811
    git(internet, "init", "--bare", "-b", "main", "repo.git")
    result = await bash(
        f"git clone -q {scheme}://github.com/repo.git && cd repo && head -c 300000 /dev/urandom >a"
        " && git add a && git commit -qm pushed && git push -q origin HEAD:main"
    )
    assert result.state == "done", result.text
    assert git(internet / "repo.git", "log", "--format=%s") == "pushed\n"


async def test_vite_reloads_in_the_persons_browser(covey, session, bash, project):  # noqa: F811
    (project / "index.html").write_text('<script type="module" src="/main.js"></script>')
    (project / "main.js").write_text("import.meta.hot.accept(); console.log('one')")
    await bash("vite", background=True)

    async def servers():
        return (await covey.call(NetworkServers(session.id))).servers

    (server,) = await eventually(servers)
    assert (server.port, server.public_port) == (5173, 5173)
    async with aiohttp.ClientSession("http://localhost:5173") as browser:
        assert "one" in await (await browser.get("/main.js")).text()
        async with browser.ws_connect("/", protocols=["vite-hmr"]) as updates:
            assert (await updates.receive_json(timeout=30))["type"] == "connected"
            await bash("sed -i s/one/two/ main.js")
            assert (await updates.receive_json(timeout=30))["type"] == "update"
    assert "two" in (await bash("curl -sS localhost:5173/main.js")).text


async def test_what_is_not_ordinary_is_stopped(covey, session, bash):  # noqa: F811
    for target in ("unlisted.test", ADDRESS):
        ignoring = await bash(f": > /dev/tcp/{target}/80", timeout=5)
        assert "only through the proxy" in ignoring.text
    for host, why in (("unlisted.test", "sandbox.hosts"), (PRIVATE_NAME, "private network")):
        result = asyncio.create_task(bash(f"curl -sS https://{host}/"))
        ask = await first_ask(session)
        assert (ask.request.target, why in ask.request.why) == (f"{host}:443", True)
        await covey.respond(ask.ask_id, Decision("deny"))
        assert f"The user denied {host}:443" in (await result).text


async def test_an_upstream_proxy_gets_the_tunnel(internet, environment, bash):  # noqa: F811
    tunnels = []

    async def upstream(reader, writer):
        tunnels.append((await reader.readuntil(b"\r\n\r\n")).split()[1])
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await join((reader, writer), await asyncio.open_connection(ADDRESS, 443))
        writer.close()

    (internet / "page").write_text("through")
    async with await asyncio.start_server(upstream, "127.0.0.1", 3128):
        environment["https_proxy"] = "http://127.0.0.1:3128"
        assert (await bash("curl -sS https://pypi.org/page")).text == "through"
    assert tunnels == [b"pypi.org:443"]
