"""What Claude Code's command hooks do to a turn of Covey's own agent. The machine runs them."""

from msgspec.structs import replace

from covey.agents.asking import ask_person, raise_unless_allowed
from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.native.context import start_of_turn
from covey.agents.tools import DeniedError
from covey.agents.workspace import Workspace
from covey.features.setup.turn_setup import TurnSetup
from covey.host.feature import warn_once
from covey.host.inputs import UnscreenedTurns
from covey.machine.interface.setup import HookEvent, HookOutcome
from covey.protocol import events as ev
from covey.protocol.asks import Approval
from covey.protocol.content import ToolCall
from covey.protocol.steps import latest_step, open_calls

MOST_STOPS_BLOCKED = 8
"""The most in one turn, so that a hook that always objects cannot keep the turn going for ever."""

_STOP_TOPIC = "stop hook"


class RunningHooks(Hooks):
    def __init__(
        self,
        turn: Turn,
        workspace: Workspace,
        setup: TurnSetup,
        unscreened: UnscreenedTurns,
        *,
        can_ask: bool,
    ) -> None:
        self._turn = turn
        self._workspace = workspace
        self._setup = setup
        self._unscreened = unscreened
        self._can_ask = can_ask
        self._context: list[str] = []
        self._halt: str | None = None

    async def before_turn(self) -> None:
        has_hook = "UserPromptSubmit" in self._setup.events
        self._unscreened.note(self._turn.session, has_hook=has_hook)

    async def before_call(self, call: ToolCall) -> ToolCall:
        if "PreToolUse" not in self._setup.events:
            return call
        outcome = await self._setup.hooks.before_call(call, self._turn.session.mode)
        await self._warn(outcome)
        self._context += outcome.context
        self._halt = self._halt or outcome.halt
        if reasons := outcome.objections:
            raise DeniedError(f"The user's hook denies this: {' '.join(dict.fromkeys(reasons))}")
        call = replace(call, arguments=outcome.arguments or call.arguments)
        if outcome.asks:
            await self._get_approval(call, outcome.asks[0])
        return call

    async def before_step(self) -> ev.TurnEnd | None:
        said, self._context = "\n\n".join(dict.fromkeys(self._context)), []
        if said:
            text = await self._workspace.mask_own_keys(f"The user's hook says: {said}")
            self._turn.add(ev.ContextNote("hook", text))
        if self._halt:
            cause = await self._workspace.mask_own_keys(f"A hook ended the turn: {self._halt}")
            return ev.TurnEnd("failed", ev.Failure("agent", cause))
        return None

    async def before_stop(self) -> None:
        turn = self._turn
        event: HookEvent = "SubagentStop" if turn.session.parent_id else "Stop"
        if event not in self._setup.events:
            return
        await turn.commit()  # The reply is kept, and seen, however long the hook takes.
        start, _ = start_of_turn(turn.branch)
        notes = (entry for entry in turn.branch[start:] if isinstance(entry, ev.ContextNote))
        blocked = sum(note.topic == _STOP_TOPIC for note in notes)
        step = latest_step(turn.branch)
        said = "".join(entry.text for entry in step if isinstance(entry, ev.AssistantMessage))
        outcome = await self._setup.hooks.before_stop(event, said, blocked > 0, turn.session.mode)
        await self._warn(outcome)
        if outcome.halt or not outcome.blocks:
            return
        reasons = await self._workspace.mask_own_keys("\n".join(outcome.blocks))
        if blocked < MOST_STOPS_BLOCKED:
            turn.add(ev.ContextNote(_STOP_TOPIC, f"The user's hook says to go on: {reasons}"))
        else:
            turn.add(ev.StepWarning(f"After {blocked} tries, a {event} hook still says: {reasons}"))

    async def _get_approval(self, call: ToolCall, why: str) -> None:
        why = await self._workspace.mask_own_keys(why)
        if not self._can_ask:
            raise DeniedError(f"Denied, as there is nobody to ask. {why}")
        open_call = next(each for each in open_calls(self._turn.branch) if each.call.id == call.id)
        approval = Approval(call.name, "tool", await self._workspace.mask(call.arguments), why)
        raise_unless_allowed(await ask_person(self._turn, open_call, approval))

    async def _warn(self, outcome: HookOutcome) -> None:
        mask = self._workspace.mask_own_keys
        warn_once(self._turn, [await mask(each) for each in dict.fromkeys(outcome.warnings)])
