"""An agent's limits and outages are waits. The errors have the shapes of the real adapters'."""

from covey.protocol import events as ev
from tests.agents.strings import begins, command, ends, update
from tests.support import eventually, history


def claude_fails(kind, words):
    return words, ("fail", {"message": f"Internal error: {words}", "data": {"errorKind": kind}})


def codex_is_limited(words):
    data = {"message": words, "codexErrorInfo": "usageLimitExceeded"}
    return words, ("fail", {"message": "Internal error", "data": data})


def codex_fails(words):
    status = {"codex": {"threadStatus": {"type": "systemError"}}}
    return update("session_info_update", _meta=status), f"{words}\n\n"


async def test_a_usage_limit_is_waited_out_and_the_agent_carries_on(puppet, session):
    puppet.play(*codex_is_limited("You've hit your usage limit. Try again in 4 minutes."))
    puppet.play("Done.")
    await session.prompt("Build it")

    async def current_wait():
        return (await session.summary()).wait

    wait = await eventually(current_wait)
    assert (wait.reason, wait.model) == ("usage-limit", "puppet/small")
    assert wait.cause == "puppet: You've hit your usage limit. Try again in 4 minutes."
    assert 235_000 < wait.retry_at - wait.since < 245_000

    await session.retry_now()
    await session.wait_idle()
    assert (await session.summary()).last_outcome == "completed"
    assert "Carry on" in puppet.prompts[-1]
    assert "Build it" in puppet.prompts[-1]


async def test_only_what_passes_is_tried_again(puppet, covey, session, home):
    puppet.play(*claude_fails("server_error", "API Error: Connection dropped (ECONNRESET)."))
    assert (await session.run("Nothing has answered yet")).outcome == "failed"

    home.configure(retry={"attempts": 4})
    puppet.play(*claude_fails("rate_limit", "You've hit your session limit"))
    puppet.play(*claude_fails("server_error", "API Error: 529 Overloaded."))
    puppet.play(begins(command("true")), ends(), *codex_fails("stream disconnected"))
    puppet.play(*codex_fails("exceeded retry limit, last status: 429 Too Many Requests"))
    puppet.play(*codex_fails("unexpected status 503 Service Unavailable"))
    puppet.play("Done.")
    assert (await session.run("Go")).text == "Done."
    retries = await history(covey, session.id, ev.StepRetry)
    assert [retry.attempt for retry in retries] == [1, 2, 1, 2, 3]

    for final in (
        claude_fails("billing_error", "Credit balance is too low"),
        claude_fails("rate_limit", "You're out of usage credits"),
        codex_is_limited("Quota exceeded. Check your plan and billing details."),
        codex_is_limited("You've hit your usage limit. Try again in 5 days 2 hours."),
        codex_fails("unexpected status 400 Bad Request"),
    ):
        puppet.play(*final)
        assert (await session.run("Again")).outcome == "failed"
    assert len(await history(covey, session.id, ev.StepRetry)) == len(retries)
