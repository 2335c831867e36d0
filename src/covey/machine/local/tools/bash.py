"""The `bash` tool."""

import re
import signal
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from covey.machine import patches
from covey.machine.local.calls import BuiltinTool, LocalCall
from covey.machine.local.network.egress import NetworkTerms, why_unreachable
from covey.machine.local.sandbox.masks import MaskError
from covey.machine.local.secrets.variables import credentials_in
from covey.machine.local.shell import CommandResult, LaunchError, Shell
from covey.machine.local.tools.patch import ApplyPatch, apply_patch
from covey.machine.needs import RunCommand
from covey.machine.patches import ShellPatch
from covey.machine.secrets.masking import HOW_TO_ASK
from covey.machine.tools import DeniedError, Output, ToolError, attempt

DEFAULT_TIMEOUT = 120
LONGEST_TIMEOUT = 3600

_WAKE = "A job whose result wakes you, so you may end your turn. For builds, never servers"
_ASK = "If it is needed, run the command again with outside_sandbox=true, which asks the user."
_ALLOW = "To allow it for good, they can use /add-dir, or sandbox.writable in config.toml."
_BLOCKED_WRITE = re.compile(r"read-only file system|resource busy|\bEROFS\b|\bEBUSY\b", re.I)
_BLOCKED_FILE = re.compile(
    rf"{_BLOCKED_WRITE.pattern}|permission denied|EACCES|unsupported file type|only add regular",
    re.I,
)
_RUNS_PATCH = re.compile(r"(^|[;&|({])[ \t]*apply_?patch\b.*\n?\Z", re.M)
_LISTS_VARIABLES = re.compile(r"(^|[;&|(])\s*(env|printenv|export( -p)?)\s*($|[;&|)>])", re.M)
_NO_LOGIN = re.compile(
    r"\b40[17] (Unauthorized|Proxy|Client Error)|\bE40[13]\b|ENEEDAUTH|authentication failed"
    r"|(locate|load|find) credentials|\bauth login|could not read Username|Host key verification"
    r"|Permission denied \(publickey|failed to sign|No secret key|failed to write commit object"
    r"|gpg-agent|authentication agent|connecting to agent",
    re.I,
)


class BashArguments(msgspec.Struct):
    command: str
    description: Annotated[str, Meta(description="A few words for the user")] | None = None
    timeout: Annotated[float, Meta(description=f"Seconds, default {DEFAULT_TIMEOUT}")] | None = None
    background: Annotated[bool, Meta(description="Run as a job, with no timeout")] = False
    wake: Annotated[bool, Meta(description=_WAKE)] = False
    outside_sandbox: Annotated[bool, Meta(description="Only if the sandbox blocked it")] = False


async def _bash(arguments: BashArguments, call: LocalCall) -> Output:
    if found := _leading_patch(arguments.command):
        return await _patch_and_run(found, arguments, call)
    return await _run(arguments.command, arguments, call)


def _leading_patch(command: str) -> ShellPatch | None:
    """Covey applies a patch itself, so one anywhere else in a command cannot run in its turn."""
    if patches.BEGIN not in command:
        return None
    found = patches.patch_in_command(command)
    rest = found.rest if found else command
    if patches.BEGIN in rest and _RUNS_PATCH.search(rest.partition(patches.BEGIN)[0]):
        raise ToolError(
            "Not run: apply_patch must come first in a command, or after one cd, and be written "
            "as apply_patch <<'EOF'. Run what comes before it in a call of its own."
        )
    return found


async def _patch_and_run(found: ShellPatch, arguments: BashArguments, call: LocalCall) -> Output:
    if not found.rest:
        return await apply_patch(ApplyPatch(found.patch), call)
    # A command that would be denied must not leave half of the call done.
    await call.check(RunCommand(found.rest, arguments.outside_sandbox))
    try:
        patched = await apply_patch(ApplyPatch(found.patch), call)
    except ToolError as error:
        raise ToolError(f"{error}\n[The rest of the command was not run.]") from None
    try:
        ran = await attempt("bash", _run(found.rest, arguments, call))
    except DeniedError as denial:
        ran = Output(f"[The rest of the command was not run.] {denial}", failed=True)
    return replace(patched, text=f"{patched.text}\n[Then:]\n{ran.text}", failed=ran.failed)


