"""An outage or a limit is a stored wait, which a person can cut short."""

import json
import socket
import time

import pytest

from covey import Client
from covey.protocol import events as ev
from covey.protocol.methods.sessions import SessionUpdate
from covey.testing import Calls, Cut, Drop, Gate, HttpError, Say, ScriptedModel, call
from tests.support import eventually, history, until
from tests.support.cast import spawn
from tests.support.web import WebHost, create, wait_idle

DAY_MS = 86_400_000
IN_FIVE_HOURS = HttpError(429, "Usage limit reached", headers={"Retry-After": "18000"})
IN_A_MINUTE = HttpError(503, headers={"Retry-After": "60"})


@pytest.fixture(autouse=True)
def default_attempts(home):
    home.configure(retry={"attempts": None})


async def wait_of(session, reason=None):
    async def current():
        wait = (await session.summary()).wait
        return wait and reason in (None, wait.reason) and wait

    return await eventually(current)


async def test_only_attempts_that_cost_tokens_are_counted(covey, session, model, home):
    model.script(*[HttpError(503)] * 7, "Back.")
    assert (await session.run("Hi")).text == "Back."
    retries = await history(covey, session.id, ev.StepRetry)
    assert [(retry.attempt, bool(retry.until)) for retry in retries] == [
        (attempt, True) for attempt in range(1, 6)
    ]
    assert (await session.summary()).wait is None

    model.script(*[Say("Half", Cut()), Say("Half", Drop())] * 3)
    assert "Gave up after 6 attempts" in (await session.run("Again")).error.message

    home.configure(retry={"attempts": 2})
    model.script(HttpError(503), HttpError(429))
    assert "Gave up after 2 attempts" in (await session.run("Once more")).error.message


async def test_all_of_max_wait_is_used(session, model, home):
    home.configure(retry={"max_wait": 0.6, "first_delay": 0.4})
    model.respond(lambda _: HttpError(503))
    began = time.time()
    assert (await session.run("Hi")).outcome == "failed"
    assert time.time() - began >= 0.6
    assert len(model.requests) == 3


async def test_retry_now_or_another_model_ends_a_wait(covey, session, model):
    gate, hang = Gate(), Gate()
    model.script(IN_A_MINUTE, IN_A_MINUTE, Say("Here", gate, "."))
    await session.prompt("Hi")
    first = await wait_of(session)
    assert (first.reason, first.model) == ("outage", "test/scripted")
    assert first.retry_at - first.since == pytest.approx(60_000, abs=5_000)
    assert first.until - first.since == pytest.approx(300_000, abs=5_000)

    await session.retry_now()
    await eventually(lambda: len(model.requests) == 2)
    await session.prompt("In French.", delivery="steer")
    await covey.call(SessionUpdate(session.id, model="test/other"))
    await gate.reached()
    assert model.requests[-1].body["model"] == "other"
    assert "In French." in model.requests[-1].prompt

    async def is_over():
        return (await session.summary()).wait is None

    await eventually(is_over)
    gate.release()
    await session.wait_idle()

    model.script(HttpError(503), Say(hang), "From the third.")
    await session.prompt("And now?")
    await hang.reached()
    await covey.call(SessionUpdate(session.id, model="test/third"))
    await session.wait_idle()
    assert (await history(covey, session.id, ev.AssistantMessage))[-1].model == "test/third"


async def test_a_wait_ends_by_the_wall_clock(session, model, monkeypatch):
    model.script(IN_A_MINUTE, "Awake.")
    await session.prompt("Hi")
    await wait_of(session)
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 3_600)  # as after a suspend
    await eventually(lambda: len(model.requests) == 2)


async def test_one_answer_after_an_outage_wakes_the_others(covey, project, model):
    model.script(IN_A_MINUTE, IN_A_MINUTE, "One.", "Two.")
    sessions = [await covey.create(cwd=str(project), prompt="Hi") for _ in range(2)]
    for session in sessions:
        await wait_of(session)
    await sessions[0].resume()
    await eventually(lambda: len(model.requests) == 4)


