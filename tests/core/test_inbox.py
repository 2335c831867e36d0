import pytest

from covey import CoveyError
from covey.protocol.events import TurnStart, UserMessage
from covey.protocol.limits import PROMPT_BYTES
from covey.protocol.methods.inbox import InboxEdit, InboxRemove, InboxSteer
from covey.protocol.methods.sessions import Attachment, SessionHistory, SessionPrompt
from covey.testing import Calls, Gate, Say, call
from tests.support import history


@pytest.fixture
async def gate(model, session):
    """The session is in the first of two steps, until this is released."""
    gate = Gate()
    model.script(Calls(gate, call("glob", pattern="*")))
    model.respond(lambda request: f"re: {request.prompt}")
    await session.prompt("first")
    await gate.reached()
    return gate


async def test_queued_inputs_get_a_turn_each_in_order(covey, model, session, gate):
    await session.prompt("second")
    await session.prompt("third")
    gate.release()
    await session.wait_idle()
    assert [request.prompt for request in model.requests] == ["first", "first", "second", "third"]
    assert len(await history(covey, session.id, TurnStart)) == 3


async def test_a_steer_is_read_at_the_next_step(covey, model, session, gate):
    await session.prompt("later")
    await session.prompt("now", delivery="steer")
    gate.release()
    await session.wait_idle()
    assert [request.prompt for request in model.requests] == ["first", "now", "later"]
    assert len(await history(covey, session.id, TurnStart)) == 2


async def test_a_steer_during_the_last_reply_extends_the_turn(covey, model, session):
    gate = Gate()
    model.script(Say("Nearly", gate), "Also that.")
    await session.prompt("first")
    await gate.reached()
    await session.prompt("one more thing", delivery="steer")
    gate.release()
    await session.wait_idle()
    assert model.requests[-1].prompt == "one more thing"
    assert len(await history(covey, session.id, TurnStart)) == 1


async def test_a_steer_starts_a_turn_when_idle(model, session):
    model.script("Hello.")
    await session.prompt("hi", delivery="steer")
    await session.wait_idle()
    assert model.requests[0].prompt == "hi"


async def test_an_injection_waits_for_a_turn_and_never_starts_one(model, session):
    await session.prompt("The build is red.", delivery="inject")
    assert await session.status() == "idle"
    model.script("Noted.")
    await session.run("Why?")
    said = "\n".join(model.requests[0].user_texts)
    assert said.index("The build is red.") < said.index("Why?")


async def test_waiting_inputs_can_be_edited_removed_and_promoted(covey, model, session, gate):
    edited, removed, promoted = [await session.prompt(text) for text in ("a", "b", "c")]
    await covey.call(InboxEdit(session.id, edited, "a, reworded"))
    await covey.call(InboxRemove(session.id, removed))
    await covey.call(InboxSteer(session.id, promoted))
    inbox = (await covey.call(SessionHistory(session.id))).inbox
    assert [(item.text, item.delivery) for item in inbox] == [
        ("a, reworded", "queue"),
        ("c", "steer"),
    ]

    gate.release()
    await session.wait_idle()
    assert [request.prompt for request in model.requests] == ["first", "c", "a, reworded"]
    with pytest.raises(CoveyError) as refusal:
        await covey.call(InboxEdit(session.id, edited, "too late"))
    assert refusal.value.code == "not-found"


async def test_a_cancel_holds_queued_inputs_until_a_resume(covey, model, session, gate):
    await session.prompt("second")
    await session.cancel()
    summary = await session.summary()
    assert (summary.status, summary.stopped) == ("idle", True)
    assert [item.text for item in (await covey.call(SessionHistory(session.id))).inbox] == [
        "second"
    ]

    await session.resume()
    await session.wait_idle()
    assert model.requests[-1].prompt.endswith("second")
    assert not (await session.summary()).stopped


async def test_a_key_stores_a_prompt_once_and_finds_its_reply(covey, model, session):
    model.script("One.", "Two.")
    first = await session.run("go", key="k")
    await session.run("something else")
    assert await session.run("go", key="k") == first
    assert len(await history(covey, session.id, UserMessage)) == 2
    with pytest.raises(CoveyError) as refusal:
        await session.prompt("stop", key="k")
    assert refusal.value.code == "conflict"


async def test_an_attached_text_file_reaches_the_model(covey, model, session):
    model.script("Read.")
    attachment = Attachment("笔记.txt", "\ufeffthe notes".encode())
    await covey.call(SessionPrompt(session.id, "", attachments=[attachment]))
    await session.wait_idle()
    assert "the notes" in model.requests[0].prompt
    assert "\ufeff" not in model.requests[0].prompt
    assert (await session.summary()).title == "笔记.txt"


@pytest.mark.parametrize(
    ("text", "attachments", "code"),
    [
        (" \n", [], "invalid"),
        ("\ud83d", [], "invalid"),
        ("x" * (PROMPT_BYTES + 1), [], "limit"),
        ("see", [Attachment("a.bin", b"\xff\xfe\xfa")], "invalid"),
        ("see", [Attachment("a.txt", b"a")] * 21, "limit"),
    ],
    ids=["empty", "surrogate", "too long", "binary", "too many"],
)
async def test_a_bad_prompt_is_refused_and_stores_nothing(covey, session, text, attachments, code):
    before = await session.summary()
    with pytest.raises(CoveyError) as refusal:
        await covey.call(SessionPrompt(session.id, text, attachments=attachments))
    assert refusal.value.code == code
    assert await session.summary() == before
