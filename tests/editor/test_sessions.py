"""Opening, setting up and leaving sessions."""

import signal

import msgspec
import psutil
import pytest
from acp import RequestError

from covey.protocol.events import Event, ToolResult
from covey.protocol.methods import sessions as api
from covey.testing import Calls, Gate, Say, Think, call
from tests.support import eventually, history
from tests.support.processes import is_running


def chosen(options):
    return {option.id: option.current_value for option in options}


async def test_a_session_from_elsewhere_is_listed_replayed_followed_and_continued(
    editor, covey, session, model, project, scratch
):
    gate = Gate()
    model.script(Calls(Think("Hm."), call("write", path="a", content="b")), "One.")
    await session.run("first")
    model.script(Say("Tw", gate, "o."), "Three.")
    await session.prompt("second")
    await gate.reached()
    await covey.create(scratch)

    [listed] = (await editor.agent.list_sessions(str(project))).sessions
    assert (listed.session_id, listed.title) == (session.id, "first")
    with pytest.raises(RequestError, match="Load or resume it first"):
        await editor.prompt(session.id, "too early")
    with pytest.raises(RequestError, match="This session works in"):
        await editor.agent.load_session(str(scratch), session.id, [])
    with pytest.raises(RequestError, match="There is no session"):
        await editor.agent.load_session(str(project), "unknown", [])

    await editor.agent.load_session(str(project), session.id, [])
    assert editor.said(session.id, "user_message_chunk") == "firstsecond"
    assert editor.said(session.id, "agent_thought_chunk") == "Hm."
    assert editor.calls(session.id)[0]["content"][0]["newText"] == "b"
    await editor.shows(session.id, "One.Tw")
    gate.release()
    await editor.shows(session.id, "One.Two.")

    await editor.agent.close_session(session.id)
    await editor.agent.resume_session(session.id, str(project))
    assert await editor.prompt(session.id, "third") == "end_turn"
    assert editor.said(session.id) == "One.Two.Three."

    events = (await covey.call(api.SessionLog(session.id))).events
    last_entry = (await session.summary()).head
    events.append(Event(len(events) + 1, "from/the-future", 1, msgspec.Raw(b"{}"), last_entry))
    await covey.call(api.SessionImport("copy", events))
    await editor.agent.load_session(str(project), "copy", [])
    assert editor.said("copy") == "One.Two.Three."


async def test_closing_or_deleting_a_session_ends_its_prompt(editor, covey, model):
    for end in (editor.agent.close_session, editor.agent.delete_session):
        model.script(Say("Half", Gate()))
        session = await editor.open()
        turn = editor.prompt(session, "go")
        await editor.shows(session, "Half")
        await end(session)
        assert await turn == "cancelled"

    [closed] = (await covey.call(api.SessionList())).sessions
    assert closed.last_outcome == "cancelled"


async def test_mode_model_and_effort_are_chosen_by_menu_command_or_another_client(
    start_editor, home, covey, model, project
):
    home.configure(model=None)
    editor = await start_editor()
    opened = await editor.agent.new_session(str(project), mcp_servers=[])
    session = opened.session_id
    assert chosen(opened.config_options) == {"mode": "full", "model": "", "effort": "default"}
    assert "test/scripted" in [choice.value for choice in opened.config_options[1].options]
    [offered] = await eventually(lambda: editor.updates(session, "available_commands_update"))
    assert "model" in [command["name"] for command in offered["availableCommands"]]
    assert "sessionId" in editor.messages[1]["result"], "an update came before the session's id"

    with pytest.raises(RequestError, match=r"No model is set up.*send /model"):
        await editor.prompt(session, "hello")
    for option, value in [("mode", "wild"), ("model", "nobody/x"), ("title", "x")]:
        with pytest.raises(RequestError, match=f"{option}|provider"):
            await editor.agent.set_config_option(option, session, value)

    assert await editor.prompt(session, "/model test/scripted") == "end_turn"
    assert editor.said(session) == "The model is now test/scripted."
    await covey.call(api.SessionUpdate(session, mode="plan"))
    await eventually(lambda: editor.updates(session, "current_mode_update"))
    options = (await editor.agent.set_config_option("effort", session, "high")).config_options
    assert chosen(options) == {"mode": "plan", "model": "test/scripted", "effort": "high"}

    model.script("A path.")
    await editor.prompt(session, "/etc/hosts is wrong")
    assert "/etc/hosts is wrong" in str(model.requests[-1].user_texts)


@pytest.mark.parametrize("leaving", ["closes the pipe", "sends SIGTERM"])
async def test_when_the_editor_leaves_its_turns_are_interrupted(
    editor_of_process, process, covey, model, leaving
):
    editor = editor_of_process
    model.script(Calls(call("write", path="a", content="b")))
    asking = await editor.open("ask")
    turns = [editor.prompt(asking, "write")]
    await editor.asked()
    model.script(Calls(call("bash", command="echo $((6 * 7)); exec sleep 600")))
    running = await editor.open()
    turns.append(editor.prompt(running, "wait"))
    await eventually(lambda: "42" in str([each.get("content") for each in editor.calls(running)]))
    children = psutil.Process(process.pid).children(recursive=True)

    if leaving == "sends SIGTERM":
        process.send_signal(signal.SIGTERM)
    else:
        process.stdin.close()
    assert await process.wait() == 0

    for turn in turns:
        with pytest.raises(ConnectionError):
            await turn
    for session, state in [(asking, "not-run"), (running, "unknown")]:
        summary = await covey.session(session).summary()
        assert (summary.last_outcome, summary.stopped, summary.asks) == ("interrupted", True, [])
        assert (await history(covey, session, ToolResult))[0].state == state
    await eventually(lambda: not any(is_running(child.pid) for child in children))


def test_it_says_so_when_no_editor_has_started_it(cli):
    done = cli("acp")
    assert (done.returncode, done.stdout) == (2, "")
    assert "let an editor start this" in done.stderr


async def test_undo_takes_back_the_last_turn_with_its_files(editor, model, project):
    model.script(Calls(call("write", path="a", content="b")), "Written.", "Next.")
    session = await editor.open()
    await editor.prompt(session, "write it")
    assert await editor.prompt(session, "/undo") == "end_turn"
    assert "deleted a" in editor.said(session)
    assert not (project / "a").exists()
    await editor.prompt(session, "something else")
    assert "write it" not in model.requests[-1].user_texts
