import os
import shlex
import signal

import pytest

from covey.cli.group import execute
from covey.client.client import client_over
from covey.client.in_process import InProcessTransport
from tests.support.cli import EXECUTABLE


@pytest.fixture(autouse=True)
def in_the_project(environment, project, monkeypatch):
    """Examples run in the project, with this `covey` and its Python on the PATH."""
    environment["PATH"] = f"{EXECUTABLE.parent}{os.pathsep}{environment['PATH']}"
    monkeypatch.chdir(project)


@pytest.fixture
def enter(home, capfd):
    """`enter("covey doctor")` runs a command line that must succeed, and gives `out` and `err`.

    It runs in this process, which spares it the imports. For a pipe, use `bash`.
    """

    def enter(line):
        program, *arguments = shlex.split(line, comments=True)
        assert program == "covey"
        code = execute(arguments)
        printed = capfd.readouterr()
        assert code == 0, printed.err
        return printed

    # A command takes the process for its own, so what it changes there is put back.
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {number: signal.getsignal(number) for number in stops}
    yield enter
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture
async def client(door, environment):
    """A client of a web host, at which `COVEY_URL` and `COVEY_TOKEN` point."""
    environment.update(COVEY_URL=door.url, COVEY_TOKEN=door.token)
    async with client_over(InProcessTransport(door.host)) as client:
        yield client
