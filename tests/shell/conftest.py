import os
import shutil
import subprocess
from functools import cache

import pytest

from tests.shell.sleeper import Sleeper


@cache
def bubblewrap_works():
    if not shutil.which("bwrap"):
        return False
    command = "bwrap --unshare-pid --ro-bind / / --dev /dev --proc /proc true"
    return subprocess.run(command.split(), capture_output=True).returncode == 0


@pytest.fixture
def sandboxed(home):
    """New sessions run their commands in the sandbox. Ask for it before `session`."""
    if not bubblewrap_works():
        pytest.skip("bubblewrap cannot run here")
    home.configure(mode="auto")


@pytest.fixture(params=["unconfined", "sandboxed"])
def either_way(request):
    if request.param == "sandboxed":
        request.getfixturevalue("sandboxed")


@pytest.fixture
def bash(use_tool):
    async def run(command, **arguments):
        return await use_tool("bash", command=command, **arguments)

    return run


@pytest.fixture
def sleeper():
    sleeper = Sleeper()
    yield sleeper
    for process in sleeper.processes():
        process.kill()


@pytest.fixture
def put_on_path(scratch, environment):
    """Installs a shell script ahead of every other program of its name."""

    def install(name, script):
        program = scratch / "bin" / name
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        environment["PATH"] = f"{program.parent}{os.pathsep}{environment['PATH']}"

    return install


@pytest.fixture(autouse=True)
def git_identity(environment):
    """It comes first, since a worker keeps the environment that it started with."""
    for role in ("AUTHOR", "COMMITTER"):
        environment[f"GIT_{role}_NAME"] = "Test"
        environment[f"GIT_{role}_EMAIL"] = "test@example.invalid"


@pytest.fixture
def git(git_identity):
    def run(folder, *arguments):
        command = ["git", "-C", folder, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    return run
