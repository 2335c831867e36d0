"""Each occasion of a schedule runs once."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from covey import CoveyError
from covey.protocol.asks import Decision
from covey.protocol.methods import schedules as api
from covey.protocol.methods.notifications import NotificationAdd
from covey.protocol.methods.sessions import SessionDelete, SessionGet, SessionResume
from covey.testing import Calls, Gate, Say, Tokens, call
from tests.notifications.receiver import receiver  # noqa: F401
from tests.support import eventually, until
from tests.support.forge import begin_repository
from tests.support.machines import Box
from tests.support.waiting import first_ask
from tests.support.web import WebHost
from tests.worktrees.repositories import write

pytestmark = pytest.mark.filterwarnings("ignore:'imghdr' is deprecated")  # Apprise imports it

PARIS = ZoneInfo("Europe/Paris")
YEARLY = "0 0 1 1 *"


def milliseconds(moment):
    return round(moment.timestamp() * 1000)


def let_time_pass(home, days):
    """Make every schedule's next occasion lie that far back."""
    then = round((time.time() - days * 86_400) * 1000)
    with closing(sqlite3.connect(home.path / "covey.db", timeout=30)) as db, db:
        db.execute(
            "UPDATE schedules SET due_at = ?1, body = json_set(body, '$.next_at', ?1)", [then]
        )


def runs_of(web):
    return web.call("schedule.list")["schedules"][0]["runs"]


async def ended_run(client, number=1):
    async def ended():
        (schedule,) = (await client.call(api.ScheduleList())).schedules
        return [run for run in schedule.runs if run.number == number and run.outcome]

    return (await eventually(ended))[0]


@pytest.fixture
async def client(door):
    async with door.connect() as connected:
        yield connected


def test_missed_occasions_make_one_run_on_two_hosts_and_through_a_crash(cli, model, home, project):
    gate = Gate()
    model.script(Say("half", gate, " done"), "whole", "second")
    hosts = [WebHost(cli).start(), WebHost(cli).start()]
    hosts[0].call("schedule.create", cwd=str(project), prompt="tidy up", cron=YEARLY)
    let_time_pass(home, days=2_000)
    until(lambda: model.requests)

    let_time_pass(home, days=1)  # This occasion has to wait for the run.
    for host in hosts:
        host.kill()
    web = hosts[0].start()
    until(lambda: [run["outcome"] for run in runs_of(web)] == ["completed"] * 2)
    second, first = runs_of(web)
    assert first["endedAt"] <= second["startedAt"]
    assert len(web.call("session.list")["sessions"]) == 2
    assert [request.user_texts.count("tidy up") for request in model.requests] == [1, 1, 1]
    assert web.call("schedule.list")["schedules"][0]["nextTimes"][0] > time.time() * 1000


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (datetime(2027, 3, 27, 12), ["28 03:00", "29 02:30", "30 02:30"]),
        (datetime(2027, 10, 30, 12), ["31 02:30", "01 02:30", "02 02:30"]),
        (datetime(2027, 10, 31, 2, 10, fold=1), ["01 02:30", "02 02:30", "03 02:30"]),
    ],
    ids=["skipped", "repeated", "within the repeat"],
)
async def test_a_change_of_the_clocks_neither_skips_nor_repeats_a_run(covey, after, expected):
    start = milliseconds(after.replace(tzinfo=PARIS))
    times = (await covey.call(api.SchedulePreview("30 2 * * *", "Europe/Paris", start))).times
    assert [f"{datetime.fromtimestamp(each / 1000, PARIS):%d %H:%M}" for each in times] == expected


async def test_a_goal_has_its_budget_and_a_missing_folder_is_an_outcome(
    client,
    model,
    home,
    project,
    receiver,  # noqa: F811
):
    home.provider(price={"input": 1, "output": 0})
    home.configure(compaction={"automatic": False})
    model.respond(lambda request: Say("not yet", usage=Tokens(input=1_000_000, output=0)))
    request = api.ScheduleCreate(str(project), goal="win", check="false", cron=YEARLY, max_cost=2)
    schedule = await client.call(request)
    await client.call(api.ScheduleRun(schedule.schedule_id))
    run = await ended_run(client)
    assert (run.outcome, run.cost, len(model.requests)) == ("limit", 2, 2)

    await client.call(NotificationAdd(receiver.url))
    project.rename(project.with_name("moved"))
    let_time_pass(home, days=1)
    run = await ended_run(client, 2)
    assert run.outcome == "failed"
    assert str(project) in run.error
    (told,) = await eventually(lambda: receiver.messages)
    assert told["title"] == "Stopped early: win"
    assert run.error in told["message"]

    project.with_name("moved").rename(project)
    await client.call(SessionResume(run.session_id))
    await eventually(lambda: run.error in model.requests[-1].raw.decode())


async def test_a_hook_can_refuse_a_scheduled_goal(client, model, project):
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}
    write(Path.home(), {".claude/settings.json": json.dumps({"hooks": hooks})})
    schedule = await client.call(api.ScheduleCreate(str(project), goal="win", cron=YEARLY))
    with pytest.raises(CoveyError, match="A hook refused this prompt"):
        await client.call(api.ScheduleRun(schedule.schedule_id))
    assert not model.requests


async def test_a_schedule_made_again_under_its_key_gets_new_sessions(client, model, project):
    model.script("one", "two")
    request = api.ScheduleCreate(str(project), prompt="work", cron=YEARLY, key="nightly")
    sessions = set()
    for _ in range(2):
        schedule = await client.call(request)
        await client.call(api.ScheduleRun(schedule.schedule_id))
        sessions.add((await ended_run(client)).session_id)
        await client.call(api.ScheduleRemove(schedule.schedule_id))
    assert len(sessions) == 2


