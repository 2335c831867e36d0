from itertools import count

import pytest

from covey.protocol import events as ev
from covey.protocol.compaction import ContextSummary
from covey.protocol.methods.sessions import SessionUpdate
from covey.protocol.methods.tree import SessionCompact, SessionFork
from covey.testing import Calls, Gate, Say, Think, Tokens, call
from tests.support import history

LONG_RUN_STEPS = 40
WINDOW = 16_000
LONG = "Many words. " * 500


def is_summary(request):
    return not request.tools


def text_of(request):
    return "\n".join(message.text for message in request.messages)


@pytest.fixture
def small_window(home, model):
    model.rules.context_window = WINDOW
    home.provider(context_window=WINDOW)


async def last_end(covey, session):
    return (await history(covey, session.id, ev.TurnEnd))[-1]


async def test_a_long_run_in_a_small_window_keeps_its_request_and_todos(
    protocol, small_window, covey, model, session, project
):
    steps = count(1)

    def respond(request):
        if is_summary(request):
            return "Read a.txt again and again."
        if (step := next(steps)) == LONG_RUN_STEPS:
            return "Done."
        (project / "a.txt").write_text(f"A line of step {step:4}.\n" * 80)  # or it is a loop
        return Calls(Think("Once more."), call("read", path="a.txt"))

    model.script(Calls(call("todo", todos=[{"text": "Read it all"}])))
    model.respond(respond)
    reply = await session.run("The live request.")

    assert (reply.outcome, reply.text, model.refusals) == ("completed", "Done.", [])
    assert 1 < sum(map(is_summary, model.requests)) < LONG_RUN_STEPS / 5
    last = text_of(model.requests[-1])
    assert last.count("The live request.") == 1
    assert "[pending] Read it all" in last


async def test_compacting_on_request_leaves_the_originals(covey, model, session, command, protocol):
    model.script(Say(LONG, usage=Tokens(90_000, 5)), "The gist.", "Next.", "Forked.")
    await session.run("An old request.")
    await command("/compact keep the names")

    assert "keep the names" in model.requests[-1].prompt
    assert (await session.summary()).context_tokens < 10_000
    fork = covey.session((await covey.call(SessionFork(session.id))).session_id)
    for each in (session, fork):
        await each.run("A new request.")
        sent = text_of(model.requests[-1])
        assert "The gist." in sent
        assert sent.endswith("A new request.")
        assert "Many words." not in sent
        assert (await history(covey, each.id, ev.AssistantMessage))[0].text == LONG


@pytest.mark.parametrize(
    ("summary", "cause"),
    [(Say("Half", stop="length"), "cut"), (Say(" "), "no summary"), (Say(LONG), "hardly shorter")],
)
async def test_a_bad_summary_replaces_nothing(covey, model, session, command, summary, cause):
    model.script(LONG, summary, "Next.")
    await session.run("go")
    spent = (await session.summary()).usage.input_tokens
    await command("/compact")

    assert (await session.summary()).usage.input_tokens > spent
    assert cause in (await last_end(covey, session)).error.message
    await session.run("on")
    assert LONG in text_of(model.requests[-1])


async def test_retrying_a_failed_compaction_compacts(model, session, command):
    model.script(LONG, Say(" "), "The gist.", "Next.")
    await session.run("go")
    await command("/compact")
    await session.resume()
    await session.wait_idle()
    await session.run("on")
    assert "The gist." in text_of(model.requests[-1])
    assert LONG not in text_of(model.requests[-1])


async def test_an_overflow_summarises_a_history_far_larger_than_the_window(
    covey, model, session, protocol
):
    model.respond(lambda request: "The gist." if is_summary(request) else LONG * 2)
    for number in range(12):
        await session.run(f"Request {number}.")
    model.rules.context_window = WINDOW
    reply = await session.run("The live request.")

    assert reply.outcome == "completed"
    parts = [request.prompt for request in model.requests if is_summary(request)]
    assert len(parts) > 2
    assert all(f"Request {number}." in "".join(parts) for number in range(12))
    assert model.requests[-1].prompt.endswith("The live request.")


