import os
import shutil
from pathlib import Path

import pytest
import tomlkit

from covey.common.threads import in_thread
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.policy.policy import Policy
from covey.machine.local.project.settings import LocalSettings
from covey.machine.needs import RunCommand
from covey.protocol.methods.host import SandboxState
from covey.settings.home import Home


@pytest.fixture
def rules():
    """`rules(deny=[...])` replaces the home's rules; with `project=`, a project's."""

    def write(project=None, **lists):
        folder = project / ".covey" if project else Home.locate().path
        folder.mkdir(exist_ok=True)
        (folder / "rules.toml").write_text(tomlkit.dumps(lists), encoding="utf-8")

    return write


@pytest.fixture
def judge(project, request):
    """`await judge(need_or_command, mode, sandbox=...)`: the policy's verdict in `project`."""
    if request.config.option.worker:  # This is the machine's own code, run in this process.
        request.getfixturevalue("seam").allows_threads = True

    async def verdict(need, mode="auto", *, sandbox=False, tool="tool"):
        async def state():
            return SandboxState(sandbox)

        home = Home.locate()
        boundaries = Boundaries(project, home, "session")
        policy = await in_thread(Policy, LocalSettings(home), boundaries, state)
        return await policy.judge(tool, RunCommand(need) if isinstance(need, str) else need, mode)

    return verdict


@pytest.fixture
def key():
    """A file in a hidden folder."""
    file = Path.home() / ".ssh" / "id_test"
    file.parent.mkdir()
    file.write_text("PRIVATE-WORDS\n")
    return file


@pytest.fixture
def no_sandbox(scratch):
    """Takes bubblewrap off the PATH. Ask for it before `covey`."""
    programs = scratch / "programs"
    programs.mkdir()
    for name in ("bash", "sh", "cat", "ls", "git", "grep", "rg", "touch", "env", "sleep"):
        if found := shutil.which(name):
            (programs / name).symlink_to(found)
    os.environ["PATH"] = str(programs)
