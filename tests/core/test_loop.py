import asyncio
import os

from covey.protocol import events as ev
from covey.protocol.asks import Answers
from covey.protocol.content import Limits
from covey.protocol.methods.sessions import SessionPrompt, SessionUpdate
from covey.testing import Calls, Gate, HttpError, Say, Think, Tokens, call
from tests.support import eventually, history


async def run_with(covey, session, limits):
    await covey.call(SessionPrompt(session.id, "go", limits=limits))
    await session.wait_idle()
    return (await history(covey, session.id, ev.TurnEnd))[-1]


async def test_a_cancel_keeps_what_was_said(covey, model, session, streamed, protocol):
    model.script(Say(Think("Hm."), "So far", Gate(), " and never"), "Again.")
    await session.prompt("go")
    await streamed("So far")
    await session.cancel()

    *_, message, end = await history(covey, session.id)
    assert (message.text, message.stop, end.outcome) == ("So far", "interrupted", "cancelled")
    assert (await session.run("once more")).text == "Again."
    assert "So far" in [message.text for message in model.requests[-1].messages]


async def test_a_cancel_answers_every_open_call(covey, model, session, streamed, project):
    slow, next_one = call("bash", command="echo begun; sleep 99"), call("bash", command="touch no")
    model.script(Calls(slow, next_one), "Fine.")
    await session.prompt("go")
    await streamed("begun")
    await session.cancel()

    first, second = await history(covey, session.id, ev.ToolResult)
    assert (first.state, second.state) == ("unknown", "not-run")
    assert "begun" in first.text
    assert (await session.run("and now?")).outcome == "completed"
    assert not (project / "no").exists()


async def test_a_prompt_right_after_a_cancel_does_not_undo_it(covey, model, session):
    gate = Gate()
    model.script(Say(gate), "Second.")
    await session.prompt("first")
    await gate.reached()
    await asyncio.gather(session.cancel(), session.prompt("second"))
    await session.wait_idle()
    ends = await history(covey, session.id, ev.TurnEnd)
    assert [end.outcome for end in ends] == ["cancelled", "completed"]


async def test_a_cancel_ends_the_wait_for_a_retry(covey, model, session):
    model.script(HttpError(429, headers={"Retry-After": "100"}))
    async with covey.events([session.id]) as frames:
        await session.prompt("go")
        async for frame in frames:
            if b"step/retry" in bytes(frame.payload):
                break
    await session.cancel()
    *_, retry, end = await history(covey, session.id)
    assert (retry.delay_ms, end.outcome) == (100_000, "cancelled")


async def test_read_only_calls_run_together_and_the_others_in_order(
    covey, model, session, project, pending_ask
):
    (project / "a").write_text("A")
    question = call("ask_user", questions=[{"text": "Which?"}])
    appends = [call("bash", command=f"sleep 0.0{3 - n}; echo {n} >> log") for n in range(3)]
    model.script(Calls(question, call("read", path="a"), *appends), "Done.")
    await session.prompt("go")
    ask = await pending_ask()

    results = await eventually(lambda: history(covey, session.id, ev.ToolResult))
    assert [result.name for result in results] == ["read"]
    await covey.respond(ask.ask_id, Answers([]))
    await session.wait_idle()
    assert (project / "log").read_text() == "0\n1\n2\n"


async def test_a_repeated_failure_gets_a_nudge_and_then_a_stop(covey, model, session):
    model.respond(lambda request: Calls(call("read", path="missing")))
    reply = await session.run("go")
    assert (reply.outcome, len(model.requests)) == ("failed", 5)
    assert "same failing read call" in reply.error.message
    assert ["failed 3 times" in request.prompt for request in model.requests].index(True) == 3


async def test_a_test_that_fails_between_edits_is_no_rut(covey, model, session):
    for n in range(6):
        model.script(Calls(call("write", path=f"f{n}", content=""), call("bash", command="false")))
    model.script("Giving up.")
    assert (await session.run("go")).outcome == "completed"
    assert not await history(covey, session.id, ev.ContextNote)


