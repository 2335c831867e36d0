"""An agent makes its own requests, and may tell what they cost only when it stops."""

from covey.protocol.asks import Answer, Answers
from tests.agents.strings import begins, command, ends, update
from tests.support.waiting import first_ask


def context(used, cost=None):
    told = {"cost": {"amount": cost, "currency": "USD"}} if cost else {}
    return update("usage_update", used=used, size=1_000_000, **told)


async def test_an_agent_is_paused_at_the_ceiling_and_goes_on_when_told(covey, session, puppet):
    puppet.play(context(100, cost=60), begins(command("ls")), ends(), ("wait", "cancel"))
    puppet.play("Done.")
    await session.prompt("Go", key="k")
    ask = await first_ask(session)
    assert "$60.00" in ask.request.questions[0].text
    assert (len(puppet.heard("session/cancel")), len(puppet.prompts)) == (1, 1)

    await covey.respond(ask.ask_id, Answers([Answer("ceiling", ["Go on"])]))
    assert (await session.run("Go", key="k")).text == "Done."
    assert (await session.summary()).usage.cost == 60


async def test_an_agent_that_tells_no_cost_is_bounded_by_its_steps(session, puppet, home):
    home.configure(limits={"max_cost": 1})
    puppet.play(context(300_000), begins(command("ls")), ends(), ("wait", "cancel"))
    reply = await session.run("Go")
    assert (reply.outcome, len(puppet.prompts)) == ("limit", 1)
    assert "tokens with no known price" in reply.error.message
