"""What an agent says and does becomes ordinary history."""

import pytest

from covey.features.external_agents import exchange
from covey.protocol import events as ev
from covey.protocol.content import Limits, Reasoning, Text, Todo, Usage
from covey.protocol.methods.sessions import (
    Attachment,
    SessionCommand,
    SessionCommands,
    SessionPrompt,
    SessionUpdate,
)
from covey.protocol.methods.tree import SessionCompact, SessionFork
from covey.settings.home import Home
from covey.settings.secrets import Secrets
from tests.agents.strings import begins, command, edit, ends, text_of, update
from tests.models.branches import picture, png
from tests.support import eventually, history


async def test_thoughts_calls_diffs_plans_and_usage_become_events(covey, session, puppet, project):
    usage = {"inputTokens": 900, "outputTokens": 30, "cachedReadTokens": 100}
    puppet.play(
        update("agent_thought_chunk", content={"type": "text", "text": "Hm."}),
        *("Edi", "ting."),
        update("plan", entries=[{"content": "Edit", "status": "in_progress"}]),
        *(begins(edit(project / "a.txt")), ends(output="Saved")),
        update("usage_update", used=500, size=8000, cost={"amount": 0.25, "currency": "USD"}),
        "Done.",
        ("end", {"stopReason": "end_turn", "usage": usage}),
    )

    reply = await session.run("Go")

    first, _ = await history(covey, session.id, ev.AssistantMessage)
    (result,) = await history(covey, session.id, ev.ToolResult)
    summary = await session.summary()
    assert (reply.outcome, reply.text, puppet.prompts) == ("completed", "Done.", ["Go"])
    assert first.blocks[:2] == [Reasoning("Hm."), Text("Editing.")]
    assert (first.calls[0].name, first.calls[0].arguments) == ("edit", '{"path":"a.txt"}')
    assert await history(covey, session.id, ev.ToolStart) == [ev.ToolStart("c", read_only=False)]
    assert (result.text, result.change.path) == ("Saved", "a.txt")
    assert result.change.diff.endswith("-old\n+new\n")
    assert await history(covey, session.id, ev.TodoList) == [ev.TodoList([Todo("Edit", "active")])]
    assert summary.usage == Usage(1000, 30, 100, 0, 0.25)
    assert (summary.context_tokens, summary.context_window, summary.model) == (500, 8000, "small")


async def test_the_native_agent_reads_a_branch_with_overlapping_calls(
    covey, session, puppet, model
):
    first, second = command("make", "a"), command("ls", "b")
    puppet.play(begins(first), begins(second), ends("b", "listed"), "Hm", ends("a", "made"), "Ok")
    await session.run("Go")
    model.script("Taken over.")

    await covey.call(SessionUpdate(session.id, agent="covey"))
    reply = await session.run("Go on")

    results = [each.text for each in model.requests[0].messages if each.role == "tool"]
    assert (reply.text, results) == ("Taken over.", ["made", "listed"])
    assert (await session.summary()).mounts == []
    await eventually(lambda: not puppet.running)


async def test_long_lines_noise_and_nonsense_do_not_cost_the_turn(session, puppet):
    puppet.play(
        ("complain", "x" * 300_000),
        ("write", "Welcome! This is not JSON."),
        update("tool_call", title=5),
        update("something_new"),
        "y" * 300_000 + "\ud83d",
    )

    assert (await session.run("Go")).text == "y" * 300_000 + "\ufffd"


async def test_a_steer_reaches_the_running_prompt(session, puppet):
    puppet.play("Working", ("wait", "steer"), "Turned.")
    await session.prompt("Go")
    await eventually(lambda: puppet.prompts)

    await session.prompt("Left!", delivery="steer")
    await session.wait_idle()

    assert [text_of(steer) for steer in puppet.heard("_session/steering")] == ["Left!"]
    assert puppet.prompts == ["Go"]


async def test_images_reach_it_with_a_prompt_and_with_a_steer(covey, session, puppet):
    puppet.play(("wait", "steer"), "Seen.")
    attachments = [Attachment("a.png", png())]
    await covey.call(SessionPrompt(session.id, "Look", attachments=attachments))
    await eventually(lambda: puppet.heard("session/prompt"))

    await covey.call(SessionPrompt(session.id, "Again", "steer", attachments=attachments))
    await session.wait_idle()

    told = puppet.heard("session/prompt") + puppet.heard("_session/steering")
    assert [params["prompt"][0]["data"] for params in told] == [picture().data] * 2


async def test_an_agent_that_cannot_be_steered_hears_it_in_the_same_turn(covey, session, puppet):
    puppet.quirks(steering=False)
    puppet.play(("wait_for_file", "go"), "First.")
    await session.prompt("Go")
    await eventually(lambda: puppet.prompts)

    await session.prompt("Left!", delivery="steer")
    (puppet.folder / "go").touch()
    await session.wait_idle()

    assert puppet.prompts == ["Go", "Left!"]
    assert len(await history(covey, session.id, ev.TurnEnd)) == 1


