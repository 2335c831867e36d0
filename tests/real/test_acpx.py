"""`covey acp` under `acpx`, a client that is built on the protocol's TypeScript SDK."""

import json
import os
import shlex
import subprocess

import psutil
import pytest

from covey.protocol.methods.sessions import SessionList
from covey.testing import Calls, Say, Think, call
from tests.support import until
from tests.support.cli import EXECUTABLE

pytestmark = pytest.mark.real

ACPX = "acpx@0.19.1"


@pytest.fixture
def acpx(npm_tool, home, project):
    """Runs `acpx`, and gives its exit code and the protocol's messages."""
    npm_tool(ACPX)
    home.configure(mode="ask")

    def run(*args):
        agent = shlex.join([str(EXECUTABLE), "acp"])
        command = ["acpx", "--agent", agent, "--format", "json", "--ttl", "1", *args]
        done = subprocess.run(
            command, cwd=project, env=os.environ, input="", stdout=subprocess.PIPE, text=True
        )
        until(lambda: not left_running())
        return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]

    return run


def left_running():
    """`acpx` keeps the agent in a background process until `--ttl` has passed."""
    others = (each for each in psutil.process_iter(["environ"]) if each.pid != os.getpid())
    return [
        each for each in others if (each.info["environ"] or {}).get("HOME") == os.environ["HOME"]
    ]


def updates(messages, kind):
    sent = [each["params"]["update"] for each in messages if each.get("method") == "session/update"]
    return [update for update in sent if update["sessionUpdate"] == kind]


def said(messages):
    return "".join(each["content"]["text"] for each in updates(messages, "agent_message_chunk"))


def test_acpx_approves_an_edit_and_a_command_and_sees_the_whole_turn(acpx, model, project):
    model.script(
        Calls(Think("Easy."), call("todo", todos=[{"text": "Greet", "state": "active"}])),
        Calls(call("write", path="hello.txt", content="hi\n")),
        Calls(call("bash", command="cp hello.txt copy.txt")),
        Say("All ", "done."),
    )

    code, messages = acpx("--approve-all", "exec", "Greet")

    assert code == 0
    assert (project / "copy.txt").read_text() == "hi\n"
    assert said(messages) == "All done."
    assert sum(each.get("method") == "session/request_permission" for each in messages) == 2
    assert [each["kind"] for each in updates(messages, "tool_call")] == ["think", "edit", "execute"]
    assert updates(messages, "agent_thought_chunk")[0]["content"]["text"] == "Easy."
    assert updates(messages, "plan")[0]["entries"][0]["content"] == "Greet"


def test_what_acpx_denies_is_not_done(acpx, model, project):
    model.script(Calls(call("write", path="hello.txt", content="hi\n")), "Then not.")

    _, messages = acpx("--deny-all", "exec", "Greet")

    assert said(messages) == "Then not."
    assert "denied" in model.requests[-1].results[0].text
    assert not (project / "hello.txt").exists()


async def test_acpx_continues_a_saved_session_in_a_new_process(acpx, model, covey):
    model.script("Noted.", "It was 42.")
    assert acpx("sessions", "new")[0] == 0

    assert said(acpx("prompt", "Remember 42")[1]) == "Noted."
    assert said(acpx("prompt", "What was it?")[1]) == "It was 42."

    assert "Remember 42" in str(model.requests[-1].user_texts)
    assert len((await covey.call(SessionList())).sessions) == 1
