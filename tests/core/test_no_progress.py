"""A loop gets a nudge and then a stop. Work and honest polling get neither."""

import itertools
import re

import pytest

from covey.agents.native import loops
from covey.protocol import events as ev
from covey.testing import Calls, call
from tests.support import history


def glob(number):
    return call("glob", pattern=f"*.{number}")


async def nudges(covey, session):
    notes = await history(covey, session.id, ev.ContextNote)
    return [note for note in notes if note.topic == "nudge"]


LOOPS = {
    "one call": ([glob(0)], 11),
    "seven calls": ([glob(n) for n in range(7)], 7 * 4 + 1),
    "an edit and its undoing": ([call("write", path="a", content=text) for text in "ab"], 13),
    "a failure and a command": ([call("read", path="gone"), call("bash", command="true")], 12),
    "only the time differs": ([call("bash", command="echo 1 failed in 0.$RANDOM's'")], 11),
    "a long output": ([call("bash", command="seq 20000; printf 'at 0x%08x' $RANDOM")], 11),
    "a new timeout": ([call("bash", command="true", timeout=n) for n in range(10, 40)], 11),
}


@pytest.mark.parametrize("name", LOOPS)
async def test_a_loop_is_nudged_once_and_then_stopped(covey, model, session, name):
    cycle, requests = LOOPS[name]
    steps = itertools.cycle(cycle)
    model.respond(lambda request: Calls(next(steps)))
    reply = await session.run("go")
    assert (reply.outcome, len(model.requests)) == ("failed", requests)
    assert "no progress" in reply.error.message
    assert len(await nudges(covey, session)) == 1


async def test_a_model_that_heeds_the_nudge_starts_afresh(covey, model, session):
    for number in range(3):
        model.script(*[Calls(glob(number))] * 6)
    model.script("Done.")
    assert (await session.run("go")).outcome == "completed"
    assert len(await nudges(covey, session)) == 3


async def test_one_call_with_changing_results_is_progress(covey, model, session):
    model.script(*[Calls(call("bash", command="echo >> lines; wc -l lines"))] * 12, "Done.")
    assert (await session.run("go")).outcome == "completed"
    assert not await nudges(covey, session)


async def test_polling_is_no_loop_until_the_job_has_ended(covey, model, session):
    def job(action):
        def step(request):
            started = next(each.text for each in request.messages if each.role == "tool")
            return Calls(call("job", action=action, id=re.search(r"[Jj]ob (\w+)", started)[1]))

        return step

    polls = [job("read"), Calls(call("bash", command="sleep 0.01; false"))] * 15
    model.script(Calls(call("bash", command="tail -f /dev/null", background=True)))
    model.script(*polls, job("stop"))
    model.respond(job("read"))
    reply = await session.run("go")
    assert "no progress" in reply.error.message
    first_nudged = ["only repeated" in request.prompt for request in model.requests].index(True)
    assert first_nudged > len(polls) + 2


async def test_long_waits_may_go_on_but_a_busy_wait_may_not(covey, model, session, monkeypatch):
    monkeypatch.setattr(loops, "LONG_WAIT_MS", 10)
    monkeypatch.setattr(loops, "POLLING_PATIENCE", 1)
    model.script(*[Calls(call("bash", command="sleep 0.01")), Calls(glob(0))] * 7, "Done.")
    assert (await session.run("go")).outcome == "completed"
    assert not await nudges(covey, session)

    monkeypatch.setattr(loops, "LONG_WAIT_MS", 60_000)
    model.respond(lambda request: Calls(call("bash", command="sleep 0")))
    assert (await session.run("again")).outcome == "failed"
