import resource
import sqlite3
import sys
from contextlib import closing

import pytest

from covey.testing import Calls, Gate, Say, call
from tests.shell.sleeper import children_with, linux_only
from tests.support import until
from tests.support.processes import is_running

RLIMIT_LOCKS = 10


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


def test_a_waiting_shell_runs_nothing_once_covey_and_its_guardian_are_gone(
    cli, model, home, project
):
    gate = Gate()
    first = Calls(call("glob", pattern="*"))  # a provider's first answer takes a commit of its own
    model.script(first, Calls(gate, call("bash", command="touch unrecorded")))
    covey = cli.start("run", "go")
    until(lambda: len(model.requests) == 2)
    with closing(sqlite3.connect(home.path / "covey.db")) as db:
        db.execute("BEGIN IMMEDIATE")  # so that the call's start cannot be committed
        gate.release()
        [shell] = until(lambda: children_with(covey.pid, "touch unrecorded"))
        children_with(covey.pid, "covey-guardian")[0].kill()
        covey.kill()
        until(lambda: not is_running(shell.pid))
    assert not (project / "unrecorded").exists()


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
