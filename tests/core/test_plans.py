"""Plan, approve, go."""

import pytest

from covey import Client, CoveyError
from covey.protocol.asks import Decision
from covey.protocol.events import AskRequested
from covey.testing import Calls, call
from tests.http.wire import respond
from tests.support import history, until
from tests.support.cast import spawn
from tests.support.waiting import first_ask
from tests.support.web import create, wait_idle


def present(plan="1. Write a"):
    return Calls(call("present_plan", plan=plan))


async def test_a_plan_is_sent_back_then_edited_and_approved_and_the_work_goes_on(
    covey, model, project
):
    model.script(present(), present("1. Write b"), Calls(call("write", path="c", content="")), "Ok")
    session = await covey.create(cwd=project, mode="plan", prompt="go")

    first = await first_ask(session)
    for wrong in (Decision("allow", mode="plan"), Decision("allow", plan=" ")):
        with pytest.raises(CoveyError, match="plan"):
            await covey.respond(first.ask_id, wrong)
    await covey.respond(first.ask_id, Decision("deny", "Not a"))
    second = await first_ask(session)
    await covey.respond(second.ask_id, Decision("allow", mode="auto", plan="1. Write c"))
    await session.wait_idle()

    assert (first.request.target, first.request.modes) == ("1. Write a", ["ask", "auto", "full"])
    assert (project / "c").exists()
    assert (await session.summary()).mode == "auto"
    asked, sent_back, approved, last = model.requests
    assert "calling present_plan" in asked.system
    assert "Not a" in sent_back.results[-1].text
    assert any("1. Write c" in message.text for message in approved.messages)
    assert any("Mode: auto" in text for text in approved.user_texts)
    assert (last.system, last.tools) == (asked.system, asked.tools)
    assert last.messages[: len(approved.messages)] == approved.messages


def test_a_plan_outlives_a_crash(web, model, project):
    model.script(present(), Calls(call("bash", command="echo ran >> log")), "Done.")
    session_id = create(web, project, mode="plan", prompt="go")
    [ask] = until(lambda: web.call("session.get", sessionId=session_id)["asks"])

    web.restart()

    assert respond(web, ask["askId"], {"decision": "allow", "mode": "full"})["accepted"]
    assert wait_idle(web, session_id)["lastOutcome"] == "completed"
    assert (project / "log").read_text() == "ran\n"


async def test_an_agents_child_replies_with_its_plan(covey, cast, project):
    cast.role("lead", spawn("planner"), "Waiting.", "Thanks.")
    cast.role("planner", present(), "My plan")
    lead = await covey.create(cwd=project, mode="plan")

    await lead.run("lead")

    [child] = await lead.child_ids()
    assert await history(covey, child, AskRequested) == []
    assert "calling present_plan" not in cast.requests["planner"][0].system
    assert any("My plan" in text for text in cast.heard("lead"))


async def test_a_person_approves_a_childs_plan_only_up_to_its_parents_mode(covey, model, project):
    model.script(present(), "Done.")
    parent = await covey.create(cwd=project, mode="ask")
    child = await covey.create(cwd=project, mode="plan", parent_id=parent.id, prompt="go")

    ask = await first_ask(child)
    with pytest.raises(CoveyError, match="only into: ask"):
        await covey.respond(ask.ask_id, Decision("allow", mode="full"))
    await covey.respond(ask.ask_id, Decision("allow"))
    await child.wait_idle()

    assert (await child.summary()).mode == "ask"


async def test_with_nobody_to_ask_the_plan_is_the_reply(home, model, project):
    model.script(present(), "The plan")
    async with Client.embedded(can_ask=False) as covey:
        session = await covey.create(cwd=project, mode="plan")

        assert (await session.run("go")).text == "The plan"
        assert (await session.summary()).mode == "plan"
    assert "whole plan as your reply" in model.requests[-1].results[0].text