async def _run(command: str, arguments: BashArguments, call: LocalCall) -> Output:
    if not command.strip():
        raise ToolError("The command is empty.")
    if "\0" in command:
        raise ToolError(r"A command cannot hold a NUL character. To print one, use printf '\0'.")
    timeout = min(arguments.timeout or DEFAULT_TIMEOUT, LONGEST_TIMEOUT)
    if timeout < 0:
        raise ToolError("The timeout must be a positive number of seconds.")

    confinement = await call.require(RunCommand(command, arguments.outside_sandbox))
    shell = call.access.shell
    credentials = credentials_in(call.mode, outside_sandbox=arguments.outside_sandbox)
    background = arguments.background or arguments.wake
    start = partial(shell.start, attached=arguments.wake)
    run = start if background else partial(shell.run, timeout=timeout)
    try:
        result = await run(command, confinement, show=call.stream, credentials=credentials)
    except LaunchError as error:
        raise ToolError(str(error)) from error

    notes = list(_notes(result, timeout, background=background))
    if by_rules := await _rule_notes(shell, command, result):
        notes += by_rules
    elif confinement != "none":
        notes += _sandbox_notes(result, network=shell.network)
    withheld = shell.variables.withheld_from(command, credentials)
    notes += _credential_notes(command, result, list(withheld))
    parts = [result.output.text.removesuffix("\n"), *(f"[{note}]" for note in notes)]
    failed = result.timed_out or bool(result.exit_code or result.signal or result.not_kept)
    return Output("\n".join(filter(None, parts)) or "[No output.]", failed=failed)


def _notes(result: CommandResult, timeout: float, *, background: bool) -> Iterator[str]:
    if not result.output.whole:
        rest = f"The rest could not be saved: {result.log_error}."
        rest = rest if result.log_error else f"Read or grep {result.log} for more."
        yield f"Output cut: it was {result.size:,} bytes. {rest}"
    if result.timed_out:
        remedy = "Give it a longer timeout, or use wake=true (for a server, background=true)."
        yield f"Timed out after {timeout:g} s. {remedy}"
    if result.signal:
        yield f"Ended by signal {result.signal} ({signal.strsignal(result.signal)})."
    if result.exit_code or (result.exit_code == 0 and (result.timed_out or background)):
        yield f"Exit code {result.exit_code}."
    if result.job and background:
        if not result.job.attached and result.exit_code is None:
            yield "Without wake=true, its end will not wake you."
        yield f"Started job {result.job.task_id}."
        if result.job.attached:
            yield "Its result will come as a message. Do other work, or end your turn."
    elif result.job:
        yield f"It left processes running, which are now job {result.job.task_id}."


async def _rule_notes(shell: Shell, command: str, result: CommandResult) -> list[str]:
    """Leaving the sandbox would not help with a file that a rule denies, so say which it is."""
    complaints = [line for line in result.output.text.split("\n") if _BLOCKED_FILE.search(line)]
    if not complaints:
        return []
    with suppress(MaskError):
        denials = (await shell.find_masks(command, True)).explain("\n".join(complaints))
        return [f"{denial} Do not work around it." for denial in denials]
    return []


def _credential_notes(command: str, result: CommandResult, withheld: list[str]) -> Iterator[str]:
    """Name the withheld variables that the command uses or misses, or all if it may need any."""
    text = result.output.text
    words = set(re.findall(r"\w+", f"{command}\n{text if result.exit_code else ''}"))
    if _LISTS_VARIABLES.search(command) or (result.exit_code and _NO_LOGIN.search(text)):
        words.update(withheld)
    if names := [name for name in withheld if name in words]:
        yield f"Credentials withheld from this command: {', '.join(names)}. {HOW_TO_ASK}"


def _sandbox_notes(result: CommandResult, *, network: bool | NetworkTerms) -> Iterator[str]:
    """Hints on what the sandbox blocked. Only the command's own complaints can tell that."""
    text = result.output.text
    if blocked := [line for line in text.split("\n") if _BLOCKED_WRITE.search(line)]:
        complaint = blocked[0].strip()[:500]
        yield f"The sandbox seems to have blocked a write: {complaint}. {_ASK} {_ALLOW}"
    if result.exit_code and _NO_LOGIN.search(text):
        hidden = "~/.ssh, ~/.gnupg, their agents, and logins such as those in ~/.npmrc"
        yield f"The sandbox hides the user's credentials: {hidden}. {_ASK}"
    yield from (f"{problem} {_ASK}" for problem in result.not_kept)
    if cause := why_unreachable(network, text):
        yield f"{cause} {_ASK}"


BASH = BuiltinTool(
    name="bash",
    description=(
        "Run a command in a fresh shell in the working folder, with no stdin or terminal. "
        "Long output is cut, and saved to a file."
    ),
    arguments=BashArguments,
    run=_bash,
    read_only=False,
)
