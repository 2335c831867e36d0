"""What stands between a call and its effect: the policy, a person, and the record of its start."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from covey.agents.asking import ask_person
from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import DeniedError, Output
from covey.machine.local.policy.policy import AskFirst, Deny, Policy, Verdict
from covey.machine.local.shell import Confinement
from covey.machine.local.workspace import Workspace
from covey.machine.needs import Need, ReadPath, RunCommand, UseTool
from covey.machine.secrets.masking import MASK
from covey.protocol.asks import Answers, Questions
from covey.protocol.base import Mode
from covey.protocol.events import ToolResult, ToolStart
from covey.protocol.state import SessionState
from covey.protocol.steps import OpenCall
from covey.store.transaction import Transaction


class CallContext(Struct):
    """The `Call` that a tool is given."""

    turn: Turn
    open_call: OpenCall
    workspace: Workspace
    seen: Mapping[str, str]
    policy: Policy
    hooks: Hooks
    can_ask: bool
    started: float = field(default_factory=time.monotonic)
    is_concluded: bool = False
    _approved_by_name: str | None = None
    """The cause of an ask that `approve_tool` has made, and that the tool must not repeat."""

    @property
    def mode(self) -> Mode:
        return self.turn.session.mode

    @property
    def duration_ms(self) -> int:
        return round((time.monotonic() - self.started) * 1000)

    async def permit(self, need: Need) -> Confinement:
        confinement = await self.approve(need)
        if not isinstance(need, ReadPath):
            await self.begin(need)
        return confinement

    async def begin(self, need: Need) -> None:
        await self.hooks.before_effect(need)
        if self.open_call.start is None:
            self.open_call.start = ToolStart(self.open_call.call.id, read_only=False)
            self.turn.add(self.open_call.start)
            await self.turn.commit()

    async def approve(self, need: Need) -> Confinement:
        _refuse_masks(need)
        verdict = await self._judge(need)
        if isinstance(verdict, AskFirst) and verdict.approval.why != self._approved_by_name:
            await self._get_approval(verdict)
            # The mode or the rules may have become stricter while the person made up their mind.
            current = await self._judge(need)
            verdict = current if isinstance(current, Deny) else verdict
        if isinstance(verdict, Deny):
            raise DeniedError(verdict.reason)
        return verdict.confinement

    async def approve_tool(self, arguments: str) -> None:
        """Apply the rules that name the tool, which bind even one that has no need to judge."""
        if self.policy.restricts_tool(self.open_call.call.name, arguments):
            need = UseTool(arguments, "", harmless=True)
            verdict = await self._judge(need)
            await self.approve(need)
            self._approved_by_name = verdict.approval.why if isinstance(verdict, AskFirst) else None

    async def conclude(self, effect: Callable[[Transaction], str]) -> Output:
        call = self.open_call.call

        def with_result(tx: Transaction, session: SessionState) -> str:
            text = effect(tx)
            if self.open_call.start is None:
                tx.append(session, ToolStart(call.id, read_only=False))
            tx.append(session, ToolResult(call.id, call.name, text, duration_ms=self.duration_ms))
            return text

        output = Output(await self.turn.transact(with_result))
        self.is_concluded = True
        return output

    def may_read(self, path: Path) -> bool:
        return self.policy.may_read(path, self.turn.session.mode)

    async def ask(self, questions: Questions) -> Answers:
        if not self.can_ask:
            raise DeniedError(
                "There is nobody to ask: this run has no terminal. "
                "Choose sensibly yourself, and say what you assumed."
            )
        resolution = await ask_person(self.turn, self.open_call, questions)
        return resolution.answers or Answers([])

    def stream(self, output: str) -> None:
        masked = self.workspace.secrets.masker.mask(output)
        self.turn.stream("output", masked, self.open_call.call.id)

    async def _judge(self, need: Need) -> Verdict:
        name, mode = self.open_call.call.name, self.turn.session.mode
        return await self.policy.judge(name, need, mode, self.hooks.broken_guards())

    async def _get_approval(self, verdict: AskFirst) -> None:
        if not self.can_ask:
            remedy = f"`{verdict.flag}` would allow it." if verdict.flag else "No flag allows it."
            raise DeniedError(f"Denied, as there is nobody to ask. {verdict.approval.why} {remedy}")
        mask, approval = self.workspace.secrets.masker.mask, verdict.approval
        diff = approval.diff and mask(approval.diff)
        approval = replace(approval, target=mask(approval.target), diff=diff)
        decision = (await ask_person(self.turn, self.open_call, approval)).decision
        self.started = time.monotonic()
        if decision is None:
            raise DeniedError("Not run: the request for approval expired.")
        if decision.decision == "deny":
            reason = f" Their reason: {decision.reason}" if decision.reason else ""
            raise DeniedError(f"The user denied this.{reason}")


def _refuse_masks(need: Need) -> None:
    """Covey cannot tell where such a call would put a mask, which might be over the real value."""
    match need:
        case RunCommand(text) | UseTool(text, harmless=False) if mask := MASK.search(text):
            raise DeniedError(
                f"Not run: {mask[0]} only stands for a secret, and here it would be used or saved "
                "in place of the real value. Change such a file with edit or write, which keep "
                "the value, or let the program read it from its file or variable."
            )
