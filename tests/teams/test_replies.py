"""Each request gets one outcome, and nobody is idle before it has come."""

import json

from covey import Client
from covey.host.team.replies import REPLY_CHARACTERS
from covey.protocol import events as ev
from covey.protocol.methods.inbox import InboxRemove
from covey.protocol.methods.sessions import (
    SessionDelete,
    SessionHistory,
    SessionImport,
    SessionLog,
    SessionUpdate,
)
from covey.protocol.methods.team import TeamGet
from covey.testing import Calls, Gate, HttpError, Say, call
from tests.support import eventually, history
from tests.support.cast import last_child, sender_of, spawn


async def statuses(covey, session):
    events = (await covey.call(SessionLog(session.id))).events
    return [e.decode().status for e in events if e.type == ev.StatusChanged.TYPE]


async def reaches(session, status):
    async def has_status():
        return await session.status() == status

    await eventually(has_status)


async def waiting_lead(covey, session, cast, *child_steps):
    """A lead that waits for one child, which is held in the middle of a reply."""
    gate = Gate()
    cast.role("lead", spawn("worker"), "waiting")
    cast.role("worker", *child_steps, Say("half", gate, " and whole"))
    await session.prompt("lead")
    await gate.reached()
    await reaches(session, "waiting_for_children")
    return covey.session((await session.child_ids())[0]), gate


async def replies(covey, session):
    messages = await history(covey, session.id, ev.UserMessage)
    return [(m.sender.outcome, m.text) for m in messages if m.sender and m.sender.kind == "reply"]


async def test_a_lead_waits_for_its_child_and_is_never_idle_early(covey, session, cast):
    child, gate = await waiting_lead(covey, session, cast)
    assert (await session.summary()).waiting_on == [child.id]
    created = json.loads(cast.requests["lead"][1].results[0].text)
    assert (created["sessionId"], created["mounts"]) == (child.id, [])
    assert created["startup"]["stage"] == "stored"

    gate.release()
    await session.wait_idle()
    assert await statuses(covey, session) == ["running", "waiting_for_children", "running", "idle"]
    assert cast.heard("lead")[-1] == (
        f"[Reply from session {child.id} ('worker'): completed]\nhalf and whole"
    )


async def test_run_gives_the_leads_last_word_after_its_grandchildren(covey, session, cast):
    def conclude(request):
        return "final" if "Reply from" in request.prompt else "waiting"

    cast.role("lead", spawn("middle"), conclude, conclude)
    cast.role("middle", spawn("leaf"), conclude, conclude)
    assert (await session.run("lead")).text == "final"
    assert await replies(covey, session) == [("completed", "final")]


async def test_a_reply_reaches_a_busy_lead_at_its_next_step(covey, session, cast):
    gate = Gate()
    cast.role("lead", spawn("worker"), Calls(gate, call("glob", pattern="*")), "done")
    await session.prompt("lead")
    await gate.reached()
    await covey.session((await session.child_ids())[0]).wait_idle()
    gate.release()
    await session.wait_idle()
    assert len(await history(covey, session.id, ev.TurnStart)) == 1
    assert "worker is done" in cast.heard("lead")[-1]


async def test_a_failure_comes_with_its_cause_and_the_work_so_far(covey, session, cast, home):
    home.configure(retry={"attempts": 1})
    cast.role("lead", spawn("worker"))
    cast.role("worker", Calls("found it", call("glob", pattern="*")), HttpError(503, "on fire"))
    await session.run("lead")
    assert await replies(covey, session) == [("failed", "found it")]
    assert "on fire" in cast.heard("lead")[-1]


async def test_a_stop_cascades_and_holds_the_replies(covey, session, cast):
    child, _ = await waiting_lead(covey, session, cast)
    await session.cancel()
    for member in (session, child):
        summary = await member.summary()
        assert (summary.status, summary.stopped) == ("idle", True)
    assert len(cast.requests["lead"]) == 2

    cast.role("lead", lambda r: Calls(call("send_message", session_id=child.id, text="go on")))
    await session.run("carry on")
    assert [outcome for outcome, _ in await replies(covey, session)] == ["cancelled", "completed"]


async def test_a_run_that_is_stopped_while_it_waits_is_cancelled(covey, session, cast):
    gate = Gate()
    cast.role("lead", spawn("worker"), "waiting")
    cast.role("worker", Say(gate))
    await session.prompt("lead", key="k")
    await reaches(session, "waiting_for_children")
    await session.cancel()
    assert (await session.run("lead", key="k")).outcome == "cancelled"


async def test_what_a_person_stopped_stays_stopped(covey, session, cast):
    child, _ = await waiting_lead(covey, session, cast)
    cast.role("lead", Calls(call("send_message", session_id=child.id, text="go on")))
    await child.cancel()
    await session.wait_idle()
    assert [outcome for outcome, _ in await replies(covey, session)] == ["cancelled", "cancelled"]
    assert "is stopped" in (await history(covey, session.id, ev.ToolResult))[-1].text
    assert len(cast.requests["worker"]) == 1


async def test_a_deleted_child_still_answers(covey, session, cast):
    child, _ = await waiting_lead(covey, session, cast)
    await covey.call(SessionDelete(child.id))
    await session.wait_idle()
    assert (await replies(covey, session))[0][0] == "deleted"


