"""`covey run` on a terminal."""

import subprocess

from covey.protocol.asks import Decision
from covey.protocol.events import AssistantMessage
from covey.protocol.methods.sessions import SessionList
from covey.testing import Calls, Gate, Say, Think, call
from tests.support import eventually, history

CTRL_C, CTRL_D = "\x03", "\x04"
CHOICES = "[n]o?"


def write(path):
    return Calls(call("write", path=path, content="new line\n"))


async def only_session(covey):
    [session] = (await covey.call(SessionList())).sessions
    return session


def test_steps_are_drawn_and_the_model_cannot_command_the_terminal(terminal, model):
    model.script(
        Calls(Think("Pondering."), call("write", path="a.txt", content="new line\n")),
        Calls(call("bash", command="echo out$((1+1)); exit 3")),
        "**Done** with Vec<String> [red] \x1b]0;title\x07",
    )

    screen = terminal("run", "go")

    for shown in ("Pondering.", "✓ write a.txt", "+new line", "✗ bash", "out2", "Done with Vec<"):
        screen.expect(shown)
    assert screen.exit_code() == 0
    assert "Vec<String> [red]" in screen.text
    assert "\x1b]" not in screen.raw


def test_approvals_are_allowed_denied_and_remembered(terminal, model, project):
    def touch(name):
        return Calls(call("bash", command=f"touch {name}"))

    model.script(write("yes"), write("no"), write("closed"), touch("one"), touch("two"), "Done.")
    screen = terminal("run", "--mode", "ask", "go")

    screen.expect("+new line")
    screen.answer(CHOICES, "what?")
    screen.answer(CHOICES, "y")
    screen.answer(CHOICES, "n 用别的名字")
    screen.expect(CHOICES)
    screen.press(CTRL_D)
    screen.answer(CHOICES, "a")
    screen.answer("another rule:", "not a rule")
    screen.expect("is not valid")
    screen.answer(CHOICES, "a")
    screen.answer("another rule:", "bash(touch *)")

    assert screen.exit_code() == 0
    assert {file.name for file in project.iterdir()} == {"yes", "one", "two"}
    assert "用别的名字" in model.requests[2].results[0].text


def test_questions_are_asked_even_when_the_prompt_is_piped_in(terminal, model):
    questions = [
        {"text": "Colour?", "options": ["red", "blue"]},
        {"text": "Sizes?", "options": ["small", "medium", "large"], "multiple": True},
        {"text": "Name?"},
        {"text": "Anything else?"},
    ]
    model.script(Calls(call("ask_user", questions=questions)), "Thanks.")
    screen = terminal("run", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    screen.process.stdin.write(b"ask me")
    screen.process.stdin.close()

    for line in ("1 2", "2", "1, 3", "Ada", ""):
        screen.answer("(Enter skips):", line)

    assert screen.exit_code() == 0
    assert screen.process.stdout.read() == b"Thanks.\n"
    answers = model.requests[-1].results[0].text
    for expected in ("A: blue", "small", "large", "Ada", "Skipped"):
        assert expected in answers


def test_what_was_typed_before_an_approval_does_not_answer_it(terminal, model, project):
    gate = Gate()
    model.script(Calls(gate, call("write", path="a", content="b")), "Done.")
    screen = terminal("run", "--mode", "ask", "go")
    gate.wait_reached()
    screen.press("yes\n")
    screen.expect("yes")

    gate.release()
    screen.answer(CHOICES, "n never")

    assert screen.exit_code() == 0
    assert not (project / "a").exists()


async def test_ctrl_c_keeps_what_was_said(terminal, covey, model):
    model.script(Say("So far so good", Gate()))
    screen = terminal("run", "talk")
    screen.expect("So far so good")

    screen.press(CTRL_C)

    assert screen.exit_code() == 130
    [message] = await history(covey, (await only_session(covey)).session_id, AssistantMessage)
    assert (message.text, message.stop) == ("So far so good", "interrupted")


async def test_closing_the_terminal_at_an_approval_stops_the_run(terminal, covey, model, project):
    model.script(write("a"), Say(Gate()))
    screen = terminal("run", "--mode", "ask", "go")
    screen.expect(CHOICES)

    screen.close()

    assert screen.process.wait(30) == 130
    session = await only_session(covey)
    assert (session.last_outcome, session.asks) == ("cancelled", [])
    assert not (project / "a").exists()


async def test_an_answer_from_elsewhere_takes_the_prompt_away(terminal, covey, model, project):
    model.script(write("a"), "Done.")
    screen = terminal("run", "--mode", "ask", "go")
    screen.expect(CHOICES)

    [ask] = (await only_session(covey)).asks
    await covey.respond(ask.ask_id, Decision("allow"))

    screen.expect("no longer needs an answer")
    assert screen.exit_code() == 0
    assert (project / "a").exists()


async def test_a_descendant_asks_here_by_name_and_a_stranger_does_not(
    terminal, covey, model, project
):
    gate = Gate()
    model.script(Say(gate, "All done."), write("stranger"), write("grandchild"))
    model.respond(lambda _: "Written.")
    screen = terminal("run", "--mode", "ask", "lead")
    await gate.reached()
    child = await covey.create(project, parent_id=(await only_session(covey)).session_id)
    stranger = await covey.create(project, mode="ask", title="Stranger", prompt="write")

    async def is_asking(session):
        return (await session.summary()).asks

    await eventually(lambda: is_asking(stranger))
    grandchild = await covey.create(project, parent_id=child.id, title="Tester", prompt="write")
    await eventually(lambda: is_asking(grandchild))
    name = f"Tester ({grandchild.id[:8]})"
    screen.expect(f"{name} asks: Change this file?")
    screen.answer(CHOICES, "y")
    await grandchild.wait_idle()
    screen.expect(f"{name}: completed")
    gate.release()

    assert screen.exit_code() == 0
    assert [file.name for file in project.iterdir()] == ["grandchild"]
    assert "Stranger" not in screen.text
