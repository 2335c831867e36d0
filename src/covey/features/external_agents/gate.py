"""An agent's requests during a prompt: for permission to use its own tools, and for Covey's."""

import asyncio
import re
import secrets
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.native.calls import Calls
from covey.agents.native.permission import CallContext
from covey.agents.plans import present_plan
from covey.agents.tools import DeniedError
from covey.features.external_agents import briefing, wire
from covey.features.external_agents.calls import AgentCall
from covey.features.external_agents.folder import Folder
from covey.features.external_agents.recorder import Recorder, unfinished
from covey.machine.errors import FileError
from covey.machine.interface.agents import AFTER_COMMAND, BEFORE_COMMAND, Profile
from covey.machine.interface.workspace import Terms, WorkspaceHandle
from covey.machine.needs import Need, ReadPath, RunCommand, UseTool
from covey.protocol.base import JsonObject
from covey.protocol.content import ToolCall
from covey.protocol.events import ToolResult, ToolStart
from covey.protocol.steps import OpenCall, latest_step, open_calls

T = TypeVar("T")
OnDenial = Callable[[ToolCall, str], None]

NOT_NEEDED = "the agent stopped waiting for it"
NO_OBJECTION = ToolResult("", "", "{}", "done")
REPORT_SECONDS = 0.5
"""How long Codex's report of a command may lag behind its hook, which comes by another way."""
NO_PLAN = "There is no plan to show. Write it to your plan file, and then call this again."
CODEX_ASKS_FOR_EDITS = "read-only"

_PATCH = re.compile(r"apply_patch <<'(\w+)'\n(?:(?!\1$).*\n)*\1\n?", re.MULTILINE)


class TurnContext(Struct, frozen=True):
    """What the calls of one turn are judged and logged with."""

    turn: Turn
    folder: Folder
    hooks: Hooks
    can_ask: bool


