"""The `bash` tool."""

import re
import signal
from collections.abc import Iterator
from functools import partial
from typing import Annotated

import msgspec
from msgspec import Meta

from covey.tools.interface import Call, Output, Tool, ToolError
from covey.tools.needs import RunCommand
from covey.workspace.shell import CommandResult, LaunchError

DEFAULT_TIMEOUT = 120
LONGEST_TIMEOUT = 3600

_ASK = "If it is needed, run the command again with outside_sandbox=true, which asks the user."
_BLOCKED_WRITE = re.compile(r"read-only file system|resource busy|\bEROFS\b|\bEBUSY\b", re.I)
_NO_CREDENTIALS = re.compile(r"Host key verification failed|Permission denied \(publickey")
_NO_NETWORK = re.compile(r"not resolve|name resolution|network is unreachable|EAI_AGAIN", re.I)


class BashArguments(msgspec.Struct):
    command: str
    timeout: Annotated[float, Meta(description=f"Seconds, default {DEFAULT_TIMEOUT}")] | None = None
    background: Annotated[bool, Meta(description="Run as a job, with no timeout")] = False
    outside_sandbox: Annotated[bool, Meta(description="Only if the sandbox blocked it")] = False


async def _bash(arguments: BashArguments, call: Call) -> Output:
    command = arguments.command
    if not command.strip():
        raise ToolError("The command is empty.")
    if "\0" in command:
        raise ToolError(r"A command cannot hold a NUL character. To print one, use printf '\0'.")
    timeout = min(arguments.timeout or DEFAULT_TIMEOUT, LONGEST_TIMEOUT)
    if timeout < 0:
        raise ToolError("The timeout must be a positive number of seconds.")

    need = RunCommand(command, arguments.outside_sandbox)
    confinement = await call.approve(need)
    shell, begin = call.workspace.shell, partial(call.begin, need)
    try:
        if arguments.background:
            result = await shell.start(command, confinement, show=call.stream, first=begin)
        else:
            result = await shell.run(
                command, confinement, timeout=timeout, show=call.stream, first=begin
            )
    except LaunchError as error:
        raise ToolError(str(error)) from error

    notes = list(_notes(result, timeout, background=arguments.background))
    if confinement != "none":
        notes += _sandbox_notes(result, network=shell.network)
    parts = [result.output.text.removesuffix("\n"), *(f"[{note}]" for note in notes)]
    failed = result.timed_out or bool(result.exit_code or result.signal)
    return Output("\n".join(filter(None, parts)) or "[No output.]", failed=failed)


def _notes(result: CommandResult, timeout: float, *, background: bool) -> Iterator[str]:
    if not result.output.whole:
        rest = f"The rest could not be saved: {result.log_error}."
        rest = rest if result.log_error else f"Read or grep {result.log} for more."
        yield f"Output cut: it was {result.size:,} bytes. {rest}"
    if result.timed_out:
        yield f"Timed out after {timeout:g} s. Give it a longer timeout, or use background=true."
    if result.signal:
        yield f"Ended by signal {result.signal} ({signal.strsignal(result.signal)})."
    if result.exit_code or (result.exit_code == 0 and (result.timed_out or background)):
        yield f"Exit code {result.exit_code}."
    if result.job and background:
        yield f"Started job {result.job.task_id}."
    elif result.job:
        yield f"It left processes running, which are now job {result.job.task_id}."


def _sandbox_notes(result: CommandResult, *, network: bool) -> Iterator[str]:
    """The kernel does not say what it refused, so this goes by the command's own complaints."""
    text = result.output.text
    if blocked := [line for line in text.split("\n") if _BLOCKED_WRITE.search(line)]:
        yield f"The sandbox seems to have blocked a write: {blocked[0].strip()[:500]}. {_ASK}"
    if _NO_CREDENTIALS.search(text):
        yield f"The sandbox hides ~/.ssh. {_ASK}"
    if not network and _NO_NETWORK.search(text):
        yield f"The sandbox has no network. {_ASK}"


BASH = Tool(
    name="bash",
    description=(
        "Run a command in a fresh shell in the working folder, with no stdin or terminal. "
        "Long output is cut, and saved to a file."
    ),
    arguments=BashArguments,
    run=_bash,
    read_only=False,
)
