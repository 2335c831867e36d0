"""A suspended Covey harms no other, and loses nothing by its own pause."""

import signal
import sqlite3
import time
from contextlib import closing

import psutil

from covey.cli.event_loop import TICK_SECONDS
from covey.testing import Calls, call
from tests.support import until


def is_stopped(process):
    return psutil.Process(process.pid).status() == psutil.STATUS_STOPPED


def test_ctrl_z_never_leaves_the_database_locked(cli, home, model):
    model.script(*(Calls(call("glob", pattern=f"*{n}")) for n in range(2000)))
    run = cli.start("run", "loop")
    until(lambda: model.requests)
    with closing(sqlite3.connect(home.path / "covey.db", timeout=0)) as other:
        for _ in range(20):
            until(lambda: is_locked(other))
            run.send_signal(signal.SIGTSTP)
            until(lambda: is_stopped(run))
            assert not is_locked(other)
            run.send_signal(signal.SIGCONT)
    run.destroy()


def is_locked(db):
    try:
        db.executescript("BEGIN IMMEDIATE; ROLLBACK")
    except sqlite3.OperationalError:
        return True
    return False


def test_a_command_does_not_time_out_while_covey_is_suspended(cli, model, project):
    """It prints more than a pipe holds, so it cannot even finish until Covey reads again."""
    timeout = 2 * TICK_SECONDS
    command = "touch started; until [ -e go ]; do sleep 0.01; done; seq 100000; echo ALL DONE"
    model.script(Calls(call("bash", command=command, timeout=timeout)), "ok")
    run = cli.start("run", "go")
    until((project / "started").exists)
    run.send_signal(signal.SIGSTOP)
    deadline = time.monotonic() + timeout + TICK_SECONDS
    until(lambda: is_stopped(run))
    (project / "go").touch()
    until(lambda: time.monotonic() > deadline)
    run.send_signal(signal.SIGCONT)
    assert run.wait() == 0
    assert b"ALL DONE" in model.requests[-1].raw.rpartition(b"99999")[2]
    assert b"imed out" not in model.requests[-1].raw