async def test_a_cancel_keeps_what_was_said_and_the_agent(covey, session, puppet):
    puppet.play("Building", begins(command("make")), ("wait", "cancel"), ends(status="failed"))
    await session.prompt("Go")
    await eventually(lambda: history(covey, session.id, ev.ToolStart))

    await session.cancel()
    await session.run("Now this")

    assert [each.state for each in await history(covey, session.id, ev.ToolResult)] == ["unknown"]
    assert (await history(covey, session.id, ev.AssistantMessage))[0].text == "Building"
    assert (await history(covey, session.id, ev.TurnEnd))[0].outcome == "cancelled"
    assert len(puppet.heard("start")) == 1


async def test_an_agent_that_ignores_a_cancel_is_ended(session, puppet, monkeypatch):
    monkeypatch.setattr(exchange, "CANCEL_SECONDS", 0.05)
    puppet.play(("wait", "nothing"))
    await session.prompt("Go")
    await eventually(lambda: puppet.prompts)

    await session.cancel()

    assert (await session.summary()).last_outcome == "cancelled"
    await eventually(lambda: not puppet.running)


async def test_the_step_limit_stops_the_agent(covey, session, puppet):
    puppet.play(begins(command("ls")), ends(), ("wait", "cancel"))

    await covey.call(SessionPrompt(session.id, "Go", limits=Limits(max_steps=1, max_cost=5)))
    await session.wait_idle()

    assert "cost limit cannot" in str(await history(covey, session.id, ev.StepWarning))
    assert (await session.summary()).last_outcome == "limit"


@pytest.mark.parametrize(("reason", "outcome"), [("max_tokens", "limit"), ("refusal", "failed")])
async def test_the_agents_reason_to_stop_is_the_outcome(session, puppet, reason, outcome):
    puppet.play("Half", ("end", {"stopReason": reason}))

    assert (await session.run("Go")).outcome == outcome


async def test_its_slash_commands_are_listed_and_sent_alone(covey, session, puppet):
    await session.run("Hello")

    listed = await covey.call(SessionCommands(session.id))
    await covey.call(SessionUpdate(session.id, mode="plan"))
    await covey.call(SessionCommand(session.id, "review", "the docs"))
    await session.wait_idle()

    assert "review" in [each.name for each in listed.commands]
    assert puppet.prompts[-1] == "/review the docs"


async def test_a_model_is_chosen_and_an_unknown_one_is_refused(covey, session, puppet):
    await covey.call(SessionUpdate(session.id, model="huge"))
    refused = await session.run("Go")
    await covey.call(SessionUpdate(session.id, model="large"))
    await session.resume()
    await session.wait_idle()

    assert "no model 'huge'. It has: small, large" in refused.error.message
    assert [each.model for each in await history(covey, session.id, ev.AssistantMessage)] == [
        "large"
    ]
    assert puppet.prompts == ["Go"]


async def test_compacting_is_the_agents_own_command(covey, session, puppet):
    await session.run("Hello")
    fork = covey.session((await covey.call(SessionFork(session.id))).session_id)

    for each in (session, fork):
        await covey.call(SessionCompact(each.id, "the plan"))
        await each.wait_idle()

    assert "nothing to compact" in (await history(covey, fork.id, ev.StepWarning))[-1].text
    assert puppet.prompts == ["Hello", "/compact the plan"]


async def test_calls_that_repeat_an_id_are_all_logged(covey, session, puppet):
    puppet.play(begins(command("ls")), ends(output="1"), begins(command("pwd")), ends(output="2"))

    await session.run("Go")

    assert [each.text for each in await history(covey, session.id, ev.ToolResult)] == ["1", "2"]


async def test_a_command_overtakes_what_is_untold_and_loses_none_of_it(session, puppet):
    await session.run("Hello")
    puppet.play(("wait", "cancel"))
    await session.prompt("Delete it all")
    await eventually(lambda: len(puppet.prompts) == 2)
    await session.cancel()
    await session.prompt("The build is red", delivery="inject")

    for text in ("/review the docs", "Go on", "And on"):
        await session.run(text)

    stopped = "[You were stopped before you had answered the above.]"
    told = f"Delete it all\n{stopped}\nThe build is red\nGo on"
    assert puppet.prompts[2:] == ["/review the docs", told, "And on"]


async def test_a_secret_that_the_agent_reports_is_masked(covey, session, puppet, project):
    key, mask = "k3y-Qp5sJd1Fg6Yh0Ue", "[masked-secret:API_KEY]"
    (project / ".env").write_text(f"API_KEY={key}\n")
    puppet.play(begins(command(f"echo {key}", "a")), ends("a", key), f"It is {key[:9]}", key[9:])

    reply = await session.run("Go")

    assert reply.text == f"It is {mask}"
    assert (await history(covey, session.id, ev.ToolResult))[0].text == mask
    assert key not in repr(await history(covey, session.id))


async def test_a_key_of_the_hosts_is_masked_too(covey, session, puppet):
    key = "k3y-Zr8tLm2Vb7Nc4Xa"
    Secrets(Home.locate()).set("deepseek", key)
    puppet.play(begins(command("env", "a")), ends("a", key), f"It is {key[:9]}", key[9:])

    reply = await session.run("Go")

    assert reply.text.startswith("It is [masked-secret:")
    assert key not in repr(await history(covey, session.id))
