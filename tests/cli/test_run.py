"""`covey run` without a terminal."""

import json
import os
import subprocess
import sys

import pytest

from covey.protocol.limits import PROMPT_BYTES
from covey.testing import Calls, Gate, HttpError, Say, call


def test_the_answer_is_alone_on_stdout_and_progress_is_plain(cli, model, project):
    model.script(
        HttpError(503),
        Calls("Writing it.", call("write", path="hello.txt", content="hi\n")),
        Calls(call("read", path="hello.txt")),
        "It says hi.",
    )

    done = cli("run", "create hello.txt containing hi, then read it back")

    assert (done.returncode, done.stdout) == (0, "It says hi.\n")
    assert (project / "hello.txt").read_text() == "hi\n"
    for progress in ("Attempt 1 of 6 failed", "Writing it.", "> write hello.txt", "+hi", "tokens"):
        assert progress in done.stderr
    assert "It says hi." not in done.stderr
    assert "\x1b" not in done.stderr


def test_no_character_in_a_command_crashes_the_shell_parser(cli, model):
    words = [f"{{{chr(point)}}}" for point in range(0x10000, 0x110000, 0x4000)]
    model.script(Calls(call("bash", command=f"echo {' '.join(words)}")), "ok")

    done = cli("run", "go")

    assert (done.returncode, done.stdout) == (0, "ok\n")


async def test_the_options_reach_the_session(cli, inline, model, tmp_path):
    folder = tmp_path / "项目 one"
    folder.mkdir()
    (tmp_path / "notes.txt").write_text("attached words")
    model.script(Calls(call("write", path="a", content="b")), "ok")
    options = ("-C", folder, "-m", "test/other", "--mode", "auto", "--effort", "low")
    attachment = ("--attach", tmp_path / "notes.txt")

    done = cli("-p", "sum", "up", *options, *attachment, input="\ufeff第一\r\ntwo\r\n")

    assert done.returncode == 0, done.stderr
    assert (folder / "a").exists()
    request = model.requests[0]
    assert request.model == "other"
    assert "sum up\n\n第一\ntwo" in request.prompt
    assert "attached words" in request.prompt
    [session] = json.loads((await inline("sessions", "list", "--json")).stdout)
    assert (session["mode"], session["effort"]) == ("auto", "low")


def test_json_is_the_events_in_order_and_nothing_else(cli, model):
    model.script("one\u2028two")

    done = cli("run", "--json", input="from standard input")

    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert [event["seq"] for event in events] == list(range(2, len(events) + 2))
    data = {event["type"]: event["data"] for event in events}
    assert data["user/message"]["text"] == "from standard input"
    assert data["assistant/message"]["blocks"][0]["text"] == "one\u2028two"
    assert data["turn/end"]["outcome"] == "completed"
    assert (done.returncode, done.stderr) == (0, "")


async def test_continue_takes_the_folders_latest_session_and_session_any(
    cli, covey, model, project, tmp_path
):
    model.respond(lambda request: " ".join(request.user_texts))
    sessions = {}
    for name, folder in (("older", project), ("newer", project), ("elsewhere", tmp_path)):
        sessions[name] = await covey.create(folder)
        await sessions[name].run(name)

    assert cli("run", "-c", "more").stdout == "newer more\n"
    assert cli("run", "--session", sessions["older"].id[:8], "more").stdout == "older more\n"


def test_a_turn_that_hit_its_step_limit_fails_and_can_go_on(cli, model):
    model.script(Calls(call("glob", pattern="*")), "Nothing there.")

    stopped = cli("run", "look", "--max-steps", 1)
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert "step limit of 1" in stopped.stderr

    assert cli("run", "-c").stdout == "Nothing there.\n"


def test_without_a_terminal_an_ask_is_denied_and_both_are_told_the_flag(cli, model, project):
    model.script(Calls(call("write", path="a", content="b")), "I may not.")

    done = cli("run", "--mode", "ask", "write")

    assert done.returncode == 0
    assert not (project / "a").exists()
    for told in (done.stderr, model.requests[-1].results[0].text):
        assert "nobody to ask" in told
        assert "--mode auto" in told


def test_sigterm_stops_the_turn(cli, model):
    gate = Gate()
    model.script(Say("Half", gate))
    process = cli.start("run", "--json", "talk")
    gate.wait_reached()

    process.terminate()

    assert process.wait(30) == 130
    assert '"outcome":"cancelled"' in process.out
    assert process.err == "covey: Stopped. `covey run -c` goes on from here.\n"


def test_a_reader_that_leaves_causes_no_traceback(cli, model):
    model.script("unread")
    process = cli.start("run", "--json", "talk", stdout=subprocess.PIPE)

    process.stdout.close()

    assert (process.wait(30), process.err) == (1, "")


@pytest.mark.parametrize(
    ("args", "piped", "cause"),
    [
        ([], "", "Give a prompt"),
        (["-c"], "", "no session to continue"),
        (["-c", "--session", "a", "hi"], "", "not both"),
        (["--max-cost", "nan", "hi"], "", "--max-cost"),
        (["-C", "missing", "hi"], "", "missing"),
        ([], b"caf\xe9", "not UTF-8"),
        pytest.param([], "x" * (PROMPT_BYTES + 1), "prompt", id="too long"),
    ],
)
def test_wrong_usage_names_its_cause(cli, model, args, piped, cause):
    done = cli("run", *args, input=piped)

    assert (done.returncode, done.stdout, model.requests) == (2, "", [])
    assert cause in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has no such names")
def test_a_folder_whose_name_is_not_utf8_is_named(cli, project):
    folder = project / os.fsdecode(b"caf\xe9")
    folder.mkdir()

    done = cli("run", "hi", cwd=folder)

    assert done.returncode == 2
    assert r"caf\xe9' is not UTF-8" in done.stderr


def test_progress_has_each_file_of_a_patch_and_a_commands_description(cli, model):
    patch = "*** Begin Patch\n*** Add File: a\n+one\n*** Add File: b\n+two\n*** End Patch"
    listing = call("Bash", command="ls", description="List the files")
    model.script(Calls(call("apply_patch", input=patch), listing), "Done.")

    done = cli("run", "go")

    for progress in ("> apply_patch a, b", "+one", "+two", "> bash List the files · ls"):
        assert progress in done.stderr
