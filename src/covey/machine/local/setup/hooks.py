"""Running Claude Code's command hooks: JSON on standard input, and an exit code or JSON back.

The person's own run as they would in Claude Code. A project's are confined like the session's
commands, since they commonly run code that the agent has just written, such as its tests.
"""

import os
import secrets
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from covey.common.atomic import write_atomically
from covey.common.threads import in_thread
from covey.common.worktree_paths import is_in_pull_request, original
from covey.machine.interface.setup import CommandHooks, HookEvent, HookOutcome
from covey.machine.local.access import Access
from covey.machine.local.agents.project_settings import digest_of, save_copy, with_scripts_in
from covey.machine.local.calls import LocalCall, Observer
from covey.machine.local.files.reading import read_start
from covey.machine.local.paths import folders_down_to, real, spell
from covey.machine.local.policy.commands import CommandJudge
from covey.machine.local.policy.paths import PathJudge
from covey.machine.local.policy.patterns import CommandPattern, HostPattern, PathPattern
from covey.machine.local.policy.rules import Rule, RuleBook
from covey.machine.local.policy.shell_syntax import parse
from covey.machine.local.policy.verdicts import BY_AUTO, AskFirst
from covey.machine.local.project.guarded import GuardedFiles
from covey.machine.local.project.versions import read_version
from covey.machine.local.secrets.variables import credentials_in
from covey.machine.local.setup.claude_tools import ToolUse, as_arguments, uses_of
from covey.machine.local.setup.guidance import Found
from covey.machine.local.setup.hook_files import Hook
from covey.machine.local.shell import LaunchError
from covey.machine.local.standing_commands import begin_recording, end_recording
from covey.machine.needs import Need, RunCommand
from covey.machine.tools import DeniedError, Output
from covey.protocol.base import JsonObject, Mode, well_formed
from covey.protocol.content import ToolCall

BLOCKS = 2
CANNOT_START = (126, 127)
OUTPUT_BYTES = 4_000_000
TOLD_CHARACTERS = 10_000

_GUARDS = ("PreToolUse", "UserPromptSubmit")
"""These hooks never wait for approval, since what they guard could not go on without them."""
_STOPS = ("Stop", "SubagentStop")
_CLAUDE_MODES = {
    "plan": "plan",
    "ask": "default",
    "auto": "acceptEdits",
    "full": "bypassPermissions",
}


class _Specific(Struct, rename="camel"):
    permission_decision: str | None = None
    permission_decision_reason: str | None = None
    updated_input: JsonObject | None = None
    additional_context: str | None = None


class _Answer(Struct, rename="camel"):
    goes_on: bool | None = msgspec.field(default=None, name="continue")
    stop_reason: str | None = None
    system_message: str | None = None
    decision: str | None = None
    reason: str | None = None
    hook_specific_output: _Specific | None = None


class _Ran(Struct, frozen=True):
    exit_code: int
    output: str
    errors: str


class _Ruling(Struct):
    """What the hooks have made of one use of a tool, short of an objection."""

    updated_input: JsonObject | None = None
    allowed_by: list[Hook] = []


class _Allowance(Struct, frozen=True):
    arguments: str
    """The arguments that the hooks saw or gave. An extension may yet change them."""
    by_own_hooks: bool


class _BrokenHookError(Exception):
    """The hook has given no answer. The message ends a sentence about it."""


