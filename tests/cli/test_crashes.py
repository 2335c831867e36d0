"""`kill -9`, and many runs on one home."""

import json
import os

from covey.protocol.frames import SessionDelta
from covey.protocol.methods.sessions import SessionList
from covey.testing import Calls, Gate, Say, call
from tests.support import until
from tests.support.processes import is_running


async def until_saved(covey, text):
    """Another process sees a draft only once it is in the database."""
    [session] = (await covey.call(SessionList())).sessions
    async with covey.events([session.session_id]) as stream:
        seen = ""
        while text not in seen:
            if isinstance(delta := (await anext(stream)).decode(), SessionDelta):
                seen += delta.text


async def test_a_kill_in_mid_reply_keeps_the_prompt_and_the_text(cli, covey, model, protocol):
    gate = Gate()
    model.script(Say("The first half", gate), "and the second.")
    process = cli.start("run", "tell me")
    await gate.reached()
    await until_saved(covey, "The first half")

    process.kill()
    process.wait()
    done = cli("run", "-c")

    assert (done.returncode, done.stdout) == (0, "and the second.\n")
    said = [(message.role, message.text) for message in model.requests[-1].messages]
    assert said[:2] == [("user", "tell me"), ("assistant", "The first half")]


async def test_a_kill_in_mid_command_ends_it_keeps_its_output_and_never_reruns_it(
    cli, covey, model, project
):
    command = "sleep 600 & echo $! >> pids; echo so far; wait"
    model.script(Calls(call("bash", command=command)), "Understood.")
    process = cli.start("run", "work")
    process.wait_for("> bash")
    await until_saved(covey, "so far")
    pid = (project / "pids").read_text()

    process.kill()
    until(lambda: not is_running(int(pid)))
    done = cli("run", "-c", "what happened?")

    assert (done.returncode, done.stdout) == (0, "Understood.\n")
    assert (project / "pids").read_text() == pid
    [result] = model.requests[-1].results
    assert "so far" in result.text
    assert "unknown" in result.text.lower()


async def test_twenty_runs_at_once_on_a_new_home_all_succeed(cli, inline, model, project):
    def respond(request):
        name = request.user_texts[0]
        return name if request.results else Calls(call("write", path=name, content=name))

    model.respond(respond)
    processes = {f"run-{number}": cli.start("run", f"run-{number}") for number in range(20)}

    for name, process in processes.items():
        assert (process.wait(100), process.out) == (0, f"{name}\n"), process.err
    assert set(os.listdir(project)) == set(processes)
    sessions = json.loads((await inline("sessions", "list", "--json")).stdout)
    assert [session["lastOutcome"] for session in sessions] == ["completed"] * 20


def test_two_runs_on_one_session_each_get_their_own_answer(cli, model):
    gate = Gate()
    model.script(Say(gate, "first answer"), "second answer")
    first = cli.start("run", "one")
    gate.wait_reached()
    second = cli.start("run", "-c", "--json", "two")
    second.wait_for("input/queued")

    gate.release()

    assert (first.wait(30), first.out) == (0, "first answer\n")
    assert second.wait(30) == 0
    assert "second answer" in second.out
