"""`covey run` of a session that delegates."""

import pytest

from covey.testing import Calls, Gate, call


@pytest.fixture
def childs_gate(model):
    """The lead starts a child, which waits at this gate and then wants to write a file."""
    gate = Gate()

    def respond(request):
        if "write the file" in request.user_texts[0]:
            write = call("write", path="a", content="b")
            return "Child is done." if request.results else Calls(gate, write)
        if any("Child is done." in text for text in request.user_texts):
            return "Final answer."
        if request.results:
            return "Waiting for it."
        return Calls(call("create_session", prompt="write the file", title="Writer"))

    model.respond(respond)
    return gate


async def test_a_run_lasts_until_the_reply_is_read_and_tells_of_a_childs_denial(
    cli, inline, childs_gate
):
    process = cli.start("run", "--mode", "ask", "lead")
    process.wait_for("Waiting for it.")

    childs_gate.release()

    assert (process.wait(30), process.out) == (0, "Final answer.\n")
    for told in ("): working", "): write: Denied", "--mode auto", "Reply from Writer: Child is"):
        assert told in process.err
    shown = await inline("sessions", "show", process.err.split()[-1])
    assert "## Reply from Writer" in shown.stdout


async def test_ctrl_c_stops_the_children_too(inline, terminal, childs_gate):
    screen = terminal("run", "lead")
    screen.expect("Waiting for children")
    childs_gate.wait_reached()

    screen.press("\x03")

    assert screen.exit_code() == 130
    listed = await inline("sessions", "list")
    [child] = [row for row in listed.stdout.splitlines() if "Writer" in row]
    assert "cancelled" in child
