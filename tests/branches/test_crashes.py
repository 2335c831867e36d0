from covey.protocol.methods.sessions import SessionLog
from covey.testing import Gate, Say
from tests.http.wire import log_of
from tests.support.web import create, wait_idle
from tests.teams.successor import after_killing


async def test_a_compaction_and_an_edit_that_are_killed_each_happen_once(web, model, project):
    summarising, answering = Gate(), Gate()
    model.script("Many words. " * 500, Say("Half a", summarising), "The gist.")
    model.script(Say(answering), "Edited.")
    session = create(web, project, prompt="first")
    wait_idle(web, session)

    web.call("session.compact", sessionId=session)
    summarising.wait_reached()
    web.restart()
    assert wait_idle(web, session)["lastOutcome"] == "completed"
    (summary,) = log_of(web, session, "context/summary")
    assert summary["data"]["text"] == "The gist."

    (message,) = log_of(web, session, "user/message")
    web.call("session.edit", sessionId=session, entry=message["seq"], text="better")
    answering.wait_reached()
    async with after_killing(web) as covey:
        await covey.session(session).wait_idle()
        assert (await covey.session(session).summary()).last_outcome == "completed"
        events = (await covey.call(SessionLog(session))).events
    assert model.requests[-1].user_texts == ["better"]
    assert [event.type for event in events].count("head/moved") == 1