async def test_a_result_larger_than_the_window_is_cut_down(
    small_window, covey, model, session, project
):
    (project / "big.txt").write_text("A line of the big file, long enough to count.\n" * 1900)
    model.script(Calls(call("read", path="big.txt")))
    model.respond(lambda request: "The gist." if is_summary(request) else "Done.")

    assert (await session.run("Read it.")).text == "Done."
    assert "bytes left out" in text_of(model.requests[-1])


async def test_without_automatic_compaction_an_overflow_names_the_remedy(
    small_window, home, covey, model, session, command
):
    home.configure(compaction={"automatic": False})
    model.script(LONG * 11)
    model.respond(lambda request: "The gist.")
    await session.run("go")

    assert "/compact" in (await session.run("on")).error.message
    await command("/compact")
    assert (await session.run("on")).outcome == "completed"


async def test_a_request_that_fills_the_window_alone_is_not_compacted_at_every_step(
    small_window, covey, model, session
):
    model.respond(lambda request: "The gist." if is_summary(request) else "Short.")
    model.script("Hello.", *[Calls(call("glob", pattern=f"*.{n}")) for n in range(5)])
    await session.run("Hello.")
    filling = "x" * 4 * (WINDOW * 85 // 100 - model.requests[0].tokens)

    assert (await session.run(filling)).outcome == "completed"
    assert not any(map(is_summary, model.requests))
    (warning,) = await history(covey, session.id, ev.StepWarning)
    assert "larger window" in warning.text

    assert "larger window" in (await session.run(filling * 2)).error.message
    assert (await session.run("Something short.")).outcome == "completed"


async def test_updated_facts_outlive_summaries(covey, model, session, command):
    model.respond(lambda request: "The gist." if is_summary(request) else LONG)
    await session.run("one")
    await covey.call(SessionUpdate(session.id, mode="plan"))
    for _ in range(2):
        await session.run("more")
        await command("/compact")
    await session.run("last")

    assert len(await history(covey, session.id, ContextSummary)) == 2
    assert text_of(model.requests[-1]).count("Mode: plan.") == 1


async def test_a_file_that_was_summarised_away_must_be_read_again(
    small_window, covey, model, session, project
):
    (project / "a.txt").write_text("precious")
    model.script(
        Calls(call("read", path="a.txt")),
        Calls(LONG * 8, call("glob", pattern="*")),
        "The gist.",
        Calls(call("write", path="a.txt", content="from memory")),
        "Done.",
        "I could not write it.",
    )
    await session.run("go")

    assert "Read it before" in model.requests[-2].results[0].text
    assert (project / "a.txt").read_text() == "precious"


async def test_compacting_a_stopped_session_can_be_cancelled(covey, model, session):
    gate = Gate()
    model.script(LONG, Say("Half a", gate))
    await session.run("go")
    await session.cancel()
    assert (await covey.call(SessionCompact(session.id))).status == "running"
    await gate.reached()
    await session.cancel()

    *_, start, end = await history(covey, session.id)
    assert (start.purpose, end.outcome) == ("compact", "cancelled")


ADVISER = """
def setup(covey):
    @covey.on("before_compact")
    async def advise(ctx, event):
        if "own summary" in event.transcript:
            event.summary = "From the extension."
        else:
            event.instructions = "Keep the ticket numbers."
"""


async def test_an_extension_steers_or_writes_the_summary(home, covey, model, session, command):
    (home.path / "extensions").mkdir()
    (home.path / "extensions" / "adviser.py").write_text(ADVISER)
    model.script(LONG, "The gist.", LONG)
    await session.run("go")
    await command("/compact")
    assert "Keep the ticket numbers." in model.requests[-1].prompt

    await session.run("own summary")
    await command("/compact")
    summaries = await history(covey, session.id, ContextSummary)
    assert [summary.text for summary in summaries] == ["The gist.", "From the extension."]