async def test_the_step_limit_ends_a_turn_that_a_resume_carries_on(covey, model, session):
    model.script(*[Calls(call("glob", pattern="*"))] * 2, "Done.")
    end = await run_with(covey, session, Limits(max_steps=2))
    assert (end.outcome, len(model.requests)) == ("limit", 2)

    await session.resume()
    await session.wait_idle()
    assert (await session.summary()).last_outcome == "completed"


async def test_an_answer_in_the_last_allowed_step_completes(covey, model, session):
    model.script("Done.")
    assert (await run_with(covey, session, Limits(max_steps=1))).outcome == "completed"


async def test_the_cost_limit_is_checked_before_each_request(covey, home, model, session):
    home.provider(price={"input": 1000, "output": 0})
    model.respond(lambda request: Calls(call("glob", pattern="*"), usage=Tokens(1000, 1)))
    end = await run_with(covey, session, Limits(max_cost=2.5))
    assert (end.outcome, len(model.requests)) == ("limit", 3)
    assert (await session.summary()).usage.cost == 3


async def test_a_cost_limit_without_a_price_is_not_silently_ignored(covey, model, session):
    model.script("Done.")
    await run_with(covey, session, Limits(max_cost=1))
    (warning,) = await history(covey, session.id, ev.StepWarning)
    assert "no price is known" in warning.text


async def test_unknown_tools_and_wrong_arguments_are_results(model, session):
    model.script(Calls(call("teleport"), call("read", colour="a")), "Sorry.")
    assert (await session.run("go")).outcome == "completed"
    unknown, wrong = model.requests[-1].results
    assert "no tool 'teleport'" in unknown.text
    assert "path" in wrong.text or "colour" in wrong.text


async def test_changes_are_appended_and_the_prompt_stays_frozen(covey, model, session, project):
    model.respond(lambda request: "Fine.")
    (project / "AGENTS.md").write_text("Use tabs.")
    await session.run("one")
    (project / "AGENTS.md").write_text("Use spaces.")
    await covey.call(SessionUpdate(session.id, mode="plan"))
    await session.run("two")
    await session.run("three")
    os.remove(project / "AGENTS.md")
    await session.run("four")

    assert len({request.system for request in model.requests}) == 1
    assert "Use tabs." in model.requests[0].system
    notes = await history(covey, session.id, ev.ContextNote)
    assert [note.topic for note in notes] == ["mode", "instructions", "sandbox", "instructions"]
    assert "Use spaces." in notes[1].text


async def test_a_broken_config_fails_the_turn_and_keeps_the_prompt(covey, home, model, session):
    home.configure(mdoe="full")
    reply = await session.run("my words")
    assert (reply.outcome, reply.error.kind) == ("failed", "setup")

    home.configure(mdoe=None)
    model.script("Here.")
    await session.resume()
    await session.wait_idle()
    assert model.requests[0].user_texts == ["my words"]


async def test_a_session_follows_the_default_model_until_its_first_reply(home, model, session):
    home.configure(model="tset/scripted")
    assert (await session.run("go")).outcome == "failed"
    home.configure(model="test/scripted")
    model.script("One.", "Two.")
    assert (await session.run("go")).outcome == "completed"
    home.configure(model="tset/scripted")
    assert (await session.run("go")).outcome == "completed"


async def test_a_folder_that_is_gone_is_named(session, project):
    project.rmdir()
    assert str(project) in (await session.run("go")).error.message


async def test_a_read_does_not_vouch_for_a_write_in_the_same_reply(model, session, project):
    (project / "a").write_text("precious")
    model.script(Calls(call("read", path="a"), call("write", path="a", content="")), "Oh.")
    await session.run("go")
    assert (project / "a").read_text() == "precious"
