"""`covey schedule`."""

import os
from datetime import datetime
from typing import Any, get_args

import click

from covey.cli.background import running_hosts, shell_environment
from covey.cli.embedded import with_any_host
from covey.cli.finding import find_session
from covey.cli.output import local_time, note, one_line, say, say_json
from covey.client.client import Client
from covey.common.locations import with_machine
from covey.common.time_zones import local_time_zone, time_zone
from covey.protocol.base import Effort, Mode, now
from covey.protocol.methods import schedules as api
from covey.protocol.methods.schedules import Schedule, ScheduledRun
from covey.settings.home import Home

RUNS_SHOWN = 3


@click.group(short_help="Run a prompt, a goal or a script later, or by cron.")
def schedule() -> None:
    """Schedules run in the home's host. `add` and `run` start one in the background if need be."""


@schedule.command()
@click.argument("words", metavar="PROMPT", nargs=-1)
@click.option("--cron", metavar="EXPRESSION", help="Repeat, as with '0 3 * * 1-5' or @daily.")
@click.option(
    "--at",
    metavar="TIME",
    type=click.DateTime(["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M"]),
    help="Run once, as at '2027-01-31 09:00'.",
)
@click.option("--timezone", metavar="ZONE", help="Such as Europe/Paris. By default, your own.")
@click.option("--goal", "is_goal", is_flag=True, help="Keep working until PROMPT is met.")
@click.option("--check", metavar="COMMAND", help="The command whose success meets the goal.")
@click.option("--script", metavar="FILE", help="Run this script, with PROMPT as its arguments.")
@click.option("--session", metavar="ID", help="Run in this session, and not in a new one.")
@click.option("-C", "folder", metavar="DIR", help="Work in this folder.")
@click.option("--machine", metavar="NAME", help="Work on this machine.")
@click.option("--worktree", is_flag=True, help="Give each run a new git worktree and branch.")
@click.option("--title", help="Name it and its sessions so.")
@click.option("-m", "--model", metavar="PROVIDER/MODEL", help="Use this model.")
@click.option("--agent", metavar="NAME", help="Use this agent, such as claude or codex.")
@click.option("--role", metavar="NAME", help="Start in this role, such as explorer or reviewer.")
@click.option("--mode", type=click.Choice(get_args(Mode)), help="What runs without asking.")
@click.option("--effort", type=click.Choice(get_args(Effort)), help="How hard the model thinks.")
@click.option(
    "--max-cost",
    metavar="USD",
    type=click.FloatRange(0, 1e9, min_open=True),
    default=api.DEFAULT_MAX_COST,
    show_default=True,
    help="What each run may cost, children included.",
)
def add(
    words: tuple[str, ...],
    at: datetime | None,
    timezone: str | None,
    is_goal: bool,
    script: str | None,
    session: str | None,
    folder: str | None,
    **passed_on: Any,
) -> None:
    """Add a schedule, and print its id."""
    if session is not None and folder is not None:
        raise click.UsageError("--session runs in that session's folder, so leave out -C.")
    request = api.ScheduleCreate(timezone=timezone or local_time_zone(), **passed_on)
    if at and request.timezone:
        request.at = round(at.replace(tzinfo=time_zone(request.timezone)).timestamp() * 1000)
    if script is not None:
        request.script, request.args = script, list(words)
    elif is_goal or request.check:
        request.goal = " ".join(words)
    else:
        request.prompt = " ".join(words)
    if session is None and request.machine:
        request.cwd = folder or "~"
    elif session is None:
        request.cwd, request.env = os.path.abspath(folder or "."), shell_environment()
        if not (request.model or request.role):
            request.model = os.environ.get("COVEY_MODEL") or None

    async def work(client: Client) -> Schedule:
        if session is not None:
            request.session_id = (await find_session(client, session)).session_id
        return await client.call(request)

    added = with_any_host(work, lasting=True)
    say(added.schedule_id)
    note(_describe(added))


@schedule.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print them as JSON.")
def list_schedules(as_json: bool) -> None:
    """Show each schedule with its next times and latest runs."""
    schedules = with_any_host(lambda client: client.call(api.ScheduleList())).schedules
    if as_json:
        say_json(schedules)
        return
    say("\n\n".join(map(_describe, schedules)) or "There are no schedules.")
    has_host = os.environ.get("COVEY_URL") or running_hosts(Home.locate())
    if not has_host and any(each.next_times for each in schedules):
        note("\nNo host is running, so nothing will start. `covey web` starts one.")


@schedule.command()
@click.argument("schedule_id", metavar="ID")
def run(schedule_id: str) -> None:
    """Start a run now, and print its session's id."""
    started = with_any_host(lambda client: client.call(api.ScheduleRun(schedule_id)), lasting=True)
    say(started.session_id or "")
    note(f"Follow it with: covey attach {started.session_id}")


@schedule.command()
@click.argument("schedule_id", metavar="ID")
def pause(schedule_id: str) -> None:
    """Let its occasions pass."""
    _set_paused(schedule_id, paused=True)


@schedule.command()
@click.argument("schedule_id", metavar="ID")
def resume(schedule_id: str) -> None:
    """Run it again from its next occasion."""
    _set_paused(schedule_id, paused=False)


@schedule.command()
@click.argument("schedule_id", metavar="ID")
def remove(schedule_id: str) -> None:
    """Remove a schedule. Its sessions stay."""
    with_any_host(lambda client: client.call(api.ScheduleRemove(schedule_id)))


def _set_paused(schedule_id: str, *, paused: bool) -> None:
    request = api.ScheduleUpdate(schedule_id, paused=paused)
    say(_describe(with_any_host(lambda client: client.call(request))))


def _describe(schedule: Schedule) -> str:
    when = f"{schedule.cron} ({schedule.timezone})" if schedule.cron else "once"
    folder = with_machine(schedule.machine, schedule.cwd)
    place = f"session {schedule.session_id}" if schedule.session_id else folder
    lines = [
        f"{schedule.schedule_id}  {one_line(schedule.title)}",
        f"{schedule.work.kind}, {when}, in {one_line(place)}, up to ${schedule.max_cost:g} a run",
        _outlook(schedule),
        *map(_describe_run, schedule.runs[:RUNS_SHOWN]),
    ]
    return "\n  ".join(lines)


def _outlook(schedule: Schedule) -> str:
    if not schedule.next_times:
        return "paused" if schedule.paused else "done"
    times = ("due now" if time <= now() else local_time(time) for time in schedule.next_times)
    return f"next: {', '.join(times)}"


def _describe_run(run: ScheduledRun) -> str:
    parts = [
        f"{local_time(run.started_at)}: {run.outcome or 'running'}",
        None if run.cost is None else f"${run.cost:,.2f}",
        run.session_id and f"session {run.session_id}",
        run.error and one_line(run.error),
    ]
    return ", ".join(filter(None, parts))
