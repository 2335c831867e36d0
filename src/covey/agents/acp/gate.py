"""What an agent asks of Covey during a prompt: leave to use its own tools, and Covey's tools."""

import asyncio
import secrets
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from covey.agents.acp import wire
from covey.agents.acp.calls import AgentCall
from covey.agents.acp.profiles import Profile
from covey.agents.acp.recorder import Recorder, unfinished
from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.native.calls import Calls
from covey.agents.native.permission import CallContext
from covey.protocol.base import JsonObject
from covey.protocol.content import ToolCall
from covey.protocol.events import ToolResult, ToolStart
from covey.protocol.steps import OpenCall, latest_step, open_calls
from covey.tools.interface import DeniedError
from covey.tools.needs import Need, ReadPath
from covey.tools.policy.policy import Allow, Policy
from covey.workspace.errors import FileError
from covey.workspace.workspace import Workspace

T = TypeVar("T")

NOT_NEEDED = "the agent stopped waiting for it"


@dataclass(frozen=True)
class Authority:
    """What judges the calls of one turn."""

    turn: Turn
    workspace: Workspace
    hooks: Hooks
    policy: Policy
    """For Covey's tools."""
    unconfined_policy: Policy
    """For the agent's own tools, which Covey's sandbox does not hold."""
    can_ask: bool


class Gate:
    def __init__(
        self,
        authority: Authority,
        profile: Profile,
        recorder: Recorder,
        on_denial: Callable[[ToolCall, str], None],
    ) -> None:
        self._authority = authority
        self._turn = authority.turn
        self._profile = profile
        self._recorder = recorder
        self._on_denial = on_denial
        self._pending: dict[asyncio.Task[Any], str] = {}
        self._run_ahead: list[tuple[JsonObject, ToolResult]] = []
        self._is_closed = False

    async def request_permission(self, params: JsonObject) -> JsonObject:
        """Never `allow_always`: that would keep later calls from Covey's policy."""
        request = wire.read(params, wire.PermissionRequest)
        call = self._recorder.note(request.tool_call)
        is_allowed = await self._unless_withdrawn(call.id, self._decide(call))
        option = request.option("allow_once" if is_allowed else "reject_once")
        if is_allowed is None or option is None:
            return wire.WITHDRAWN
        return {"outcome": {"outcome": "selected", "optionId": option}}

    async def call_tool(self, name: str, arguments: JsonObject) -> ToolResult:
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
            # The tool asks for itself, so the person is asked once. It runs right now if it can:
            # an agent waits for this answer as long as it takes, but not for an MCP call's.
            if (arguments := call.link_arguments()) is not None:
                self._run_ahead.append((arguments, await self._run_tool(tool, arguments)))
            return True
        if await self._is_free_read(call):
            return True
        call.is_recorded = False
        async with self._recorder.holding(call) as open_call:
            try:
                await self._permit(call, open_call)
            except (DeniedError, FileError) as denial:
                self._recorder.refuse(call, str(denial), "denied")
                self._on_denial(open_call.call, str(denial))
                return False
            except asyncio.CancelledError:
                if not self._is_closed:
                    self._recorder.refuse(call, f"Not run: {NOT_NEEDED}.", "not-run")
                raise
        return True

    async def _is_free_read(self, call: AgentCall) -> bool:
        """Agents read many files at once, and such calls need not take turns."""
        if call.told.kind != "read":
            return False
        policy, mode = self._authority.unconfined_policy, self._turn.session.mode
        try:
            block = call.as_block(self._authority.workspace.files)
            if await self._authority.hooks.before_call(block) != block:
                return False
            needs = self._needs(call)
        except (DeniedError, FileError):
            return False
        verdicts = [await policy.judge(call.name, need, mode) for need in needs]
        is_plain = all(isinstance(need, ReadPath) for need in needs)
        return is_plain and all(isinstance(verdict, Allow) for verdict in verdicts)

    async def _permit(self, call: AgentCall, open_call: OpenCall) -> None:
        authority, turn = self._authority, self._turn
        if open_call.may_have_had_effects:
            # Codex says that a call runs, and then asks for it. A crash now must find it not run.
            turn.add(ToolStart(call.id, read_only=True))
        if await authority.hooks.before_call(open_call.call) != open_call.call:
            raise DeniedError("An extension changed this call, which the agent cannot take over.")
        context = CallContext(
            turn,
            open_call,
            authority.workspace,
            {},
            authority.unconfined_policy,
            authority.hooks,
            authority.can_ask,
        )
        needs = self._needs(call)
        for need in needs:
            await context.approve(need)
        for need in needs:
            if not isinstance(need, ReadPath):
                await authority.hooks.before_effect(need)
        call.began = time.monotonic()
        turn.add(ToolStart(call.id, call.is_read_only))
        await turn.commit()

    def _needs(self, call: AgentCall) -> list[Need]:
        return call.needs(self._authority.workspace.files, has_sandbox=self._profile.has_sandbox)

    async def _run_tool(self, name: str, arguments: JsonObject) -> ToolResult:
        authority, turn = self._authority, self._turn
        text = msgspec.json.encode(arguments).decode()
        call = ToolCall(f"call_{secrets.token_hex(8)}", name, text)
        calls = Calls(
            turn, authority.workspace, authority.policy, authority.hooks, authority.can_ask
        )
        async with self._recorder.holding(call):
            try:
                await calls.run_open(authority.hooks.tools())
            except asyncio.CancelledError:
                await turn.commit()  # which brings in a result that was being written
                turn.add(*(unfinished(each, NOT_NEEDED) for each in open_calls(turn.branch)))
                raise
            finally:
                await turn.commit()
            results = (it for it in latest_step(turn.branch) if isinstance(it, ToolResult))
            return next(result for result in results if result.call_id == call.id)
