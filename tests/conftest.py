"""Fixtures for every test. `covey.testing.steps` shows how to script the model.

async def test_a_file_is_written(covey, model, project):
    model.script(Calls(call("write", path="a", content="b")), Say("done"))
    session = await covey.create(cwd=str(project))
    reply = await session.run("write it")
    assert reply.text == "done"
    assert model.requests[-1].results
"""

import asyncio
import gc
import io
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import platformdirs
import pytest

from covey.cli import collector
from covey.cli.group import execute
from covey.protocol.events import ToolResult
from covey.testing import Calls, Say, ScriptedModel, call
from tests.support import PROTOCOLS, Cli, ScriptedHome, history
from tests.support.background import background_host  # noqa: F401
from tests.support.cast import Cast
from tests.support.cli import EXECUTABLE
from tests.support.seam import Seam
from tests.support.web import door, web  # noqa: F401

KEPT_VARIABLES = ("PATH", "LANG", "TMPDIR", "PYTEST_CURRENT_TEST")
BROWSERS = os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or platformdirs.user_cache_dir(
    "ms-playwright"
)


def pytest_addoption(parser):
    parser.addoption("--worker", action="store_true", help="Put every folder behind a worker.")
    parser.addoption("--seam", action="store_true", help="Watch the event loop's use of folders.")


def pytest_configure():
    gc.set_threshold(collector.WHILE_WORKING)
    # Children inherit an ignored signal but not a handler. Under nohup, Covey would ignore
    # the hang-ups that tests send it.
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)


def pytest_collection_finish():
    gc.freeze()  # The modules and tests stay to the end, so the collector need not search them.


@pytest.fixture
def scratch(tmp_path_factory) -> Path:
    """A folder for the fixtures' own files, which leaves `tmp_path` empty for the test."""
    return tmp_path_factory.mktemp("covey").resolve()


@pytest.fixture(autouse=True)
def environment(request, scratch):
    """`os.environ` with a fresh HOME and COVEY_HOME, and nobody's keys or proxies."""
    clean = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    clean["HOME"] = str(scratch / "user")
    clean["COVEY_HOME"] = str(scratch / "home")
    clean["PLAYWRIGHT_BROWSERS_PATH"] = BROWSERS
    if request.config.option.worker:  # here, since a host may start before `project` is made
        command = [str(EXECUTABLE), "worker", "--home", clean["COVEY_HOME"]]
        clean["COVEY_WORKER"] = shlex.join(command)
    (scratch / "user").mkdir()
    with mock.patch.dict(os.environ, clean, clear=True):
        yield os.environ


@pytest.fixture(scope="session")
def seam():
    return Seam()


@pytest.fixture
def project(request, scratch):
    """An empty working folder. A host that touches it other than through its machine fails."""
    folder = scratch / "project"
    folder.mkdir()
    has_worker = request.config.option.worker
    if not (has_worker or request.config.option.seam):
        yield folder
        return
    seam = request.getfixturevalue("seam")
    # A test with no home has no host. It calls the machine's own code, in this process.
    seam.allows_threads = not has_worker or "home" not in request.fixturenames
    seam.folder, seam.breaches = folder, set()
    yield folder
    seam.folder = None
    if seam.breaches:
        pytest.fail("The folder was touched by:\n" + "\n".join(sorted(seam.breaches)), False)


@pytest.fixture
def model():
    """A `ScriptedModel`. A malformed request fails the test, unless `take_refusals` claims it."""
    with ScriptedModel().in_thread() as model:
        yield model
    faults = [refusal for refusal in model.refusals if refusal.cause in ("malformed", "script")]
    if faults:
        raise ExceptionGroup("The scripted model refused requests", faults)


@pytest.fixture
def cast(model):
    """A `Cast`, which scripts the model for several sessions at once."""
    return Cast(model)


@pytest.fixture(params=PROTOCOLS)
def protocol(request):
    """Runs the test once for each protocol. `home` follows it."""
    return request.param


@pytest.fixture
def home(request, scratch, model) -> ScriptedHome:
    """COVEY_HOME, with the model `test/scripted`, the mode `full` and retries that hardly wait."""
    chosen = "protocol" in request.fixturenames
    protocol = request.getfixturevalue("protocol") if chosen else "openai-chat"
    return ScriptedHome(scratch / "home", model.base_url, protocol)


@pytest.fixture
def cli(home, project, scratch):
    """A `Cli`. What it started is killed when the test ends."""
    runner = Cli(project, scratch / "processes")
    yield runner
    runner.close()


@pytest.fixture
def inline(home, project, monkeypatch, capsys):
    """`await inline("sessions", "list")` is `cli(...)` in this process, which saves its start.

    It is for commands that take no signals and ask nothing.
    """
    monkeypatch.chdir(project)

    async def run(*args, piped=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
        code = await asyncio.to_thread(execute, list(map(str, args)))
        return subprocess.CompletedProcess(args, code, *capsys.readouterr())

    return run


@pytest.fixture
async def covey(home):
    """A client with a host of its own, in this process."""
    from covey import Client

    async with Client.embedded() as client:
        yield client


@pytest.fixture
async def session(covey, project):
    """A new session in `project`."""
    return await covey.create(cwd=str(project))


@pytest.fixture
def use_tool(covey, session, model):
    """`await use_tool("read", path="a")` is a turn of `session`, and gives its `ToolResult`."""

    async def use(name, /, **arguments):
        # The second answer is for the reminder that follows a failed edit.
        model.script(Calls(call(name, **arguments)), Say("done"), Say("done"))
        reply = await session.run(f"Use {name}.")
        model.clear_script()
        assert reply.outcome == "completed", reply
        return (await history(covey, session.id, ToolResult))[-1]

    return use
