"""How features take part in a turn, whichever agent runs it."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from covey.agents.tools import Output, Tool
from covey.protocol.content import ToolCall, Usage
from covey.protocol.events import Entry, TurnEnd


class CompactionAdvice(Struct, frozen=True):
    instructions: str = ""
    """What the summary should keep."""
    summary: str | None = None
    """A summary to use instead of asking the model for one."""


class Hooks:
    """One feature's part in one run of a turn. After a restart, a turn runs with new hooks."""

    async def before_turn(self) -> None:
        """Runs before the turn's first request, and may be cancelled."""

    def tools(self) -> Sequence[Tool[Any]]:
        """Asked at each step. Give the same objects for as long as nothing changes."""
        return ()

    def allows_tool(self, name: str) -> bool:
        """A tool that any feature refuses is neither offered nor run, even if it is built in."""
        return True

    async def facts(self) -> dict[str, str]:
        """Parts of the prompt, by topic. A later turn is told of those that have changed."""
        return {}

    async def opening_facts(self) -> list[str]:
        """Parts of the prompt that tell how things stood at first. They are never updated."""
        return []

    async def before_step(self) -> TurnEnd | None:
        """Runs before each request, with the branch committed. Return a `TurnEnd` to end there."""
        return None

    async def before_request(self, forecast: Usage) -> TurnEnd | None:
        """Runs last before money is spent, and may wait. Return a `TurnEnd` to end there."""
        return None

    async def is_out_of_budget(self) -> bool:
        """Whether an agent that makes its own requests must pause and call `before_request`."""
        return False

    async def before_call(self, call: ToolCall) -> ToolCall:
        """May give other arguments, or raise `DeniedError`."""
        return call

    def broken_guards(self) -> list[str]:
        """A sentence for each guard that cannot run. While there is one, every call asks."""
        return []

    async def before_other_agent(self) -> None:
        """Before a prompt to another agent, which may then change any file until the turn ends.

        It may raise `DeniedError`. To act around each call's effect, add a machine's observer.
        """

    async def after_call(self, call: ToolCall, output: Output) -> Output:
        return output

    async def before_compact(self, entries: Sequence[Entry]) -> CompactionAdvice | None:
        """`entries` are those that a summary is about to replace."""
        return None

    async def before_stop(self) -> None:
        """Covey's own agent has given its last reply. A note added now makes it go on."""

    async def before_end(self, end: TurnEnd) -> None:
        """The agent has finished. This is still part of the turn, and may be cancelled."""

    async def after_turn(self, end: TurnEnd) -> None:
        """Before the end is committed, even after a failure or a cancel, which waits for this."""


class AllHooks(Hooks):
    def __init__(self, members: Sequence[Hooks]) -> None:
        self._members = members

    async def before_turn(self) -> None:
        for hooks in self._members:
            await hooks.before_turn()

    def tools(self) -> Sequence[Tool[Any]]:
        """Of two with one name, the later member's wins."""
        tools = {tool.name: tool for hooks in self._members for tool in hooks.tools()}
        return [tool for tool in tools.values() if self.allows_tool(tool.name)]

    def allows_tool(self, name: str) -> bool:
        return all(hooks.allows_tool(name) for hooks in self._members)

    async def facts(self) -> dict[str, str]:
        facts: dict[str, str] = {}
        for hooks in self._members:
            facts |= await hooks.facts()
        return facts

    async def opening_facts(self) -> list[str]:
        return [fact for hooks in self._members for fact in await hooks.opening_facts()]

    async def before_step(self) -> TurnEnd | None:
        for hooks in self._members:
            if end := await hooks.before_step():
                return end
        return None

    async def before_request(self, forecast: Usage) -> TurnEnd | None:
        for hooks in self._members:
            if end := await hooks.before_request(forecast):
                return end
        return None

    async def is_out_of_budget(self) -> bool:
        return any([await hooks.is_out_of_budget() for hooks in self._members])

    async def before_call(self, call: ToolCall) -> ToolCall:
        for hooks in self._members:
            call = await hooks.before_call(call)
        return call

    def broken_guards(self) -> list[str]:
        return [cause for hooks in self._members for cause in hooks.broken_guards()]

    async def before_other_agent(self) -> None:
        for hooks in self._members:
            await hooks.before_other_agent()

    async def after_call(self, call: ToolCall, output: Output) -> Output:
        for hooks in self._members:
            output = await hooks.after_call(call, output)
        return output

    async def before_compact(self, entries: Sequence[Entry]) -> CompactionAdvice | None:
        for hooks in self._members:
            if advice := await hooks.before_compact(entries):
                return advice
        return None

    async def before_stop(self) -> None:
        for hooks in self._members:
            await hooks.before_stop()

    async def before_end(self, end: TurnEnd) -> None:
        for hooks in self._members:
            await hooks.before_end(end)

    async def after_turn(self, end: TurnEnd) -> None:
        """In reverse, so that what began first ends last."""
        for hooks in reversed(self._members):
            await hooks.after_turn(end)
