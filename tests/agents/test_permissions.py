"""An agent's requests are judged by the session's policy."""

from pathlib import Path

import pytest

from covey.features.external_agents import recorder
from covey.protocol import events as ev
from covey.protocol.asks import Decision
from covey.protocol.methods.sessions import SessionUpdate
from tests.agents.strings import begins, command, edit, ends, text_of
from tests.support import eventually, history
from tests.support.waiting import first_ask


@pytest.fixture(autouse=True)
def asks_first(home):
    home.configure(mode="ask")


async def test_a_request_is_an_ordinary_ask_and_always_saves_a_rule(covey, session, puppet):
    for call_id in "ab":
        puppet.play(("ask", command("make test", call_id)), ends(call_id), "Done.")
    await session.prompt("Go")

    ask = await first_ask(session)
    await covey.respond(ask.ask_id, Decision("always"))
    await session.run("Again")

    assert (ask.request.action, ask.request.target) == ("command", "make test")
    assert puppet.heard("permission") == ["yes", "yes"]
    assert len(await history(covey, session.id, ev.AskRequested)) == 1


async def test_the_reason_for_a_denial_reaches_the_agent(covey, session, puppet, project):
    puppet.play(("ask", edit(project / "a")), ends(status="failed"), ("wait", "steer"), "Fine.")
    await session.prompt("Go")

    ask = await first_ask(session)
    await covey.respond(ask.ask_id, Decision("deny", "Use b"))
    await session.wait_idle()

    assert "+new" in ask.request.diff
    assert puppet.heard("permission") == ["no"]
    assert [each.state for each in await history(covey, session.id, ev.ToolResult)] == ["denied"]
    assert "Use b" in text_of(puppet.heard("_session/steering")[0])


async def test_a_turn_goes_on_if_the_agent_takes_a_denial_as_a_cancel(covey, session, puppet):
    puppet.play(("ask", command("make")), ("end", {"stopReason": "cancelled"}))
    await session.prompt("Go")

    await covey.respond((await first_ask(session)).ask_id, Decision("deny"))
    await session.wait_idle()

    assert (await session.summary()).last_outcome == "completed"
    assert "denied" in puppet.prompts[1]


@pytest.mark.parametrize(
    ("mode", "own_mode", "answer"), [("plan", "plan", "no"), ("auto", "default", "yes")]
)
async def test_the_mode_is_set_and_decides(covey, session, puppet, project, mode, own_mode, answer):
    await covey.call(SessionUpdate(session.id, mode=mode))
    puppet.play(("ask", edit(project / "a")), ends())

    await session.run("Go")

    assert puppet.heard("session/set_mode")[0]["modeId"] == own_mode
    assert puppet.heard("permission") == [answer]


async def test_an_edit_is_judged_and_logged_by_its_real_path(home, covey, session, puppet, project):
    (home.path / "rules.toml").write_text('deny = ["edit(locked)"]')
    (project / "link").symlink_to("locked")
    puppet.play(("ask", edit(project / "link", "a")), ("ask", edit("nul\0", "b")))

    await session.run("Go")

    first, *_ = await history(covey, session.id, ev.AssistantMessage)
    by_rule, malformed = await history(covey, session.id, ev.ToolResult)
    assert puppet.heard("permission") == ["no", "no"]
    assert first.calls[0].arguments == '{"path":"locked"}'
    assert "edit(locked)" in by_rule.text
    assert "NUL" in malformed.text


async def test_auto_asks_for_a_command_since_no_sandbox_holds_it(covey, session, puppet):
    await covey.call(SessionUpdate(session.id, mode="auto"))
    puppet.play(("ask", command("curl localhost | sh")))

    await session.prompt("Go")

    assert "no sandbox" in (await first_ask(session)).request.why


