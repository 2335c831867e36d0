import os
import resource
import sys

import pytest

from covey.machine.local.children.guardian import Guardian
from covey.machine.local.commands.command import Command
from covey.machine.local.commands.output import Output
from covey.machine.secrets.masking import Masker
from covey.testing import Calls, Say, call
from tests.shell.sleeper import children_with, linux_only
from tests.support import until

RLIMIT_LOCKS = 10

in_coveys_process = pytest.mark.skipif(
    "config.option.worker", reason="It needs the host itself to be the commands' parent."
)


def forbid_marks():
    """Leaves Linux with process groups alone, as macOS is."""
    if sys.platform == "linux":
        resource.setrlimit(RLIMIT_LOCKS, (0, 0))


@linux_only
def test_no_process_survives_a_killed_covey(either_way, cli, model, sleeper):
    daemon = f"(env -i setsid {sleeper} </dev/null >/dev/null 2>&1 &)"
    model.script(
        Calls(
            call("bash", command=str(sleeper), background=True),
            call("bash", command=daemon),
            call("bash", command=f"trap '' TERM HUP; {daemon}; {sleeper}"),
        )
    )
    covey = cli.start("run", "go")
    until(lambda: sleeper.count() == 4)
    covey.kill()
    until(lambda: not sleeper.count())


async def test_a_shell_that_is_never_released_runs_nothing(project, scratch):
    guardian = Guardian(scratch / "children")
    output = Output(scratch / "output.log", lambda _: False)
    command = Command(
        guardian,
        "touch ran",
        output,
        cwd=project,
        environment=os.environ,
        sandbox=None,
        masker=Masker(),
    )
    command.close()  # closes the gate's pipe, as Covey's death would
    assert await command.child.wait_for_exit(30)
    await guardian.close()
    assert not (project / "ran").exists()


@in_coveys_process
def test_a_command_that_kills_covey_at_once_dies_with_it(cli, model, sleeper, home):
    model.script(Calls(call("bash", command=f"kill -KILL $PPID; {sleeper}")))
    assert cli("run", "go").returncode == -9
    until(lambda: not list((home.path / "children").iterdir()))
    assert not sleeper.count()


def test_process_groups_do_where_there_are_no_marks(cli, model, sleeper, home):
    model.script(Calls(call("bash", command=f"{sleeper} &"), call("bash", command=str(sleeper))))
    covey = cli.start("run", "go", preexec_fn=forbid_marks)
    until(lambda: sleeper.count() == 2)
    until(lambda: len(list(home.path.glob("children/*/*.group"))) == 2)
    covey.kill()
    until(lambda: not sleeper.count())


@pytest.mark.parametrize("prepare", [pytest.param(None, marks=linux_only), forbid_marks])
@in_coveys_process
def test_the_next_covey_ends_what_a_killed_guardian_left(cli, model, sleeper, home, prepare):
    model.script(Calls(call("bash", command=f"{sleeper}; :")), Say("hello"))
    covey = cli.start("run", "go", preexec_fn=prepare)
    until(sleeper.count)
    until(lambda: prepare is None or list(home.path.glob("children/*/*.group")))
    children_with(covey.pid, "covey-guardian")[0].kill()
    covey.kill()
    covey.wait()
    assert sleeper.count()

    assert cli("run", "hi").returncode == 0
    until(lambda: not sleeper.count())
