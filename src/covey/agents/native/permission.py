"""The host's side of a call: asking a person, and recording its start and its output."""

import time
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from covey.agents.asking import ask_person, raise_unless_allowed
from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.native.sources import source_of
from covey.agents.tools import DeniedError, Output
from covey.agents.workspace import Workspace
from covey.machine.interface.workspace import Caller, CallHandle, CallRequest, CallTicket, Terms
from covey.machine.needs import Confinement, Need
from covey.machine.secrets.masking import MaskedStream
from covey.protocol.asks import Answers, Approval, Questions
from covey.protocol.base import Mode
from covey.protocol.content import ToolCall
from covey.protocol.events import ToolResult, ToolStart
from covey.protocol.state import SessionState
from covey.protocol.steps import OpenCall, count_results
from covey.store.transaction import Transaction


class CallContext(Caller):
    """The `Caller` that the machine calls back, and the `Call` that a tool of the host is given."""

    def __init__(
        self, turn: Turn, open_call: OpenCall, workspace: Workspace, hooks: Hooks, can_ask: bool
    ) -> None:
        self.workspace = workspace
        self.is_concluded = False
        self._turn = turn
        self._open_call = open_call
        self._hooks = hooks
        self._can_ask = can_ask
        self._started = time.monotonic()
        self._shown = MaskedStream(workspace.own_keys.masker)
        self._handle = CallHandle()
        self._is_named = True
        """Whether a rule names the tool."""

    @property
    def mode(self) -> Mode:
        return self._turn.session.mode

    @property
    def duration_ms(self) -> int:
        return round((time.monotonic() - self._started) * 1000)

    async def run_builtin(
        self, call: ToolCall, seen: Mapping[str, str], *, read_only: bool
    ) -> Output:
        handle, request = self.workspace.handle, self._request(call, seen)
        try:
            if read_only:
                return await handle.run_tool(request, self)
            return await self.workspace.machine.run_once(
                self._ticket(request), handle, request, self
            )
        finally:
            self._show(self._shown.finish())

    async def open(self, call: ToolCall) -> None:
        """Open a call that is not built in. Do so before anything judges or finishes it."""
        request = self._request(call, {})
        self._handle, self._is_named = await self.workspace.handle.open_call(request, self)

    async def approve_tool(self) -> None:
        if self._is_named:
            await self._handle.approve_tool()

    async def approve(self, need: Need) -> Confinement:
        return await self._handle.approve(need, self._terms())

    async def permit(self, need: Need) -> Confinement:
        return await self._handle.permit(need, self._terms())

    async def before_effect(self, need: Need) -> None:
        """For a caller that commits the start itself."""
        await self._handle.before_effect(need)

    async def finish(self, output: Output) -> Output:
        await self.workspace.own_keys.refresh()  # An MCP server's login may have been renewed.
        # An entry would lose its class on the way to another process, so they stay here.
        finished = await self._handle.finish(replace(output, entries=[]))
        return replace(finished, entries=output.entries)

    async def conclude(self, effect: Callable[[Transaction], str]) -> Output:
        call = self._open_call.call

        def with_result(tx: Transaction, session: SessionState) -> str:
            text = effect(tx)
            if self._open_call.start is None:
                tx.append(session, ToolStart(call.id, read_only=False))
            tx.append(session, ToolResult(call.id, call.name, text, duration_ms=self.duration_ms))
            return text

        output = Output(await self._turn.transact(with_result))
        self.is_concluded = True
        return output

    async def ask(self, questions: Questions) -> Answers:
        if not self._can_ask:
            raise DeniedError(
                "There is nobody to ask: this run has no terminal. "
                "Choose sensibly yourself, and say what you assumed."
            )
        resolution = await ask_person(self._turn, self._open_call, questions)
        return resolution.answers or Answers([])

    def stream(self, output: str) -> None:
        self._handle.stream(output)

    async def get_approval(self, approval: Approval, flag: str) -> Terms:
        if not self._can_ask:
            remedy = f"`{flag}` would allow it." if flag else "No flag allows it."
            raise DeniedError(f"Denied, as there is nobody to ask. {approval.why} {remedy}")
        mask = self.workspace.own_keys.masker.mask
        diff = approval.diff and mask(approval.diff)
        approval = replace(approval, target=mask(approval.target), diff=diff)
        resolution = await ask_person(self._turn, self._open_call, approval)
        self._started = time.monotonic()
        raise_unless_allowed(resolution)
        return self._terms()

    async def begin(self) -> None:
        if self._open_call.start is None:
            self._open_call.start = ToolStart(self._open_call.call.id, read_only=False)
            self._turn.add(self._open_call.start)
            await self._turn.commit()

    def show(self, output: str) -> None:
        self._show(self._shown.feed(output))

    def _show(self, masked: str) -> None:
        if masked:
            self._turn.stream("output", masked, self._open_call.call.id)

    def _terms(self) -> Terms:
        return Terms(self.mode, self._hooks.broken_guards())

    def _ticket(self, request: CallRequest) -> CallTicket:
        """A model may give the same id to many calls, so the key also has the call's place."""
        session = self._turn.session
        assert session.turn
        key = f"{session.turn.seq}/{request.results_before}/{request.call.id}"
        has_started = self._open_call.may_have_had_effects
        return CallTicket(session.session_id, session.turn.seq, key, self._turn.epoch, has_started)

    def _request(self, call: ToolCall, seen: Mapping[str, str]) -> CallRequest:
        branch = self._turn.branch
        return CallRequest(
            call, self._terms(), count_results(branch), seen, source_of(call, branch)
        )
