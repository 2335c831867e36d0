"""A web host for tests: the real `covey web`, or its door in the test's own process."""

import json
import re
import signal
import urllib.request
import uuid
from contextlib import asynccontextmanager

import pytest

from covey import Client
from covey.app import open_host
from covey.common.serving import STALL_SECONDS, listen, serving
from covey.doors.http.app import build_app
from covey.doors.http.pages import BUILT_APP
from covey.doors.http.previews import serving_previews
from covey.doors.http.site import Site
from covey.host.access import Access
from covey.host.host import HostOptions
from covey.settings.home import Home
from tests.support.waiting import until

TOKEN = "the-token-of-the-tests"

_LINK = re.compile(r"(http://\S+:(\d+))/\?token=(\S+)")


class WebHost:
    """`covey web` as a process, which keeps its port across restarts.

    web.url, web.port       as http://127.0.0.1:PORT
    web.token               a bearer token that outlives restarts
    web.link                the sign-in link of the latest start, which holds `web.link_token`
    web.process             the latest `Process`
    web.call("session.create", cwd=...)     the value, as JSON; it blocks
    async with web.connect() as covey       the Python client
    """

    token = TOKEN

    def __init__(self, cli, *arguments, env=None):
        self._cli = cli
        self._arguments = arguments
        self._env = {"COVEY_TOKEN": self.token} | (env or {})
        self.port = 0

    def start(self, **options):
        self.process = self._cli.start(
            "web", "--no-open", "--port", self.port, *self._arguments, env=self._env, **options
        )
        self.process.wait_for("Sandbox:")
        found = _LINK.search(self.process.out)
        self.link, self.url, self.port, self.link_token = (
            found[0],
            found[1],
            int(found[2]),
            found[3],
        )
        return self

    def stop(self, number=signal.SIGTERM):
        """Send a signal, and return the exit code."""
        self.process.send_signal(number)
        return self.process.wait(30)

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self):
        """`kill -9`, then start again."""
        self.kill()
        self.start()

    def connect(self):
        return Client.connect(self.url, self.token)

    def call(self, method, /, **payload):
        envelope = {"type": "client-request", "rpcId": uuid.uuid4().hex, "method": method}
        request = urllib.request.Request(
            f"{self.url}/api/{method}",
            json.dumps(envelope | {"payload": payload}).encode(),
            {"Authorization": f"Bearer {self.token}"},
        )
        with urllib.request.urlopen(request, timeout=30) as response:
            result = json.load(response)["result"]
        assert result["ok"], result["error"]
        return result["value"]


class Door:
    """The real door and host on the test's event loop: quick, but it cannot be killed."""

    token = TOKEN

    def __init__(self, host, access, port):
        self.host = host
        self.access = access
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.link = f"{self.url}/?token={self.token}"

    @classmethod
    @asynccontextmanager
    async def open(cls, *, port=0, site=None, built_app=BUILT_APP, stall_seconds=STALL_SECONDS):
        with listen("127.0.0.1", port) as listener:
            async with open_host(Home.locate(), HostOptions(resident=True)) as host:
                access = Access(host.store, [cls.token])
                site = site or Site()
                app = build_app(host, access, site, built_app)
                async with (
                    serving_previews(host, access, site, "127.0.0.1"),
                    serving(app, listener, stall_seconds),
                ):
                    yield cls(host, access, listener.getsockname()[1])

    def connect(self):
        return Client.connect(self.url, self.token)


def create(web, folder, **fields):
    return web.call("session.create", cwd=str(folder), **fields)["sessionId"]


def wait_idle(web, session_id):
    """Returns the session's summary."""
    until(lambda: web.call("session.get", sessionId=session_id)["status"] == "idle")
    return web.call("session.get", sessionId=session_id)


@pytest.fixture
def web(cli):
    """A started `WebHost`. For other flags, or to configure first: `WebHost(cli, ...).start()`."""
    return WebHost(cli).start()


@pytest.fixture
async def door(home):
    """An open `Door`."""
    async with Door.open() as opened:
        yield opened
