import asyncio

import pytest

from covey import Client, CoveyError
from covey.protocol.asks import Answer, Answers, Decision
from covey.protocol.events import ToolResult
from covey.protocol.methods.sessions import SessionUpdate
from covey.protocol.methods.settings import RuleList
from covey.testing import Calls, call
from tests.support import history


@pytest.fixture
async def approval(covey, model, session, pending_ask):
    await covey.call(SessionUpdate(session.id, mode="ask"))
    model.script(Calls(call("bash", command="echo ran >> log")), "Done.")
    await session.prompt("go")
    return await pending_ask()


async def test_only_the_first_answer_counts(covey, session, project, approval):
    answers = [covey.respond(approval.ask_id, Decision("allow")) for _ in range(5)]
    assert sorted(await asyncio.gather(*answers)) == [False] * 4 + [True]
    await session.wait_idle()
    assert (project / "log").read_text() == "ran\n"


async def test_a_denial_carries_its_reason(covey, model, session, project, approval):
    await covey.respond(approval.ask_id, Decision("deny", "Not on Fridays"))
    await session.wait_idle()
    assert "Not on Fridays" in model.requests[-1].results[0].text
    assert not (project / "log").exists()


@pytest.mark.parametrize(
    "answer", [Answers([]), Decision("always", rules=["bash(ls)", "nonsense("])]
)
async def test_an_invalid_answer_leaves_the_ask_pending(covey, session, approval, answer):
    with pytest.raises(CoveyError) as refusal:
        await covey.respond(approval.ask_id, answer)
    assert refusal.value.code == "invalid"
    assert (await session.summary()).asks == [approval]
    assert (await covey.call(RuleList())).rules == []


async def test_a_cancel_expires_the_ask(covey, session, approval):
    await session.cancel()
    assert not await covey.respond(approval.ask_id, Decision("allow"))
    assert (await history(covey, session.id, ToolResult))[0].state == "not-run"


async def test_a_mode_made_stricter_meanwhile_outranks_the_approval(
    covey, model, session, project, pending_ask
):
    await covey.call(SessionUpdate(session.id, mode="ask"))
    model.script(Calls(call("write", path="a", content="")), "Done.")
    await session.prompt("go")
    ask = await pending_ask()
    await covey.call(SessionUpdate(session.id, mode="plan"))
    await covey.respond(ask.ask_id, Decision("allow"))
    await session.wait_idle()
    assert not (project / "a").exists()


async def test_each_connection_gets_a_pending_ask_once(covey, session, approval):
    for since in (None, "0"):
        async with covey.events(since=since) as frames:
            await covey.call(SessionUpdate(session.id, title=f"Marker {since}"))
            requests = []
            async for frame in frames:
                if frame.method == "approval/requested":
                    requests.append(frame.rpc_id)
                if f"Marker {since}".encode() in bytes(frame.payload):
                    break
        assert requests == [approval.ask_id]


async def test_another_host_on_the_home_can_answer(session, project, approval):
    async with Client.embedded() as other:
        assert await other.respond(approval.ask_id, Decision("allow"))
        await other.session(session.id).wait_idle()
    assert (project / "log").read_text() == "ran\n"


async def test_answers_to_questions_are_checked_and_passed_on(covey, model, session, pending_ask):
    questions = [{"text": "Colour?", "options": ["red", "blue"]}, {"text": "Name?"}]
    model.script(Calls(call("ask_user", questions=questions)), "Done.")
    await session.prompt("go")
    ask = await pending_ask()
    colour = ask.request.questions[0].id
    wrong = {
        "not an option": [Answer(colour, ["green"])],
        "only one option": [Answer(colour, ["red", "blue"])],
        "answered twice": [Answer(colour, ["red"]), Answer(colour, ["blue"])],
    }
    for cause, answers in wrong.items():
        with pytest.raises(CoveyError, match=cause):
            await covey.respond(ask.ask_id, Answers(answers))
    await covey.respond(ask.ask_id, Answers([Answer(colour, ["blue"], "a dark one")]))
    await session.wait_idle()
    result = model.requests[-1].results[0].text
    assert all(word in result.lower() for word in ("blue", "a dark one", "skipped"))


async def test_with_nobody_to_ask_the_model_learns_which_flag_would_do(home, model, project):
    model.script(Calls(call("write", path="a", content="")), "Done.")
    async with Client.embedded(can_ask=False) as covey:
        await (await covey.create(project, mode="ask")).run("go")
    assert "--mode auto" in model.requests[-1].results[0].text
