"""`task.run`, which is behind `!command`."""

import os

import pytest

from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import SessionCreate, SessionHistory
from covey.protocol.methods.tasks import TaskRun, TaskStop
from tests.support import eventually


async def test_a_persons_command_starts_no_turn_and_the_model_reads_its_end(covey, model, project):
    shell = {"PATH": os.environ["PATH"], "GREETING": "hello"}
    created = await covey.call(SessionCreate(str(project), mode="plan", env=shell))
    session = covey.session(created.session_id)

    async def reports():
        return (await covey.call(SessionHistory(session.id))).inbox

    await covey.call(TaskRun(session.id, "echo $GREETING | tee made; exit 3"))
    await eventually(reports)
    endless = await covey.call(TaskRun(session.id, "sleep 600"))
    assert (await covey.call(TaskStop(session.id, endless.task_id))).state == "stopped"
    with pytest.raises(CoveyError, match="empty"):
        await covey.call(TaskRun(session.id, " "))
    assert (project / "made").read_text() == "hello\n"
    assert not model.requests

    model.script("Seen.")
    await session.run("What happened?")
    sent = str(model.requests[0].body)
    assert r"exit 3\nhello\n[Exit code 3.]" in sent
    assert r"sleep 600\n[Stopped.]" in sent