async def test_a_dead_address_is_an_outage_only_where_it_has_answered(home, project):
    async with ScriptedModel() as server, Client.embedded() as covey:
        home.provider(base_url=server.base_url)
        server.script("Hello.")
        old = await covey.create(cwd=str(project))
        await old.run("Hi")
    async with Client.embedded() as covey:
        new = await covey.create(cwd=str(project), prompt="Hi")
        assert "connection refused" in (await wait_of(new, "outage")).cause
        await new.cancel()
        assert (await new.summary()).wait is None

        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            home.provider(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
            assert (await covey.session(old.id).run("Again")).error.kind == "setup"


async def test_a_fallback_stands_in_and_the_session_keeps_its_model(covey, session, model, home):
    home.provider(fallback_model="test/spare")
    model.script(IN_FIVE_HOURS, Calls(call("glob", pattern="*")), "Spare.")
    assert (await session.run("Hi")).text == "Spare."
    model.script(*[HttpError(503)] * 4, "Spare again.")
    assert (await session.run("Again")).text == "Spare again."

    asked = [request.body["model"] for request in model.requests]
    assert asked == ["scripted", "spare", "spare", *["scripted"] * 3, "spare", "spare"]
    assert (await session.summary()).model == "test/scripted"

    home.provider(fallback_model="nowhere/spare")
    model.script(*[HttpError(503)] * 3, "Own.")
    assert (await session.run("Once more")).text == "Own."
    assert "no provider 'nowhere'" in (await history(covey, session.id, ev.StepWarning))[-1].text


async def test_children_stand_in_line_behind_a_persons_session(covey, project, model, cast, home):
    home.provider(max_concurrent=1)
    gate = Gate()
    cast.role("lead", spawn("a", "b"), "Waiting.")
    for child in "ab":
        cast.role(child, Say(gate, "Done."))
    lead = await covey.create(cwd=str(project), prompt="lead")
    await gate.reached()

    async def has_both_children():
        return len(await lead.child_ids()) == 2

    await eventually(has_both_children)
    person = await covey.create(cwd=str(project), prompt="person")
    assert (await wait_of(person, "queue")).retry_at is None
    assert len(cast.requests["a"] + cast.requests["b"]) == 1

    gate.release()
    await lead.wait_idle()
    order = [request.user_texts[0].split()[-1] for request in model.requests]
    assert order.index("person") < max(order.index("a"), order.index("b"))


async def test_a_team_under_one_rate_limit_is_mostly_served(covey, project, model):
    room, counted_at, refused = 3.0, time.time(), 0

    def answer(request):
        nonlocal room, counted_at, refused
        if request.user_texts[0] == "lead":
            return (
                "Noted." if request.results or len(request.messages) > 2 else spawn(*"abcdefghij")
            )
        room, counted_at = min(3, room + (time.time() - counted_at) * 10), time.time()
        if room < 1:
            refused += 1
            return HttpError(429)
        room -= 1
        steps = sum(message.role == "tool" for message in request.messages)
        return Calls(call("glob", pattern=f"*{steps}")) if steps < 2 else "Done."

    model.respond(answer)
    lead = await covey.create(cwd=str(project))
    await lead.run("lead")
    children = [await covey.session(child).summary() for child in await lead.child_ids()]
    assert [child.last_outcome for child in children] == ["completed"] * 10
    assert refused < 30


async def test_a_usage_window_outlasts_any_number_of_kills(cli, inline, model, project):
    web = WebHost(cli).start()
    model.script(IN_FIVE_HOURS, "After all.")
    session_id = create(web, project, prompt="Hi")
    wait = until(lambda: web.call("session.get", sessionId=session_id)["wait"])
    assert wait["reason"] == "usage-limit"
    assert wait["until"] - wait["since"] == pytest.approx(DAY_MS, abs=60_000)

    for _ in range(3):
        web.restart()
    [listed] = json.loads((await inline("sessions", "list", "--json")).stdout)
    assert (listed["status"], listed["wait"], len(model.requests)) == ("running", wait, 1)

    retried = await inline("sessions", "retry", session_id[:8], "-m", "test/other")
    assert "Retrying" in retried.stderr
    done = wait_idle(web, session_id)
    assert (done["lastOutcome"], done["model"]) == ("completed", "test/other")


async def test_a_run_that_waits_is_listed_retried_and_stopped_by_other_commands(cli, inline, model):
    model.respond(lambda _: IN_A_MINUTE)
    run = cli.start("run", "Hi")
    run.wait_for("Attempt 1 failed, retrying in 1 min 0 s and until")
    row = (await inline("sessions", "list")).stdout
    assert "outage" in row
    assert "[test/scripted is unavailable: next attempt at" in row

    await inline("sessions", "retry", row[:8])
    run.wait_for("Attempt 2 failed")
    await inline("sessions", "stop", row[:8])
    assert run.wait(30) == 130


async def test_a_lead_sees_its_childs_wait_and_a_retry_reaches_it(covey, project, cast):
    cast.role("lead", spawn("child"), "Waiting.", Calls(call("list_sessions")))
    cast.role("child", IN_A_MINUTE)
    lead = await covey.create(cwd=str(project), prompt="lead")
    [child] = await eventually(lead.child_ids)
    await wait_of(covey.session(child))
    await lead.prompt("How is it going?")
    await eventually(lambda: len(cast.requests["lead"]) == 4)
    assert "is unavailable: next attempt at" in cast.requests["lead"][-1].messages[-1].text

    await lead.retry_now()
    await eventually(lambda: len(cast.requests["child"]) == 2)
