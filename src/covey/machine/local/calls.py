"""What stands between a call and its effect: the policy, a person, the observers and the log."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Generic

from msgspec import Struct
from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine.interface.workspace import BuiltinSpec, Caller, CallHandle, CallRequest, Terms
from covey.machine.local.access import Access
from covey.machine.local.policy.verdicts import AskFirst, Deny, Verdict
from covey.machine.local.secrets.known import secret_names_in
from covey.machine.needs import Confinement, EditFile, Need, ReadPath, RunCommand, UseTool
from covey.machine.secrets.masking import MASK
from covey.machine.tools import Arguments, DeniedError, Output, decode_arguments, schema_of
from covey.protocol.asks import Approval
from covey.protocol.base import Mode, well_formed
from covey.protocol.content import FileChange, ToolSpec


class Observer:
    """A part of the machine that acts around the effects of one turn's calls.

    The part adds it to `LocalWorkspace.observers`. Observers are called in that order, and
    read-only calls may overlap.
    """

    def approves(self, call: "LocalCall", need: Need, verdict: AskFirst) -> bool:
        """Whether it answers this ask in the person's place."""
        return False

    async def before_effect(self, call: "LocalCall", need: Need) -> None:
        """Runs once an effect is allowed. A call may have several effects, and a read has none."""

    async def before_edits(self, call: "LocalCall", needs: Sequence[EditFile]) -> None:
        """Like `before_effect`, for several files that change in one effect."""
        for need in needs:
            await self.before_effect(call, need)

    async def after_call(self, call: "LocalCall", output: Output) -> Output:
        """It may add to the text, which is not masked yet, and to the warnings.

        A call that is cancelled or denied does not get here, even if it has had an effect.
        """
        return output

    async def before_standing_command(self, command: str, mode: Mode) -> None:
        """Runs before a command that is no tool call, such as a goal's check or a Stop hook."""

    async def after_standing_command(self, output: Output) -> Output:
        """It may add to the warnings. A command that is cancelled does not get here."""
        return output