class LocalCommandHooks(CommandHooks):
    def __init__(
        self,
        access: Access,
        observers: Sequence[Observer],
        guarded: GuardedFiles,
        found: Found[Hook],
    ) -> None:
        self._access = access
        self._observers = observers
        self._guarded = guarded
        self._found = found
        self._allowed: dict[str, _Allowance] = {}
        """By the call's id, until it has its result."""

    async def before_prompt(self, text: str, mode: Mode) -> HookOutcome:
        outcome = HookOutcome()
        await self._run_all("UserPromptSubmit", {"prompt": text}, mode, outcome)
        return outcome

    async def before_stop(
        self, event: HookEvent, said: str, again: bool, mode: Mode
    ) -> HookOutcome:
        outcome = HookOutcome()
        fields: JsonObject = {"stop_hook_active": again, "last_assistant_message": said}
        await self._run_all(event, fields, mode, outcome)
        return outcome

    async def before_call(self, call: ToolCall, mode: Mode) -> HookOutcome:
        outcome = HookOutcome()
        uses = uses_of(call, self._access.cwd)
        allowed_by = []
        for use in uses:
            ruling = await self._run_all("PreToolUse", _fields(call, use), mode, outcome, use)
            allowed_by.append(ruling.allowed_by)
            updated = ruling.updated_input
            if updated is None or updated == use.input:
                continue
            if len(uses) == 1 and call.name != "apply_patch":
                outcome.arguments = as_arguments(call.name, updated)
            else:
                outcome.blocks.append("It would change the call. Make one plain edit at a time.")
        self._allowed.pop(call.id, None)
        if uses and all(allowed_by):
            by_own = all(any(hook.folder is None for hook in hooks) for hooks in allowed_by)
            self._allowed[call.id] = _Allowance(outcome.arguments or call.arguments, by_own)
        return outcome

    def approves(self, call: ToolCall, need: Need, verdict: AskFirst) -> bool:
        """An `allow` answers what `auto` would not ask, or else what an allow rule could answer.

        A project's hook can do only the first, since it may run code that the agent has written.
        """
        allowance = self._allowed.get(call.id)
        if allowance is None or allowance.arguments != call.arguments:
            return False
        leaves_sandbox = isinstance(need, RunCommand) and need.outside_sandbox
        could_be_rule = bool(verdict.approval.rules) and not leaves_sandbox
        return verdict.flag == BY_AUTO or (allowance.by_own_hooks and could_be_rule)

    async def after_call(self, call: ToolCall, output: Output, mode: Mode) -> HookOutcome:
        self._allowed.pop(call.id, None)
        outcome = HookOutcome()
        text = self._access.secrets.masker.mask(output.text)
        for use in uses_of(call, self._access.cwd):
            fields = _fields(call, use)
            if output.failed:
                await self._run_all(
                    "PostToolUseFailure", fields | {"error": text}, mode, outcome, use
                )
                continue
            response = {"success": True, "stdout": text, "stderr": ""}
            response |= {"filePath": use.input["file_path"]} if "file_path" in use.input else {}
            await self._run_all(
                "PostToolUse", fields | {"tool_response": response}, mode, outcome, use
            )
        return outcome

    async def _run_all(
        self,
        event: HookEvent,
        fields: JsonObject,
        mode: Mode,
        outcome: HookOutcome,
        use: ToolUse | None = None,
    ) -> _Ruling:
        """Add what each hook says to `outcome`."""
        given = fields | {
            "hook_event_name": event,
            "session_id": self._access.place.session_id,
            "transcript_path": os.devnull,
            "cwd": spell(self._access.cwd),
            "permission_mode": _CLAUDE_MODES[mode],
        }
        hooks = [hook for hook in self._found.items if hook.event == event]
        if use and hooks:
            hooks = await in_thread(self._matching, hooks, use)
        ruling = _Ruling()
        # The same command in two files runs once, and as the person's own if it is that.
        by_command: dict[str, Hook] = {}
        for hook in hooks:
            by_command.setdefault(hook.command, hook)
        for hook in by_command.values():
            try:
                ran = await self._run_watched(hook, given, mode, outcome)
                if not hook.handler.is_async:
                    _heed(hook, ran, outcome, ruling)
                if ruling.updated_input is not None:
                    given["tool_input"] = ruling.updated_input
            except _BrokenHookError as error:
                cause = f"{_title(hook)} {error}"
                is_guard = event == "PreToolUse" and not hook.handler.is_async
                (outcome.asks if is_guard else outcome.warnings).append(cause)
        return ruling

    def _matching(self, hooks: list[Hook], use: ToolUse) -> list[Hook]:
        return [hook for hook in hooks if hook.matches(use.names) and self._meets(hook, use)]

    def _meets(self, hook: Hook, use: ToolUse) -> bool:
        """Whether a call meets the hook's `if`. Like a deny rule, that errs on the wide side."""
        if not (condition := hook.handler.condition):
            return True
        cwd, tool = self._access.cwd, condition.partition("(")[0].strip()
        if tool not in use.names and not (tool == "Edit" and "Write" in use.names):
            return tool.startswith("mcp__") and use.names[0].startswith(tool.rstrip("*"))
        rule = Rule.parse("deny", condition, hook.folder or original(cwd), cwd)
        match rule.pattern, use.input:
            case CommandPattern(), {"command": str(command)}:
                paths = PathJudge(RuleBook(cwd, [rule]), self._access.boundaries, "full")
                return CommandJudge(parse(command), paths, False, False).objection() is not None
            case PathPattern() as pattern, {"file_path": str(path)} if "\0" not in path:
                return pattern.matches(real(path))
            case HostPattern() as host, {"url": str(url)}:
                with suppress(ValueError):
                    return host.matches(url)
        return True

    async def _run_watched(
        self, hook: Hook, given: JsonObject, mode: Mode, outcome: HookOutcome
    ) -> _Ran:
        if hook.fault:
            raise _BrokenHookError(f"cannot be understood: {hook.fault}.")
        if hook.folder and hook.event not in _GUARDS:
            purpose = f"the project's {hook.event} hook"
            try:
                await self._access.approve_unless_confined(hook.command, mode, purpose)
            except DeniedError as error:
                raise _BrokenHookError(f"was not run. {error}") from None
        if hook.event not in _STOPS:
            return await self._run(hook, given, mode)
        await begin_recording(self._observers, hook.command, mode)
        try:
            ran = await self._run(hook, given, mode)
        except _BrokenHookError:
            outcome.warnings += await end_recording(self._observers, "")
            raise
        outcome.warnings += await end_recording(self._observers, f"{ran.errors}\n{ran.output}")
        return ran

    async def _run(self, hook: Hook, given: JsonObject, mode: Mode) -> _Ran:
        access, seconds = self._access, hook.handler.timeout
        # Even the person's own hook, such as a formatter, may load a pull request's code.
        mode = mode if hook.folder or is_in_pull_request(access.cwd) else "full"
        mark = f"covey-hook-{secrets.token_hex(8)}"
        file = access.boundaries.outputs / f"{mark}.json"
        try:
            script = await in_thread(self._prepare, hook, given, file, mark)
            result = await access.shell.run(
                script,
                await access.shell.confinement_in(mode),
                timeout=seconds,
                show=lambda _: None,
                credentials=credentials_in(mode),
            )
            text = result.output.text
            if not result.output.whole:
                data = await in_thread(read_start, result.log, OUTPUT_BYTES)
                text = data.decode(errors="replace")
        except (LaunchError, OSError) as error:
            raise _BrokenHookError(f"could not start. {error}") from None
        finally:
            await in_thread(lambda: file.unlink(missing_ok=True))
        if result.timed_out:
            raise _BrokenHookError(f"gave no answer in {seconds:g} s.")
        errors, _, output = access.secrets.masker.mask(well_formed(text)).partition(mark)
        if result.exit_code is None or result.exit_code in CANNOT_START:
            raise _BrokenHookError(f"could not run. {_short(errors)}")
        return _Ran(result.exit_code, output.strip(), errors.strip())

    def _prepare(self, hook: Hook, given: JsonObject, file: Path, mark: str) -> str:
        """A command has one stream, so the script prints the errors, the mark and the output."""
        write_atomically(file, msgspec.json.encode(well_formed(given)), mode=0o600, parents=True)
        folders = folders_down_to(self._access.cwd)
        project = next((each for each in folders if original(each) == hook.folder), folders[0])
        command = self._with_accepted_scripts(hook, project)
        return (
            f"export CLAUDE_PROJECT_DIR={shlex.quote(spell(project))}\n"
            f"output=$(eval {shlex.quote(command)} <{shlex.quote(spell(file))}); code=$?\n"
            f'printf "{mark}%s" "$output"; exit $code'
        )

    def _with_accepted_scripts(self, hook: Hook, project: Path) -> str:
        """If `.claude/` is not as the person accepted it, the hook runs from a copy that is."""
        if hook.folder is None:
            return hook.command
        accepted = self._guarded.versions_in(hook.folder, ".claude")
        is_as_accepted = not self._guarded.waiting_in(hook.folder, [".claude"]) and all(
            read_version(project, name)[0].data == each.data for name, each in accepted.items()
        )
        if is_as_accepted:
            return hook.command
        copy = self._access.boundaries.outputs / "accepted" / digest_of([accepted])
        save_copy(accepted, copy)
        return str(with_scripts_in(copy, hook.folder, {"command": hook.command})["command"])


