"""A goal's check and a project's hooks run the agent's code, though they are no call of a tool."""

import json

import pytest

from covey.protocol.asks import Decision
from covey.protocol.events import StepWarning
from covey.protocol.methods.folders import FolderTrust
from covey.protocol.methods.goals import GoalSet
from covey.protocol.methods.sessions import SessionCommand
from covey.testing import Calls, call
from tests.shell.conftest import sandboxed  # noqa: F401
from tests.support import history
from tests.support.waiting import first_ask
from tests.worktrees.repositories import commit, git


@pytest.fixture(params=["check", "hook"])
def work_then_run(request, covey, project, model):
    """Starts a turn that writes `a`, and at whose end a command runs."""

    async def start(command):
        if request.param == "hook":
            hooks = {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}
            (project / ".claude").mkdir()
            (project / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
            await covey.call(FolderTrust(str(project)))
        session = await covey.create(project, mode="auto")
        model.script(Calls(call("write", path="a", content="ugly\n")), "Done.")
        if request.param == "hook":
            await session.prompt("Work")
        else:
            await covey.call(GoalSet(session.id, "Work", command))
        return session

    return start


@pytest.mark.parametrize("answer", ["allow", "deny"])
async def test_without_a_sandbox_it_asks(no_sandbox, work_then_run, covey, project, answer):
    session = await work_then_run("touch ran")
    ask = await first_ask(session)
    assert ask.request.target == "touch ran"
    assert "code that an agent wrote" in ask.request.why
    await covey.respond(ask.ask_id, Decision(answer))
    await session.wait_idle()
    assert (project / "ran").exists() == (answer == "allow")


async def test_an_approval_lasts_for_the_session(no_sandbox, covey, project, model):
    session = await covey.create(project, mode="auto")
    model.script("Not yet.", "Done.")
    await covey.call(GoalSet(session.id, "Work", "cat ran || { touch ran; exit 1; }"))
    await covey.respond((await first_ask(session)).ask_id, Decision("allow"))
    await session.wait_idle()
    assert (await session.summary()).goal.state == "met"


async def test_what_it_does_can_be_undone(sandboxed, work_then_run, covey, project):  # noqa: F811
    git(project, "init", "-b", "main")
    commit(project, {"kept": "1", "tidy.sh": "rm -rf .git/objects .git/refs"})
    head = git(project, "rev-parse", "HEAD")
    session = await work_then_run("sed -i s/ugly/neat/ a; rm kept; sh tidy.sh")
    await session.wait_idle()
    assert (project / "a").read_text() == "neat\n"
    assert git(project, "log", "--format=%H") == head
    assert await history(covey, session.id, StepWarning)

    await covey.call(SessionCommand(session.id, "undo", ""))
    assert not (project / "a").exists()
    assert (project / "kept").read_text() == "1"
