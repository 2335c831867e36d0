"""The `job` tool."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from covey.machine.local.calls import BuiltinTool, LocalCall
from covey.machine.local.shell import Shell
from covey.machine.tools import Output, ToolError
from covey.protocol.errors import CoveyError
from covey.protocol.events import Task

DEFAULT_WAIT = 30
LONGEST_WAIT = 600


class JobArguments(msgspec.Struct):
    action: Literal["list", "read", "wait", "stop"] = "list"
    id: str = ""
    timeout: Annotated[float, Meta(description="Seconds to wait")] | None = None


async def _job(arguments: JobArguments, call: LocalCall) -> Output:
    shell = call.access.shell
    if arguments.action == "list":
        return Output(_listing(shell))
    if not arguments.id:
        raise ToolError(f"Give the id of the job to {arguments.action}.\n{_listing(shell)}")
    try:
        if arguments.action == "wait":
            timeout = DEFAULT_WAIT if arguments.timeout is None else arguments.timeout
            await shell.wait_for_job(arguments.id, min(timeout, LONGEST_WAIT))
        elif arguments.action == "stop":
            await shell.stop_job(arguments.id)
        news = shell.read_job(arguments.id)
    except CoveyError as error:
        raise ToolError(f"{error.message}\n{_listing(shell)}") from error

    lines = [news.output.text.removesuffix("\n") or "[No new output.]"]
    if not news.output.whole:
        lines.append(f"[Output cut. Read or grep {news.log} for more.]")
    lines.append(f"[Job {news.task.task_id}: {_state(news.task)}.]")
    return Output("\n".join(lines))


def _listing(shell: Shell) -> str:
    lines = [
        f"{task.task_id} ({_state(task)}): {' '.join(task.command.split())[:100]}"
        for task in shell.list_jobs()
    ]
    return "\n".join(lines) or "There are no jobs."


def _state(task: Task) -> str:
    if task.state == "exited":
        return "ended by a signal" if task.exit_code is None else f"exit code {task.exit_code}"
    return "lost when Covey ended" if task.state == "lost" else task.state


JOB = BuiltinTool(
    name="job",
    description="List background jobs, or read the new output of one, wait for it or stop it.",
    arguments=JobArguments,
    run=_job,
    read_only=False,
)