class AroundCalls(Observer):
    """It must be the first observer, so that what a formatter changes is part of the call."""

    def __init__(self, hooks: LocalCommandHooks) -> None:
        self._hooks = hooks

    def approves(self, call: LocalCall, need: Need, verdict: AskFirst) -> bool:
        return call.mode != "plan" and self._hooks.approves(call.request.call, need, verdict)

    async def after_call(self, call: LocalCall, output: Output) -> Output:
        outcome = await self._hooks.after_call(call.request.call, output, call.mode)
        said = dict.fromkeys(filter(None, [*outcome.blocks, *outcome.context, outcome.halt]))
        text = "\n".join([output.text, *(f"[The user's hook says: {each}]" for each in said)])
        return replace(output, text=text, warnings=[*output.warnings, *outcome.warnings])


def _fields(call: ToolCall, use: ToolUse) -> JsonObject:
    return {"tool_name": use.names[0], "tool_input": use.input, "tool_use_id": call.id}


def _heed(hook: Hook, ran: _Ran, outcome: HookOutcome, ruling: _Ruling) -> None:
    """Add a hook's answer to `outcome` and `ruling`."""
    if ran.exit_code == BLOCKS:
        outcome.blocks.append(_short(ran.errors or ran.output) or f"{_title(hook)} gave no reason.")
        return
    if ran.exit_code:
        outcome.warnings.append(f"{_title(hook)} exited with {ran.exit_code}. {_short(ran.errors)}")
    if not (ran.output.startswith("{") and ran.output.endswith("}")):
        if ran.output and not ran.exit_code and hook.event == "UserPromptSubmit":
            outcome.context.append(_short(ran.output))
        return
    try:
        answer = msgspec.json.decode(ran.output, type=_Answer)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _BrokenHookError(f"gave an answer that cannot be understood: {error}.") from None
    _heed_answer(hook, answer, outcome)
    if hook.event == "PreToolUse":
        specific = answer.hook_specific_output or _Specific()
        if specific.updated_input is not None:
            # What an earlier hook has allowed is no longer what will run.
            ruling.updated_input, ruling.allowed_by = specific.updated_input, []
        if specific.permission_decision == "allow" or answer.decision == "approve":
            ruling.allowed_by.append(hook)


def _heed_answer(hook: Hook, answer: _Answer, outcome: HookOutcome) -> None:
    unexplained = f"{_title(hook)} gave no reason."
    specific = answer.hook_specific_output or _Specific()
    reason = _short(specific.permission_decision_reason or answer.reason or "")
    if answer.decision in ("block", "deny") or specific.permission_decision == "deny":
        outcome.blocks.append(reason or unexplained)
    elif specific.permission_decision == "ask":
        outcome.asks.append(f"{_title(hook)} asks for approval. {reason}".strip())
    if answer.goes_on is False:
        outcome.halt = _short(answer.stop_reason or "") or unexplained
    if specific.additional_context:
        outcome.context.append(_short(specific.additional_context))
    if answer.system_message:
        outcome.warnings.append(_short(answer.system_message))


def _title(hook: Hook) -> str:
    return f"A {hook.event} hook in {spell(hook.file)}"


def _short(text: str) -> str:
    text = text.strip()
    return text if len(text) <= TOLD_CHARACTERS else f"{text[:TOLD_CHARACTERS]}…"