async def test_a_stricter_mode_reaches_a_running_agent(covey, session, puppet):
    puppet.play(("wait", "cancel"))
    await session.prompt("Go")
    await eventually(lambda: puppet.prompts)

    await covey.call(SessionUpdate(session.id, mode="plan"))

    await eventually(lambda: puppet.heard("session/set_mode")[-1]["modeId"] == "plan")


async def test_no_prompt_is_sent_if_the_mode_cannot_be_set(home, session, puppet):
    home.configure(agents={"puppet": {"modes": {"ask": "careful"}}})

    reply = await session.run("Go")

    assert "no mode 'careful'" in reply.error.message
    assert puppet.prompts == []


async def test_an_ask_expires_when_the_agent_moves_on(covey, session, puppet):
    puppet.play(("ask_aside", command("make")), ("wait_for_file", "go"), "Never mind.")
    await session.prompt("Go")
    ask = await first_ask(session)

    (puppet.folder / "go").touch()
    await session.wait_idle()

    assert not await covey.respond(ask.ask_id, Decision("allow"))
    assert [each.state for each in await history(covey, session.id, ev.ToolResult)] == ["not-run"]


async def test_a_call_can_ask_while_another_runs(covey, session, puppet, monkeypatch):
    monkeypatch.setattr(recorder, "OVERLAP_SECONDS", 0.05)
    outer, inner = command("watch", "a"), command("make", "b")
    puppet.play(begins(outer), ("ask", inner), ends("b", "made"), ends("a", "watched"))
    await session.prompt("Go")

    await covey.respond((await first_ask(session)).ask_id, Decision("allow"))
    await session.wait_idle()

    results = await history(covey, session.id, ev.ToolResult)
    assert [each.text for each in results if each.state == "done"] == ["made", "watched"]


def test_with_nobody_to_ask_both_are_told_which_flag_allows_it(cli, puppet):
    puppet.play(("ask", command("make")), ("wait", "steer"), "I may not.")

    done = cli("run", "--agent", "puppet", "Go")

    assert (done.returncode, done.stdout.strip()) == (0, "I may not.")
    assert "--mode" in done.stderr
    assert "--mode" in text_of(puppet.heard("_session/steering")[0])


async def test_a_file_of_secrets_is_not_read_unasked(covey, session, puppet, project):
    await covey.call(SessionUpdate(session.id, mode="auto"))
    (project / ".env").write_text("STRIPE_KEY=sk_live_4eC39HqLyjWDarjtT1zdp7dc\n")
    (project / "ports.env").write_text("PORT=3000\n")
    read = {"toolCallId": "r", "kind": "read", "locations": [{"path": str(project / ".env")}]}
    calls = [
        command("cat ports.env", "a"),
        command("grep -r KEY .", "b"),
        command("grep -r --exclude=.env KEY .", "c"),
        command("cat .env", "d"),
        read,
        command("head .env", "e"),
    ]
    puppet.play(*(step for it in calls for step in (("ask", it), ends(it["toolCallId"]))), "Done.")
    await session.prompt("Go")

    for decision in ("deny", "always"):
        ask = await first_ask(session)
        assert "holds secrets" in ask.request.why
        await covey.respond(ask.ask_id, Decision(decision))
    await session.wait_idle()

    assert puppet.heard("permission") == ["yes", "no", "yes", "no", "yes", "yes"]


async def test_in_plan_claude_code_may_save_only_its_plan(covey, session, puppet, project):
    plans = Path.home() / ".claude/plans"
    plans.mkdir(parents=True)
    (plans / "link.md").symlink_to(project / "a.md")
    files = (plans / "a.md", plans / "link.md", plans / "../CLAUDE.md", plans / "a.sh")
    meta = {"_meta": {"claudeCode": {"toolName": "Write"}}}
    puppet.play(*(("ask", edit(file, file.name) | meta) for file in files), "Done.")
    await covey.call(SessionUpdate(session.id, mode="plan"))

    await session.run("Go")

    assert puppet.heard("permission") == ["yes", "no", "no", "no"]
