import sys
from pathlib import Path

import msgspec
import pytest

from covey.agents.native.job import JOB
from covey.machine.local.tools.bash import BASH
from covey.protocol.events import ToolResult
from covey.protocol.methods.sessions import SessionCancel
from covey.testing import Calls, Say, call
from tests.shell.sleeper import linux_only
from tests.support import eventually, history


async def test_a_command_runs_in_the_folder_with_both_streams_in_order(either_way, bash, project):
    result = await bash("pwd; echo two >&2; echo 三")
    assert (result.text, result.state) == (f"{project}\ntwo\n三", "done")


async def test_an_exit_code_is_reported(either_way, bash):
    result = await bash("echo no; exit 3")
    assert (result.text, result.state) == ("no\n[Exit code 3.]", "failed")


async def test_a_syntax_error_quotes_the_command_as_it_was_given(either_way, bash):
    result = await bash("echo a )")
    assert result.text.endswith("line 1: `echo a )'\n[Exit code 2.]")


async def test_a_signal_is_not_taken_for_an_exit_code(bash):
    result = await bash("kill -KILL $$")
    assert "signal 9" in result.text
    assert "Exit code" not in result.text


async def test_a_command_can_time_out_and_still_exit_with_zero(bash, sleeper):
    result = await bash(f"trap 'exit 0' TERM; echo so far; {sleeper} & wait", timeout=0.5)
    assert result.state == "failed"
    assert result.text.startswith("so far\n[Timed out after 0.5 s")
    assert "[Exit code 0.]" in result.text
    assert not sleeper.count()


@linux_only
async def test_a_timeout_ends_processes_that_resist(either_way, bash, sleeper):
    result = await bash(f"trap '' TERM; env -i setsid {sleeper} & {sleeper}", timeout=0.2)
    assert "Timed out" in result.text
    assert not sleeper.count()


@linux_only
async def test_a_cancel_ends_the_whole_tree_and_keeps_the_output(
    either_way, covey, session, model, sleeper
):
    command = f"trap '' TERM; echo begun-$((6*7)); (setsid {sleeper} &); {sleeper}"
    model.script(Calls(call("bash", command=command)))
    await session.prompt("go")
    await eventually(lambda: sleeper.count() == 2)
    await covey.call(SessionCancel(session_id=session.id))
    await session.wait_idle()
    assert not sleeper.count()
    (result,) = await history(covey, session.id, ToolResult)
    assert "begun-42" in result.text


async def test_there_is_no_input_and_no_terminal(either_way, bash):
    result = await bash("cat; read -r line; echo read=$?; (: </dev/tty) 2>/dev/null || echo no tty")
    assert result.text == "read=1\nno tty"


async def test_git_does_not_wait_for_an_editor(git, environment, project, bash):
    environment["EDITOR"] = environment["GIT_EDITOR"] = "sleep 300;"
    git(project, "init")
    git(project, "commit", "--allow-empty", "-m", "first")
    assert (await bash("git commit --amend --allow-empty && git log", timeout=20)).state == "done"


@pytest.fixture
def secrets_in_the_environment(environment, home):
    home.provider(api_key_env="SCRIPTED_KEY")
    environment.update(SCRIPTED_KEY="hush-1", OPENAI_API_KEY="hush-2", COVEY_TOKEN="hush-3")
    environment.update(VIRTUAL_ENV=sys.prefix, ORDINARY="kept")
    environment["PATH"] = f"{sys.prefix}/bin:{environment['PATH']}"


async def test_keys_and_coveys_own_environment_are_not_inherited(secrets_in_the_environment, bash):
    text = (await bash("env")).text
    assert "ORDINARY=kept" in text
    assert "hush" not in text
    assert "VIRTUAL_ENV" not in text
    assert f"{sys.prefix}/bin" not in text


@pytest.fixture
def activated(environment, project):
    environment["VIRTUAL_ENV"] = str(project / ".venv")
    environment["PATH"] = f"{project}/.venv/bin:{environment['PATH']}"


async def test_the_projects_virtual_environment_is_inherited(activated, project, bash):
    result = await bash('echo "$VIRTUAL_ENV ${PATH%%:*}"')
    assert result.text == f"{project}/.venv {project}/.venv/bin"


async def test_a_command_longer_than_any_argument_runs(either_way, bash, project):
    body = "é$x'\\\n" * 40_000
    result = await bash(f"cat > big <<'END'\n{body}END\nexit 4")
    assert result.text == "[Exit code 4.]"
    assert (project / "big").read_text(encoding="utf-8") == body


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"command": "touch ran\0"}, "NUL"),
        ({"command": " "}, "empty"),
        ({"command": "touch ran", "timeout": -1}, "positive"),
    ],
)
async def test_a_command_that_cannot_run_says_why(use_tool, project, arguments, complaint):
    result = await use_tool("bash", **arguments)
    assert result.state == "failed"
    assert complaint in result.text
    assert not (project / "ran").exists()


async def test_a_folder_that_has_gone_is_named(session, model, covey, project):
    commands = [call("bash", command='rmdir "$PWD"'), call("bash", command="true")]
    model.script(Calls(*commands), Say("done"))
    await session.run("go")
    assert (
        f"{project} was moved or removed" in (await history(covey, session.id, ToolResult))[-1].text
    )


@linux_only
async def test_commands_leave_no_descriptors_behind(either_way, bash):
    def pipes_and_pidfds():
        names = [str(link.resolve()) for link in Path("/proc/self/fd").iterdir()]
        return sum("pipe:" in name or "pidfd" in name or name.endswith(".log") for name in names)

    await bash("true")
    before = pipes_and_pidfds()
    await bash("seq 100000; exit 1")
    await bash("true", background=True)
    await eventually(lambda: pipes_and_pidfds() <= before)


def test_the_two_tools_cost_little_of_the_prompt():
    assert len(msgspec.json.encode([BASH.spec.spec, JOB])) < 1000
