"""Teams across processes, and their deaths."""

import signal

from covey.testing import Calls, Gate, Say, call
from tests.support import until
from tests.support.cast import spawn


def members(web):
    """Oldest first."""
    return sorted(web.call("session.list")["sessions"], key=lambda each: each["createdAt"])


def test_covey_run_lasts_until_the_team_is_done(cli, cast):
    cast.role("lead", spawn("worker"), *[lambda r: "final" if "Reply" in r.prompt else "wait"] * 2)
    assert cli("run", "lead").stdout.strip() == "final"


def test_a_waiting_team_goes_on_after_the_host_is_killed(web, project, cast):
    gate = Gate()
    cast.role("lead", spawn("worker"), "waiting")
    cast.role("worker", Say(gate))
    web.call("session.create", cwd=str(project), prompt="lead")
    gate.wait_reached()
    until(lambda: members(web)[0]["status"] == "waiting_for_children")
    web.restart()
    until(lambda: members(web)[0]["status"] == "idle")
    assert [text for text in cast.heard("lead") if "Reply from" in text] == [cast.heard("lead")[-1]]
    assert "completed]\nworker is done" in cast.heard("lead")[-1]


def test_the_team_of_a_killed_run_is_stopped_not_adopted(web, cli, cast):
    gate = Gate()
    cast.role("lead", spawn("worker"), "waiting")
    cast.role("worker", Say(gate))
    run = cli.start("run", "lead")
    gate.wait_reached()
    until(lambda: members(web)[0]["status"] == "waiting_for_children")
    run.send_signal(signal.SIGKILL)
    until(lambda: all(each["stopped"] and each["status"] == "idle" for each in members(web)))
    assert len(cast.requests["lead"]) == 2


def test_a_waiting_lead_stays_with_its_process_when_another_wakes_it(web, cli, cast):
    gate = Gate()
    cast.role("lead", spawn("worker"), "waiting", Calls(call("bash", command="echo $RUNNER")))
    cast.role("worker", Say(gate))
    run = cli.start("run", "lead", env={"RUNNER": "the terminal"})
    gate.wait_reached()
    until(lambda: members(web)[0]["status"] == "waiting_for_children")
    web.call("session.cancel", sessionId=members(web)[1]["sessionId"])
    assert run.wait(30) == 0
    assert "the terminal" in cast.requests["lead"][-1].results[0].text
