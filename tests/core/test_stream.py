import pytest

from covey import Client, CoveyError
from covey.protocol.frames import SessionDelta, SessionEvent, SessionStatus
from covey.protocol.methods.sessions import SessionDelete, SessionHistory
from covey.testing import Calls, Cut, Gate, Say, call


async def until_idle(frames):
    seen = []
    async for frame in frames:
        seen.append(frame)
        if isinstance(status := frame.decode(), SessionStatus) and status.status == "idle":
            break
    return seen


async def test_resuming_from_any_frame_gives_exactly_the_rest(covey, model, session):
    model.script(Calls(call("bash", command="echo hi")), "Done.")
    async with covey.events([session.id]) as frames:
        await session.prompt("go")
        live = [frame for frame in await until_idle(frames) if frame.method != "session/delta"]

    seqs = [frame.decode().event.seq for frame in live if frame.method == "session/event"]
    assert seqs == list(range(2, len(seqs) + 2))
    for index, frame in enumerate(live[:-1]):
        async with covey.events([session.id], frame.cursor) as frames:
            assert await until_idle(frames) == live[index + 1 :]


async def test_a_late_joiner_gets_the_text_so_far_in_any_process(covey, model, session, streamed):
    model.script(Say("One ", "two ", Gate()))
    await session.prompt("go")
    await streamed("two")
    async with Client.embedded() as other:
        for client in (covey, other):
            cursor = (await client.call(SessionHistory(session.id))).cursor
            async with client.events([session.id], cursor) as frames:
                delta = (await anext(frames)).decode()
            assert (delta.text, delta.reset) == ("One two ", True)


async def test_a_retry_starts_its_draft_afresh_after_its_event(covey, model, session):
    first, second = Gate(), Gate()
    model.script(Say("Void", first, Cut()), Say("Good", second))
    order = []
    async with covey.events([session.id]) as frames:
        await session.prompt("go")
        async for frame in frames:
            match frame.decode():
                case SessionDelta(kind="text") as delta:
                    order.append((delta.text, delta.reset))
                    (first if delta.text == "Void" else second).release()
                case SessionEvent(event=event) if event.type in ("step/retry", "assistant/message"):
                    order.append(event.type)
                case SessionStatus(status="idle"):
                    break
    assert order == [("Void", True), "step/retry", ("Good", True), "assistant/message"]


async def test_a_deletion_never_frees_a_cursor_for_reuse(covey, session, project):
    cursor = (await covey.call(SessionHistory(session.id))).cursor
    await covey.call(SessionDelete(session.id))
    await covey.create(project)
    async with covey.events(since=cursor) as frames:
        methods = [(await anext(frames)).method for _ in range(2)]
    assert methods == ["session/removed", "session/added"]


@pytest.mark.parametrize("cursor", ["999999", "-1", "abc", "²"])
async def test_a_foreign_cursor_is_refused(covey, cursor):
    with pytest.raises(CoveyError, match="not from this home"):
        async with covey.events(since=cursor):
            pass
