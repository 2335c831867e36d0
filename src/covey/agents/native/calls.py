"""Running the calls of a step: read-only ones together, the others in order."""

import asyncio
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.native.permission import CallContext
from covey.agents.tools import DeniedError, Output, Tool, ToolError
from covey.agents.workspace import Workspace
from covey.machine.secrets.masking import MASK
from covey.machine.tools import CallLostError, attempt, decode_arguments
from covey.protocol import events as ev
from covey.protocol.compaction import ContextSummary, files_seen
from covey.protocol.content import FileChange, ToolCall
from covey.protocol.seats import shown_machine
from covey.protocol.steps import OpenCall, open_calls, unknown_result

PARALLEL_CALLS = 8
SHOW_AFTER_SECONDS = 0.03
MASK_NOTE = (
    "[Secrets are masked here only: programs get the real values, and edit and write keep them "
    "where you leave a mask as it is.]"
)


class Calls:
    def __init__(
        self,
        turn: Turn,
        workspace: Workspace,
        hooks: Hooks,
        can_ask: bool,
    ) -> None:
        self._turn = turn
        self._workspace = workspace
        self._tools: dict[str, Tool[Any]] = {}
        self._hooks = hooks
        self._can_ask = can_ask
        self._seen = files_seen(turn.branch)
        self._entries_checked = len(turn.branch)
        self._read_in_this_step: dict[str, str] = {}
        """These count as seen only in the next step: the model has not had the results yet."""

    async def run_open(self, tools: Sequence[Tool[Any]]) -> None:
        """Give each open call its result. The last result is left for the caller to commit."""
        self._tools = {tool.name: tool for tool in tools}
        self._forget_summarised_files()
        for read_only, group in groupby(open_calls(self._turn.branch), self._is_read_only):
            calls = list(group)
            if read_only:
                await self._run_together(calls)
            else:
                for call in calls:
                    await self._run(call)
        self._seen |= self._read_in_this_step
        self._read_in_this_step.clear()

    def _forget_summarised_files(self) -> None:
        branch = self._turn.branch
        if any(isinstance(entry, ContextSummary) for entry in branch[self._entries_checked :]):
            self._seen = files_seen(branch)
        self._entries_checked = len(branch)

    def _is_read_only(self, open_call: OpenCall) -> bool:
        tool = self._tools.get(open_call.call.name)
        return tool is not None and tool.read_only

    async def _run_together(self, calls: list[OpenCall]) -> None:
        for call in calls:
            if call.start is None:
                call.start = ev.ToolStart(call.call.id, read_only=True)
                self._turn.add(call.start)
        if len(calls) == 1:
            await self._run_alone(calls[0])
            return

        await self._turn.commit()
        room = asyncio.Semaphore(PARALLEL_CALLS)

        async def run_and_show(call: OpenCall) -> None:
            async with room:
                await self._run(call)
            await self._turn.commit()

        async with asyncio.TaskGroup() as group:
            for call in calls:
                group.create_task(run_and_show(call))

    async def _run_alone(self, call: OpenCall) -> None:
        """A read has no effect to record first, so its start is committed only to be seen."""
        shown: list[asyncio.Task[None]] = []
        timer = asyncio.get_running_loop().call_later(
            SHOW_AFTER_SECONDS, lambda: shown.append(asyncio.create_task(self._turn.commit()))
        )
        try:
            await self._run(call)
        finally:
            timer.cancel()
            await asyncio.gather(*shown)

    async def _run(self, open_call: OpenCall) -> None:
        call, workspace = open_call.call, self._workspace
        context = CallContext(self._turn, open_call, workspace, self._hooks, self._can_ask)
        await workspace.own_keys.refresh()
        try:
            if open_call.may_have_had_effects:
                output = await self._rejoin(call, context)
            else:
                call = await self._hooks.before_call(call)
                output = await self._output_of(call, context)
            changed = await self._hooks.after_call(call, replace(output, entries=[]))
        except DeniedError as denial:
            reason = await workspace.mask(str(denial))
            self._turn.add(ev.ToolResult(call.id, call.name, reason, "denied"))
            return
        except CallLostError:
            await self._give_up(call)
            return
        if not context.is_concluded:
            if changed.text != output.text:
                changed.text = await workspace.mask(changed.text)
            self._record(open_call, call, changed, context.duration_ms)
        self._turn.add(*output.entries, *changed.entries, *map(ev.StepWarning, output.warnings))

    async def _rejoin(self, call: ToolCall, context: CallContext) -> Output:
        """An earlier runner has started it. Only a worker can know how it went."""
        tool = self._tools.get(call.name)
        if tool is None or tool.run is not None:
            raise CallLostError
        return await context.run_builtin(call, self._seen, read_only=False)

    async def _give_up(self, call: ToolCall) -> None:
        session = self._turn.session
        drafts = await self._turn.read(lambda tx: tx.drafts.of([session.session_id]))
        output = "".join(it.text for it in drafts if (it.kind, it.call_id) == ("output", call.id))
        cause = f"Covey or its worker on {shown_machine(session.machine or '')} was interrupted"
        self._turn.add(unknown_result(call, cause, output))

    async def _output_of(self, call: ToolCall, context: CallContext) -> Output:
        """Run the call. The secrets that the machine knows are masked in the output."""
        tool = self._tools.get(call.name)
        if tool and tool.run is None:
            if not tool.read_only:
                self._workspace.own_keys.refuse_masks(call.arguments)
            return await context.run_builtin(call, self._seen, read_only=tool.read_only)
        await context.open(call)
        return await context.finish(await attempt(call.name, self._run_here(call, context)))

    async def _run_here(self, call: ToolCall, context: CallContext) -> Output:
        tool = self._tools.get(call.name)
        if tool is None or tool.run is None:
            names = ", ".join(self._tools)
            raise ToolError(f"There is no tool {call.name!r}. The tools are: {names}.")
        arguments = decode_arguments(tool.name, tool.arguments, call.arguments)
        await context.approve_tool()
        return await tool.run(arguments, context)

    def _record(
        self, open_call: OpenCall, call: ToolCall, output: Output, duration_ms: int
    ) -> None:
        mask = self._workspace.own_keys.masker.mask
        changes = [FileChange(change.path, mask(change.diff)) for change in output.changes]
        known = self._read_in_this_step if self._is_read_only(open_call) else self._seen
        for path in output.seen:
            self._read_in_this_step.pop(path, None)
        known.update(output.seen)
        result = ev.ToolResult(
            call.id,
            call.name,
            _explained(mask(output.text)),
            "failed" if output.failed else "done",
            output.images,
            changes[0] if changes else None,
            output.seen,
            duration_ms=duration_ms,
            more_changes=changes[1:],
        )
        self._turn.add(result)


def _explained(text: str) -> str:
    return f"{text}\n{MASK_NOTE}" if MASK.search(text) else text
