import json
import shlex
import sys
from pathlib import Path

import pytest

from covey.protocol.events import ToolResult
from covey.testing import Calls, Say, call
from tests.mcp_client.http_server import HttpServer
from tests.support import eventually, history

SCRIPT = Path(__file__).with_name("stdio_server.py")


class StdioServer:
    """The handle on a `stdio_server.py`."""

    def __init__(self, control):
        control.mkdir(parents=True)
        self.control = control
        self.entry = {"command": sys.executable, "args": ["-IS", str(SCRIPT), str(control)]}

    @property
    def pids(self):
        starts = self.control / "starts"
        return list(map(int, starts.read_text().split())) if starts.exists() else []

    def set(self, name, text=""):
        (self.control / name).write_text(text)
        return self

    def unset(self, name):
        (self.control / name).unlink()


class Servers:
    """The home's `mcp.json`."""

    def __init__(self, home, scratch):
        self.file = home.path / "mcp.json"
        self._scratch = scratch
        self._entries = {}

    def add(self, name, entry):
        self._entries[name] = entry
        self.file.write_text(json.dumps({"mcpServers": self._entries}))

    def unlisted(self, name):
        return StdioServer(self._scratch / "servers" / name)

    def stdio(self, name="s", **settings):
        server = self.unlisted(name)
        self.add(name, server.entry | settings)
        return server


@pytest.fixture
def variables(request, environment):
    """Its parameter is set in the environment. List it before `covey`, so that a worker has it."""
    environment.update(request.param)
    if carrier := environment.get("COVEY_WORKER"):  # A worker inherits no provider's key.
        assignments = shlex.join(f"{name}={value}" for name, value in request.param.items())
        environment["COVEY_WORKER"] = f"env {assignments} {carrier}"


@pytest.fixture
def servers(home, scratch):
    return Servers(home, scratch)


@pytest.fixture
async def remote(servers):
    """A running `HttpServer`, listed as `remote`."""
    server = HttpServer()
    await server.start()
    servers.add("remote", {"url": server.url})
    yield server
    await server.stop()


@pytest.fixture
def use(covey, model):
    """`await use(session, "mcp__s__echo", words="hi")` is a turn, and gives its `ToolResult`."""

    async def use(session, name, /, **arguments):
        model.script(Calls(call(name, **arguments)), Say("done"))
        reply = await session.run(f"Use {name}.")
        assert reply.outcome == "completed", reply
        return (await history(covey, session.id, ToolResult))[-1]

    return use


@pytest.fixture
def reaches():
    """`await reaches(session, "ready")` waits for a mount's state, and gives the mount."""

    async def reaches(session, state, server="s"):
        async def found():
            mounts = (await session.summary()).mounts
            return next((m for m in mounts if (m.server, m.state) == (server, state)), None)

        return await eventually(found)

    return reaches