async def test_each_run_gets_a_worktree_on_its_machine_and_keeps_to_the_daily_budget(
    client, model, home, project, scratch
):
    home.provider(price={"input": 1, "output": 0})
    home.configure(compaction={"automatic": False}, limits={"daily_budget": 0.5})
    box = Box(home, scratch / "box")
    begin_repository(project)
    model.script(Say("done", usage=Tokens(input=1_000_000, output=0)))
    request = api.ScheduleCreate(f"box:{project}", prompt="work", cron=YEARLY, worktree=True)
    await client.call(request)
    runs = []
    for number in (1, 2, 3):
        let_time_pass(home, days=1)
        runs.append(await ended_run(client, number))
    box.kill_workers()
    assert [run.outcome for run in runs] == ["completed", "limit", "limit"]
    sessions = [await client.call(SessionGet(run.session_id)) for run in runs]
    assert {session.machine for session in sessions} == {"box"}
    assert len({session.worktree.path for session in sessions}) == 3


async def test_runs_do_not_overlap_and_a_deleted_session_holds_up_nothing(client, model, project):
    model.script(Say(Gate(), "never"), "done")
    schedule = await client.call(api.ScheduleCreate(str(project), prompt="work", cron=YEARLY))
    run = await client.call(api.ScheduleRun(schedule.schedule_id))
    with pytest.raises(CoveyError, match="still at work"):
        await client.call(api.ScheduleRun(schedule.schedule_id))
    await eventually(lambda: model.requests)
    await client.call(SessionDelete(run.session_id))
    await client.call(api.ScheduleRun(schedule.schedule_id))
    assert (await ended_run(client, 2)).outcome == "completed"
    assert (await ended_run(client, 1)).outcome == "deleted"


async def test_a_script_runs_once_in_an_existing_session(client, project):
    script = project / ".covey/scripts/count.py"
    script.parent.mkdir(parents=True)
    script.write_text("import sys\nopen('runs', 'a').write(sys.argv[1])\nsys.exit(3)\n")
    session = await client.create(project)
    at = milliseconds(datetime.now())
    await client.call(api.ScheduleCreate(session_id=session.id, script="count", args=["x"], at=at))
    run = await ended_run(client)
    assert (run.outcome, run.error) == ("failed", "The script exited with 3.")
    assert (project / "runs").read_text() == "x"
    assert (await client.call(api.ScheduleList())).schedules[0].next_times == []


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"cron": "61 * * * *"}, "Bad minute"),
        ({"cron": "* * * * * *"}, "It needs a minute"),
        ({"cron": YEARLY, "timezone": "Paris"}, "no time zone"),
        ({"at": 1_800_000_000}, "has passed"),
        ({}, "either a cron"),
        ({"cron": YEARLY, "agent": "nobody"}, "no agent"),
        ({"cron": YEARLY, "prompt": None, "goal": "x" * 10_001}, "goal.*10,000"),
    ],
)
async def test_what_could_never_run_is_refused_at_once(covey, project, fields, cause):
    with pytest.raises(CoveyError, match=cause):
        await covey.call(api.ScheduleCreate(str(project), **{"prompt": "work"} | fields))


async def test_an_agent_is_woken_and_must_ask_to_repeat_even_in_full_mode(client, model, project):
    model.script(Calls(call("wake_later", note="look at CI", minutes=0.001)), "Later.")
    model.script(Calls(call("wake_later", note="look again", cron="@hourly")), "Set.")
    session = await client.create(project)
    await session.prompt("watch CI")
    ask = await first_ask(session)
    assert "not the user's]\nlook at CI" in model.requests[-1].user_texts[-1]
    assert ask.request.target == "@hourly: look again"
    assert (await client.call(api.ScheduleList())).schedules == []

    await client.respond(ask.ask_id, Decision("allow"))
    await session.wait_idle()
    (schedule,) = (await client.call(api.ScheduleList())).schedules
    assert (schedule.by_agent, schedule.cron, schedule.session_id) == (True, "@hourly", session.id)


async def test_a_run_is_not_taken_for_the_persons_latest_session(
    cli, inline, model, background_host
):
    model.respond(lambda request: "Done.")
    cli("run", "my own work")
    added = await inline("schedule", "add", "--cron", "@daily", "tidy")
    await inline("schedule", "run", added.stdout.strip())
    until(lambda: len(model.requests) == 2)
    assert cli("run", "-c", "go on").returncode == 0
    assert model.requests[-1].user_texts == ["my own work", "go on"]


async def test_the_command_line_starts_a_host_and_keeps_no_credential(
    cli, inline, model, home, background_host
):
    model.script(Calls(call("bash", command="echo $SHADE")), "Done.")
    shell = {"SHADE": "teal", "DEPLOY_TOKEN": "a-very-secret-value"}
    schedule_id = cli("schedule", "add", "--cron", "@daily", "tidy", "up", env=shell).stdout.strip()
    assert cli("schedule", "run", schedule_id).returncode == 0
    until(lambda: len(model.requests) == 2)
    assert "teal" in model.requests[1].results[0].text
    assert not any(b"a-very-secret" in file.read_bytes() for file in home.path.glob("covey.db*"))
    assert "paused" in (await inline("schedule", "pause", schedule_id)).stdout
    await inline("schedule", "remove", schedule_id)
    assert json.loads((await inline("schedule", "list", "--json")).stdout) == []
