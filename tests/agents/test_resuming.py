"""Starting, closing, crashing and carrying on."""

import os
import signal

from covey.protocol import events as ev
from covey.protocol.agents import AgentStarted
from covey.protocol.asks import Decision
from covey.protocol.methods.sessions import SessionUpdate
from covey.protocol.methods.tree import SessionBranch, SessionFork
from tests.agents.strings import begins, command
from tests.support import eventually, history, until
from tests.support.waiting import first_ask
from tests.support.web import WebHost


async def starts(covey, session):
    return [each.history for each in await history(covey, session.id, AgentStarted)]


async def test_an_idle_agent_is_closed_and_resumed(home, covey, session, puppet):
    home.configure(agents={"puppet": {"idle_timeout": 0}})
    await session.run("One")
    await eventually(lambda: not puppet.running)
    puppet.play("Second.")

    reply = await session.run("Two")

    assert (reply.text, puppet.prompts) == ("Second.", ["One", "Two"])
    assert await starts(covey, session) == ["new", "resumed"]


async def test_without_its_history_it_carries_on_from_a_summary(home, covey, session, puppet):
    home.configure(agents={"puppet": {"idle_timeout": 0}})
    puppet.play("Noted: 42.")
    await session.run("Remember 42")
    await eventually(lambda: not puppet.running)
    puppet.forget()

    await session.run("What was it?")
    await session.run("Thanks")

    assert "User: Remember 42\n\nAssistant: Noted: 42." in puppet.prompts[1]
    assert puppet.prompts[1].endswith("</transcript>\nWhat was it?")
    assert puppet.prompts[2] == "Thanks"
    assert "from a summary" in (await history(covey, session.id, ev.StepWarning))[0].text


async def test_another_branch_or_a_fork_knows_only_its_own_past(covey, session, puppet):
    await session.run("Kept")
    head = (await session.summary()).head
    await session.run("Undone")

    await covey.call(SessionBranch(session.id, head))
    await session.run("Instead")
    fork = covey.session((await covey.call(SessionFork(session.id, head))).session_id)
    await fork.run("Apart")

    for prompt in puppet.prompts[2:]:
        assert "User: Kept" in prompt
        assert "Undone" not in prompt
    assert len(puppet.heard("session/new")) == 3


async def test_after_a_change_of_agent_it_hears_what_the_other_did(covey, session, puppet, model):
    model.script("Natively said.")
    await session.run("One")
    await covey.call(SessionUpdate(session.id, agent="covey"))
    await session.run("Two")
    await covey.call(SessionUpdate(session.id, agent="puppet"))

    await session.run("Three")

    assert "Assistant: Natively said." in puppet.prompts[1]
    assert await starts(covey, session) == ["new", "summary"]


async def test_an_ask_dies_with_the_agent_which_is_told_on_resuming(covey, session, puppet):
    await covey.call(SessionUpdate(session.id, mode="ask"))
    puppet.play(begins(command("make")), ("ask", command("make")))
    await session.prompt("Build it")
    ask = await first_ask(session)

    os.kill(puppet.running[0], signal.SIGKILL)
    await session.wait_idle()

    assert not await covey.respond(ask.ask_id, Decision("allow"))
    assert [each.state for each in await history(covey, session.id, ev.ToolResult)] == ["not-run"]
    assert 'bash {"command":"make"}] Not run' in puppet.prompts[1]
    assert await starts(covey, session) == ["new", "resumed"]
    assert (await session.summary()).last_outcome == "completed"


async def test_an_agent_that_keeps_crashing_fails_with_its_last_words(session, puppet):
    for _ in range(3):
        puppet.play(("complain", "out of memory"), ("exit", 9))

    reply = await session.run("Go")

    assert reply.outcome == "failed"
    assert "status 9. It said:\nout of memory" in reply.error.message
    assert puppet.prompts == ["Go"] * 3


async def test_a_failed_start_tells_its_stage_and_a_retry_sends_the_message(session, puppet):
    puppet.quirks(dies="bad config")
    reply = await session.run("Go")
    failed = await session.summary()
    puppet.quirks()

    await session.resume()
    await session.wait_idle()

    assert (reply.outcome, reply.error.kind) == ("failed", "setup")
    assert (failed.startup.stage, failed.startup.retryable) == ("agent", True)
    assert "bad config" in failed.startup.error
    assert failed.mounts[0].state == "failed"
    assert puppet.prompts == ["Go"]
    assert (await session.summary()).startup.stage == "started"


async def test_a_start_that_hangs_ends_at_its_deadline_or_a_cancel(home, session, puppet):
    puppet.quirks(hangs=True)
    await session.prompt("Go")
    await eventually(lambda: puppet.heard("initialize"))
    await session.cancel()
    assert (await session.summary()).mounts[0].state == "failed"
    home.configure(agents={"puppet": {"startup_timeout": 0.2}})

    reply = await session.run("Again")

    assert "did not answer `initialize` within 0.2 s" in reply.error.message
    assert not puppet.running


def test_after_kill_9_the_ask_expires_and_the_turn_goes_on(cli, puppet, project):
    puppet.play(begins(command("make")), ("ask", command("make")))
    puppet.play("Carried on.")
    web = WebHost(cli).start()
    created = web.call("session.create", cwd=str(project), agent="puppet", mode="ask", prompt="Go")

    def summary():
        return web.call("session.get", sessionId=created["sessionId"])

    until(lambda: summary()["asks"])
    web.restart()
    until(lambda: summary()["status"] == "idle")

    assert (summary()["lastOutcome"], summary()["asks"]) == ("completed", [])
    assert len(puppet.heard("session/load")) == 1
    assert "Not run" in puppet.prompts[1]
    assert "<transcript>" not in puppet.prompts[1]
    assert web.stop() == 0


def test_a_link_does_not_stay_starting_after_kill_9(cli, puppet):
    puppet.quirks(hangs=True)
    process = cli.start("run", "--agent", "puppet", "Go")
    until(lambda: puppet.heard("initialize"))

    process.kill()
    process.wait()

    assert '"state":"failed"' in cli("sessions", "list", "--json").stdout.replace(" ", "")