class Gate:
    def __init__(
        self,
        context: TurnContext,
        profile: Profile,
        recorder: Recorder,
        on_denial: OnDenial,
    ) -> None:
        self.verdicts: list[JsonObject] = []
        """What the person has said of plans, which the agent must be told in the next prompt."""
        self._context = context
        self._turn = context.turn
        self._folder = context.folder
        self._profile = profile
        self._recorder = recorder
        self._on_denial = on_denial
        self._pending: dict[asyncio.Task[Any], str] = {}
        """The requests that are being decided, each with the id of its call."""
        self._run_ahead: list[tuple[JsonObject, ToolResult]] = []
        """The arguments and results of Covey's tools that ran when the agent asked to call them."""
        self._permitted: dict[str, list[Need]] = {}
        """By call. Codex may ask again for a command that its hook has had permitted."""
        self._is_closed = False

    async def request_permission(self, params: JsonObject) -> JsonObject:
        """The answer is never `allow_always`, which would keep later calls from the policy."""
        request = wire.read(params, wire.PermissionRequest)
        call = self._recorder.note(request.tool_call)
        is_allowed = await self._unless_withdrawn(call.id, self._decide(call))
        option = request.option("allow_once" if is_allowed else "reject_once")
        if is_allowed is None or option is None:
            return wire.WITHDRAWN
        return {"outcome": {"outcome": "selected", "optionId": option}}

    async def call_tool(self, name: str, arguments: JsonObject) -> ToolResult:
        if self._profile.is_codex and name in (BEFORE_COMMAND, AFTER_COMMAND):
            return await self._answer_hook(name, arguments)
        if ready := [each for each in self._run_ahead if each[1].name == name]:
            match = next((each for each in ready if each[0] == arguments), ready[0])
            self._run_ahead.remove(match)
            return match[1]
        result = await self._unless_withdrawn("", self._run_tool(name, arguments))
        return result or ToolResult("", name, "The turn ended before this call did.", "unknown")

    def withdraw(self, call_id: str) -> None:
        for task, waiting_call in self._pending.items():
            if waiting_call == call_id and not task.cancelling():
                task.cancel()

    async def close(self) -> None:
        """Whatever still waits for a person is withdrawn, since nobody would get the answer."""
        self._is_closed = True
        for call_id in set(self._pending.values()):
            self.withdraw(call_id)
        if self._pending:
            await asyncio.wait(self._pending)

    async def _unless_withdrawn(self, call_id: str, work: Coroutine[Any, Any, T]) -> T | None:
        if self._is_closed:
            work.close()
            return None
        task = asyncio.create_task(work)
        self._pending[task] = call_id
        task.add_done_callback(self._pending.pop)
        try:
            await asyncio.wait([task])
        finally:
            if not task.cancelling():
                task.cancel()
        return None if task.cancelled() else task.result()

    async def _decide(self, call: AgentCall) -> bool:
        if tool := self._recorder.link_tool(call):
            # Covey's tools ask for their own approval, so this request needs none. The tool runs
            # now if its arguments are known, because an agent waits for this answer as long as it
            # takes, but gives up on a slow MCP call. `call_tool` then hands over the result.
            if (arguments := call.link_arguments()) is not None:
                self._run_ahead.append((arguments, await self._run_tool(tool, arguments)))
            return True
        if call.plan is not None:
            return await self._decide_on_plan(call, call.plan)
        with suppress(FileError):  # It is raised again below, where the refusal is logged.
            needs = await self._needs(call)
            unconfined = self._folder.judges.unconfined
            if all(map(_is_harmless, needs)) and await self._is_free(call, needs, unconfined):
                return True
            if self._permitted.pop(call.id, None) == needs and call.told.kind == "execute":
                return True
        return await self._refusal(call, self._on_denial) is None

    async def _decide_on_plan(self, call: AgentCall, plan: str) -> bool:
        """An amended plan is refused, since a yes would set the agent to work on the original."""
        turn, can_ask = self._turn, self._context.can_ask
        if turn.session.mode != "plan" and not can_ask:
            return True  # It has begun to plan by itself, and may as well end that.
        call.is_recorded = False
        async with self._recorder.holding(call) as open_call:
            try:
                if not plan.strip():
                    raise DeniedError(NO_PLAN)
                shown = await self._folder.workspace.mask(plan)
                verdict = await present_plan(turn, open_call, shown, can_ask=can_ask)
            except DeniedError as denial:
                self._recorder.refuse(call, str(denial), "denied")
                self._on_denial(open_call.call, str(denial))
                return False
            if verdict.is_approved and not verdict.is_amended:
                return True
            self._recorder.refuse(call, verdict.text, "done")
            self.verdicts.append(briefing.text_block(verdict.text))
            return False

    async def _answer_hook(self, name: str, arguments: JsonObject) -> ToolResult:
        """A result that is not `done` stops the command."""
        call_id = str(arguments.get("id"))
        if name == AFTER_COMMAND:
            await self._unless_withdrawn(call_id, self._log_if_unreported(call_id, arguments))
            return NO_OBJECTION
        screening = self._screen(call_id, _as_command(str(arguments.get("command"))))
        result = await self._unless_withdrawn(call_id, screening)
        return result or ToolResult("", name, "The turn has ended.", "not-run")

    async def _screen(self, call_id: str, command: str) -> ToolResult:
        """Codex has not said yet if it will leave its sandbox, so an ask covers that too."""
        asks_for_edits = self._profile.modes.get(self._turn.session.mode) == CODEX_ASKS_FOR_EDITS
        if asks_for_edits and _is_patch(command):
            return NO_OBJECTION
        told = wire.CallUpdate(call_id, kind="execute", raw_input={"command": command})
        call = self._recorder.begin(told)
        needs = await self._needs(call)
        if await self._is_free(call, [RunCommand(command)], self._folder.judges.confined):
            return NO_OBJECTION
        if (refusal := await self._refusal(call)) is not None:
            return ToolResult("", call.name, refusal, "denied")
        self._permitted[call_id] = needs
        return NO_OBJECTION

    async def _log_if_unreported(self, call_id: str, ending: JsonObject) -> None:
        """Codex reports no subagent's command, nor one that its sandbox has stopped at once.

        Its hook has their output, but not their exit code.
        """
        told = self._recorder.note(wire.CallUpdate(call_id)).told
        if told.status is None:
            await asyncio.sleep(REPORT_SECONDS)
        if told.status is None and told.kind:
            update = wire.CallUpdate(call_id, status="completed", raw_output=ending.get("output"))
            self._recorder.follow(update)

    async def _refusal(self, call: AgentCall, on_denial: OnDenial | None = None) -> str | None:
        """Log the call, judge it and ask if need be. Returns why it is refused, if it is."""
        call.is_recorded = False
        async with self._recorder.holding(call) as open_call:
            try:
                await self._permit(call, open_call)
            except (DeniedError, FileError) as denial:
                self._recorder.refuse(call, str(denial), "denied")
                if on_denial:
                    on_denial(open_call.call, str(denial))
                return str(denial)
            except asyncio.CancelledError:
                if not self._is_closed:
                    self._recorder.refuse(call, f"Not run: {NOT_NEEDED}.", "not-run")
                raise
        return None

    async def _is_free(self, call: AgentCall, needs: list[Need], judge: WorkspaceHandle) -> bool:
        """Whether no hook, rule or ask holds the call up. Such calls may run side by side."""
        try:
            block = call.as_block(self._folder)
            if await self._context.hooks.before_call(block) != block:
                return False
        except (DeniedError, FileError):
            return False
        terms = Terms(self._turn.session.mode, self._context.hooks.broken_guards())
        return await judge.is_free(block, needs, terms)

    async def _permit(self, call: AgentCall, open_call: OpenCall) -> None:
        context, turn = self._context, self._turn
        if open_call.may_have_had_effects:
            # Codex says that a call runs, and then asks for it. A crash now must find it not run.
            turn.add(ToolStart(call.id, read_only=True))
        if await context.hooks.before_call(open_call.call) != open_call.call:
            raise DeniedError("An extension changed this call, which the agent cannot take over.")
        workspace = replace(self._folder.workspace, handle=self._folder.judges.unconfined)
        judging = CallContext(turn, open_call, workspace, context.hooks, context.can_ask)
        await judging.open(open_call.call)
        needs = await self._needs(call)
        await judging.approve_tool()
        for need in needs:
            await judging.approve(need)
        for need in needs:
            if not _is_harmless(need):
                await judging.before_effect(need)
        call.began = time.monotonic()
        turn.add(ToolStart(call.id, call.is_read_only))
        await turn.commit()

    async def _needs(self, call: AgentCall) -> list[Need]:
        return await call.needs(self._folder, has_sandbox=self._profile.has_sandbox)

    async def _run_tool(self, name: str, arguments: JsonObject) -> ToolResult:
        context, turn = self._context, self._turn
        text = msgspec.json.encode(arguments).decode()
        call = ToolCall(f"call_{secrets.token_hex(8)}", name, text)
        calls = Calls(turn, self._folder.workspace, context.hooks, context.can_ask)
        async with self._recorder.holding(call):
            try:
                await calls.run_open(context.hooks.tools())
            except asyncio.CancelledError:
                await turn.commit()  # This brings in a result that was being written.
                turn.add(*(unfinished(each, NOT_NEEDED) for each in open_calls(turn.branch)))
                raise
            finally:
                await turn.commit()
            results = (it for it in latest_step(turn.branch) if isinstance(it, ToolResult))
            result = next(result for result in results if result.call_id == call.id)
            return replace(result, images=await briefing.with_data(turn, result.images))


def _is_harmless(need: Need) -> bool:
    return isinstance(need, ReadPath) or (isinstance(need, UseTool) and need.harmless)


def _as_command(told: str) -> str:
    """Codex's hook is told of a call of the tool `apply_patch` by its bare patch."""
    if not told.lstrip().startswith("*** Begin Patch"):
        return told
    return f"apply_patch <<'END_OF_PATCH'\n{told.strip()}\nEND_OF_PATCH"


def _is_patch(command: str) -> bool:
    """Codex runs no shell for such a command. In `CODEX_ASKS_FOR_EDITS` it asks for an edit."""
    return _PATCH.fullmatch(command) is not None
