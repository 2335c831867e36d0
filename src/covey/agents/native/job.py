"""The `job` tool. The log has the state of each job, and the machine has its output."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from covey.agents.interface import Turn
from covey.agents.tools import Call, Output, Tool, ToolError
from covey.machine.tools import schema_of
from covey.protocol.content import ToolSpec
from covey.protocol.errors import CoveyError
from covey.protocol.events import Task
from covey.protocol.state import SessionState

DEFAULT_WAIT = 30
LONGEST_WAIT = 600
RECORD_SECONDS = 5
"""How long the end of a stopped job may take to reach the log."""


class JobArguments(msgspec.Struct):
    action: Literal["list", "read", "wait", "stop"] = "list"
    id: str = ""
    timeout: Annotated[float, Meta(description="Seconds to wait")] | None = None


JOB = ToolSpec(
    "job",
    "List background jobs, or read the new output of one, wait for it or stop it.",
    schema_of(JobArguments),
)


def job_tool(turn: Turn) -> Tool[JobArguments]:
    run = partial(_job, turn)
    return Tool(JOB.name, JOB.description, JobArguments, run, False, JOB.parameters)


async def _job(turn: Turn, arguments: JobArguments, call: Call) -> Output:
    await turn.commit()  # This brings in a job that an earlier call of the step has started.
    if arguments.action == "list":
        return Output(_listing(turn.session))
    if not arguments.id:
        raise ToolError(f"Give the id of the job to {arguments.action}.\n{_listing(turn.session)}")
    try:
        if arguments.action == "wait":
            timeout = DEFAULT_WAIT if arguments.timeout is None else arguments.timeout
            await _wait_for_end(turn, arguments.id, min(timeout, LONGEST_WAIT))
        elif arguments.action == "stop":
            await call.workspace.handle.stop_job(arguments.id)
            await _wait_for_end(turn, arguments.id, RECORD_SECONDS)
        # In this order, a job that is said to have ended has no output still to come.
        task = turn.session.task(arguments.id)
        news = await call.workspace.handle.read_job(arguments.id)
    except CoveyError as error:
        raise ToolError(f"{error.message}\n{_listing(turn.session)}") from error

    lines = [news.text.removesuffix("\n") or "[No new output.]"]
    if not news.whole:
        lines.append(f"[Output cut. Read or grep {news.log} for more.]")
    lines.append(f"[Job {task.task_id}: {_state(task)}.]")
    return Output("\n".join(lines))


async def _wait_for_end(turn: Turn, task_id: str, timeout: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            await turn.wait_until(lambda session: session.task(task_id).state != "running")


def _listing(session: SessionState) -> str:
    lines = [
        f"{task.task_id} ({_state(task)}): {' '.join(task.command.split())[:100]}"
        for task in sorted(session.tasks, key=lambda task: task.started_at)
    ]
    return "\n".join(lines) or "There are no jobs."


def _state(task: Task) -> str:
    if task.state == "exited":
        return "ended by a signal" if task.exit_code is None else f"exit code {task.exit_code}"
    return "lost when Covey ended" if task.state == "lost" else task.state
