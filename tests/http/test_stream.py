import asyncio
import socket

from covey.testing import Calls, Gate, Say, call
from tests.http.wire import Stream, bearer, log_of, send
from tests.support import eventually
from tests.support.web import Door, create, wait_idle


def test_a_stream_opens_with_a_cursor_beats_and_carries_only_the_named_events(
    local, model, project
):
    model.respond(lambda request: "Fine.")
    named, other = create(local, project), create(local, project)
    with (
        Stream(local, f"?sessions={named},unknown") as by_get,
        Stream(local, body={"sessions": ["unknown", named]}) as by_post,
    ):
        assert by_get.opening == [": covey", f"id: {by_get.cursor}"]
        assert by_get.response.headers.get_content_type() == "text/event-stream"
        assert by_get.response.headers["X-Accel-Buffering"] == "no"
        assert "no-transform" in by_get.response.headers["Cache-Control"]
        assert by_get.block() == [": beat"]
        for session_id in (other, named):
            local.call("session.prompt", sessionId=session_id, text="two\nlines\u2028")
            by_get.until_idle()
            by_post.until_idle()
    for stream in (by_get, by_post):
        assert {frame["type"] for frame in stream.frames} == {"server-request"}
        assert {sent["sessionId"] for sent in stream.payloads("session/event")} == {named}
        assert {sent["sessionId"] for sent in stream.payloads("session/status")} == {named, other}
    assert by_get.events == by_post.events

    for cursor in ("999999", "-1", "abc", "9" * 40):
        assert send(local, "GET", f"/api/events?since={cursor}").refusal == (400, "invalid")
    assert send(local, "POST", "/api/events", {"since": 3}).refusal == (400, "invalid")


def test_resuming_across_a_crash_leaves_no_gap_and_no_duplicate(web, model, project):
    gate = Gate()
    model.script(Calls(call("glob", pattern="*")), Say("Half", gate), "Whole.")
    session_id = create(web, project)
    page = web.call("session.history", sessionId=session_id)
    query = f"?sessions={session_id}&since={page['cursor']}"
    with Stream(web, query) as before:
        web.call("session.prompt", sessionId=session_id, text="go")
        before.until("session/status", status="running")
        gate.wait_reached()  # so the host is ahead of this reader
        web.restart()
    # As a browser does it: the first URL again, and the last id in a header.
    with Stream(web, query, headers=bearer(web.token) | {"Last-Event-ID": before.cursor}) as after:
        after.until_idle()
        web.call("session.update", sessionId=session_id, title="The end")
        web.call("session.delete", sessionId=create(web, project))
        after.until("session/removed")
    assert before.events + after.events == log_of(web, session_id)[page["session"]["seq"] :]
    statuses = before.payloads("session/status") + after.payloads("session/status")
    assert [change["status"] for change in statuses] == ["running", "idle"]


def test_a_late_joiner_gets_the_text_so_far_and_then_the_rest(local, model, project):
    first, second = Gate(), Gate()
    model.script(Say("So far", first, ", and more", second, "."))
    session_id = create(local, project, prompt="go")
    with Stream(local, f"?sessions={session_id}") as early:
        early.until("session/delta", text="So far")
    cursor = local.call("session.history", sessionId=session_id)["cursor"]
    with Stream(local, body={"sessions": [session_id], "since": cursor}) as late:
        late.until("session/delta", kind="text", text="So far", reset=True)
        first.release()
        late.until("session/delta", kind="text", text=", and more", reset=False)
        second.release()
        late.until_idle()
    assert [event["type"] for event in late.events].count("assistant/message") == 1


def test_a_run_in_a_terminal_shows_up_live(local, cli, model):
    gate = Gate()
    model.script(Say("Thinking", gate, " done."))
    with Stream(local) as overview:
        start = overview.cursor
        run = cli.start("run", "hello")
        session_id = overview.until("session/added")["payload"]["sessionId"]
    with Stream(local, f"?sessions={session_id}&since={start}") as stream:
        stream.until("session/delta", text="Thinking")
        gate.release()
        stream.until_idle()
    assert (run.wait(30), run.out.strip()) == (0, "Thinking done.")
    assert stream.events == log_of(local, session_id)[: len(stream.events)]
    assert "turn/end" in [event["type"] for event in stream.events]
    assert wait_idle(local, session_id)["lastOutcome"] == "completed"
    assert len(model.requests) == 1


async def test_a_reader_that_takes_nothing_is_dropped_slows_no_turn_and_resumes(
    home, model, project
):
    model.script("Fine.")
    async with Door.open(stall_seconds=0.2) as door, door.connect() as covey:
        session, other = await covey.create(project), await covey.create(project)
        listeners = door.host.store.on_change
        before = len(listeners)
        with socket.socket() as stalled:
            stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            stalled.connect(("127.0.0.1", door.port))
            stalled.sendall(
                f"GET /api/events?sessions={session.id} HTTP/1.1\r\nHost: localhost\r\n"
                f"Authorization: Bearer {door.token}\r\n\r\n".encode()
            )
            await eventually(lambda: len(listeners) > before)
            for _ in range(8):  # more than the kernel's buffers hold
                await session.prompt("x" * 900_000, delivery="inject")
            await other.prompt("go")
            await eventually(lambda: model.requests)
            await eventually(lambda: len(listeners) == before)

        last, seen = (await session.summary()).seq, []
        async with asyncio.timeout(30), covey.events([session.id], since="0") as frames:
            while last not in seen:
                if (frame := await anext(frames)).method == "session/event":
                    seen.append(frame.decode().event.seq)
        assert seen == list(range(1, last + 1))