class LocalCall(CallHandle):
    """One call, as the policy, the observers and a built-in tool see it.

    After a crash, a call runs again from its top unless it had been permitted an effect. So a tool
    must change nothing before `require` returns, and is then given the same answers as before.
    """

    def __init__(
        self, access: Access, observers: Sequence[Observer], request: CallRequest, caller: Caller
    ) -> None:
        self.access = access
        self.request = request
        self.approved: list[Approval] = []
        """What a person has allowed for this call."""
        self._observers = observers
        self._caller = caller
        self._terms = request.terms
        self._approved_by_name: str | None = None
        """The cause of an ask that `approve_tool` has made, and that the tool must not repeat."""

    @property
    def mode(self) -> Mode:
        return self._terms.mode

    async def require(self, need: Need) -> Confinement:
        """Get permission for a built-in tool's need. Raises `DeniedError`, which must propagate.

        It may wait for a person for days, so the caller must hold no lock.
        """
        return await self.permit(need, self._terms)

    async def check(self, need: Need) -> None:
        """Raise now if `require` would deny this without asking."""
        _refuse_masks(need)
        if isinstance(verdict := await self._judge(need), Deny):
            raise DeniedError(verdict.reason)

    async def require_edits(self, needs: Sequence[EditFile]) -> None:
        """Like `require`, for files that change together: all are allowed before any changes."""
        for need in needs:
            await self.approve(need, self._terms)
        for observer in self._observers:
            await observer.before_edits(self, needs)
        await self._caller.begin()

    def may_read(self, path: Path) -> bool:
        """Whether a real path is readable without asking. It blocks."""
        return self.access.policy.may_read(path, self.mode)

    def stream(self, output: str) -> None:
        self._caller.show(well_formed(self.access.secrets.masker.mask(output)))

    async def approve_tool(self, tool: str | None = None) -> None:
        """Apply the rules that name the call's tool, or another `tool` whose work it does."""
        call = self.request.call
        if await in_thread(self.access.policy.restricts_tool, tool or call.name, call.arguments):
            await self.approve(UseTool(call.arguments, "", harmless=True), self._terms, tool)
            self._approved_by_name = self.approved[-1].why if self.approved else None

    async def approve(self, need: Need, terms: Terms, tool: str | None = None) -> Confinement:
        self._terms = terms
        _refuse_masks(need)
        if isinstance(need, ReadPath):
            await self.access.secrets.learn_from([need.path])
        verdict = await self._judge(need, tool)
        if isinstance(verdict, AskFirst) and not self._is_answered(need, verdict):
            await self._ask(verdict)
            # The mode or the rules may have become stricter while the person made up their mind.
            current = await self._judge(need, tool)
            verdict = current if isinstance(current, Deny) else verdict
        if isinstance(verdict, Deny):
            raise DeniedError(verdict.reason)
        return verdict.confinement

    async def permit(self, need: Need, terms: Terms) -> Confinement:
        confinement = await self.approve(need, terms)
        if not isinstance(need, ReadPath):
            await self.before_effect(need)
            await self._caller.begin()
        return confinement

    async def before_effect(self, need: Need) -> None:
        for observer in self._observers:
            await observer.before_effect(self, need)

    async def finish(self, output: Output, *, has_only_read: bool = False) -> Output:
        for observer in self._observers:
            output = await observer.after_call(self, output)
        # The call may have made a file of secrets, or come upon one.
        mentions = f"{self.request.call.arguments}\n{output.text}"
        if not has_only_read or secret_names_in(mentions):
            await self.access.secrets.refresh(mentions)
        mask = self.access.secrets.masker.mask
        changes = [FileChange(change.path, mask(change.diff)) for change in output.changes]
        return replace(output, text=mask(well_formed(output.text)), changes=changes)

    def _is_answered(self, need: Need, verdict: AskFirst) -> bool:
        if verdict.approval.why == self._approved_by_name:
            return True
        return any(observer.approves(self, need, verdict) for observer in self._observers)

    async def _judge(self, need: Need, tool: str | None = None) -> Verdict:
        name, broken_guards = tool or self.request.call.name, self._terms.broken_guards
        return await self.access.policy.judge(name, need, self.mode, broken_guards)

    async def _ask(self, verdict: AskFirst) -> None:
        mask, approval = self.access.secrets.masker.mask, verdict.approval
        diff = approval.diff and mask(approval.diff)
        masked = replace(approval, target=mask(approval.target), diff=diff)
        self._terms = await self._caller.get_approval(masked, verdict.flag)
        self.approved.append(approval)


class BuiltinTool(Struct, Generic[Arguments], frozen=True, dict=True):
    name: str
    description: str
    arguments: type[Arguments]
    """Describe a field to the model with `Annotated[..., Meta(description=...)]`."""
    run: Callable[[Arguments, LocalCall], Awaitable[Output]]
    read_only: bool
    """Read-only calls run in parallel, and run again after a crash."""
    unlisted: tuple[str, ...] = ()
    """Arguments that models give by habit. They work, but the model is not shown them."""

    @cached_property
    def spec(self) -> BuiltinSpec:
        schema = schema_of(self.arguments)
        for name in self.unlisted:
            del schema["properties"][name]
        return BuiltinSpec(ToolSpec(self.name, self.description, schema), self.read_only)

    async def answer(self, call: LocalCall) -> Output:
        arguments = decode_arguments(self.name, self.arguments, call.request.call.arguments)
        await call.approve_tool()
        return await self.run(arguments, call)


def _refuse_masks(need: Need) -> None:
    """Covey cannot tell where such a call would put a mask, which might be over the real value."""
    match need:
        case RunCommand(text) | UseTool(text, harmless=False) if mask := MASK.search(text):
            raise DeniedError(
                f"Not run: {mask[0]} only stands for a secret, and here it would be used or saved "
                "in place of the real value. Change such a file with edit or write, which keep "
                "the value, or let the program read it from its file or variable."
            )