async def test_a_reply_that_was_cut_short_is_capped_too(covey, session, cast):
    cast.role("lead", spawn("worker"), "waiting")
    cast.role("worker", Say("x" * REPLY_CHARACTERS + "the end", Gate()))
    await session.prompt("lead")
    await reaches(session, "waiting_for_children")
    [child_id] = await session.child_ids()
    # Another host hears of a draft only once it is saved.
    async with Client.embedded() as other, other.events([child_id]) as frames:
        async for frame in frames:
            if b"the end" in bytes(frame.payload):
                break
    await covey.session(child_id).cancel()
    await session.wait_idle()
    assert "[7 characters left out]" in (await replies(covey, session))[0][1]


async def test_deleting_a_lead_stops_its_child(covey, session, cast):
    child, _ = await waiting_lead(covey, session, cast)
    await covey.call(SessionDelete(session.id))
    await child.wait_idle()
    assert (await child.summary()).last_outcome == "cancelled"


async def test_a_request_that_a_person_removes_is_answered(covey, session, project, cast):
    gate = Gate()
    cast.role("other", Say(gate))
    other = await covey.create(project, prompt="other")
    await gate.reached()
    cast.role("lead", Calls(call("send_message", session_id=other.id, text="hello")))
    await session.prompt("lead")
    await reaches(session, "waiting_for_children")
    (waiting,) = (await covey.call(SessionHistory(other.id))).inbox
    await covey.call(InboxRemove(other.id, waiting.input_id))
    await session.wait_idle()
    assert await replies(covey, session) == [("cancelled", "")]


async def test_a_child_questions_the_lead_that_waits_on_it(covey, session, cast):
    gate = Gate()
    cast.role("lead", spawn("worker"), "waiting", "blue", "final")
    cast.role(
        "worker",
        lambda r: Calls(gate, call("send_message", session_id=sender_of(r), text="colour?")),
        lambda r: "painted blue" if "blue" in r.prompt else "asked",
        "painted blue",
    )
    await session.prompt("lead")
    await reaches(session, "waiting_for_children")
    gate.release()
    await session.wait_idle()
    child = covey.session((await session.child_ids())[0])
    assert await replies(covey, child) == [("completed", "blue")]
    assert await replies(covey, session) == [("completed", "painted blue")]
    assert (await statuses(covey, session)).count("idle") == 1


async def test_a_wait_in_a_circle_and_an_unknown_target_are_refused(covey, session, project, cast):
    other = await covey.create(project)
    cast.role("lead", Calls(call("send_message", session_id=other.id, text="other")))
    cast.role(
        "other",
        Calls(
            call("send_message", session_id=session.id, text="and you?"),
            call("send_message", session_id="nobody", text="hello"),
            call("send_message", session_id=other.id, text="hello"),
        ),
    )
    await session.run("lead")
    circle, unknown, own = await history(covey, other.id, ev.ToolResult)
    assert {circle.state, unknown.state, own.state} == {"failed"}
    assert "is waiting for you" in circle.text
    assert "There is no session 'nobody'" in unknown.text


async def test_a_lead_stops_lists_and_reads_its_children(covey, session, project, cast):
    stranger = await covey.create(project)
    cast.role("worker", Say(Gate()))
    cast.role(
        "lead",
        spawn("worker"),
        lambda r: Calls(
            call("stop_session", session_id=last_child(r)),
            call("stop_session", session_id=stranger.id),
            call("set_title", title="The lead"),
            call("list_sessions"),
            call("list_sessions", scope="all"),
            call("get_session"),
        ),
    )
    await covey.call(SessionUpdate(stranger.id, pinned=True))
    await session.run("lead")
    results = {(r.name, r.state): r.text for r in await history(covey, session.id, ev.ToolResult)}
    assert "only its own children" in results["stop_session", "failed"]
    assert json.loads(results["get_session", "done"])["title"] == "The lead"
    children, everyone = (
        json.loads(r.text)["sessions"] for r in cast.requests["lead"][2].results[3:5]
    )
    assert [child["sessionId"] for child in children] == await session.child_ids()
    assert (len(everyone), everyone[0]["sessionId"]) == (3, stranger.id)
    assert (await replies(covey, session))[0][0] == "cancelled"


async def test_the_team_shows_who_does_what(covey, session, cast):
    cast.role("lead", spawn("worker"), "waiting")
    cast.role("worker", Calls(call("bash", command="sleep 60")))
    await session.prompt("lead")

    async def busy_team():
        team = await covey.call(TeamGet(session.id))
        return team.members[-1].call and team.members[0].session.status != "running" and team

    lead, worker = (await eventually(busy_team)).members
    assert lead.session.waiting_on == [worker.session.session_id]
    assert worker.call == 'bash {"command": "sleep 60"}'
    assert worker.call_subject == "bash sleep 60"


async def test_an_imported_lead_does_not_wait_for_ever(covey, session, cast):
    await waiting_lead(covey, session, cast)
    await covey.call(SessionImport("copy", (await covey.call(SessionLog(session.id))).events))
    copy = covey.session("copy")
    assert (await copy.run("and now?")).outcome == "completed"
    assert await replies(covey, copy) == [("interrupted", "")]
