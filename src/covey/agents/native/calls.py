"""Running the calls of a step: read-only ones together, the others in order."""

import asyncio
import logging
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import msgspec

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.native.permission import CallContext
from covey.agents.tools import DeniedError, Output, Tool, ToolError
from covey.machine.local.policy.policy import Policy
from covey.machine.local.workspace import Workspace
from covey.machine.secrets.masking import MASK
from covey.protocol import events as ev
from covey.protocol.base import well_formed
from covey.protocol.compaction import ContextSummary, files_seen
from covey.protocol.content import FileChange, ToolCall
from covey.protocol.errors import CoveyError
from covey.protocol.steps import OpenCall, open_calls

logger = logging.getLogger(__name__)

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
        policy: Policy,
        hooks: Hooks,
        can_ask: bool,
    ) -> None:
        self._turn = turn
        self._workspace = workspace
        self._tools: dict[str, Tool[Any]] = {}
        self._hooks = hooks
        self._policy = policy
        self._can_ask = can_ask
        self._seen = files_seen(turn.branch)
        self._entries_checked = len(turn.branch)
        self._read_in_this_step: dict[str, str] = {}
        """Not seen yet: the model wrote the step's other calls before it got these results."""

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
        call = open_call.call
        context = CallContext(
            self._turn,
            open_call,
            self._workspace,
            self._seen,
            self._policy,
            self._hooks,
            self._can_ask,
        )
        secrets = self._workspace.secrets
        await secrets.refresh(call.arguments)
        try:
            call = await self._hooks.before_call(call)
            output = await self._hooks.after_call(call, await self._attempt(call, context))
        except DeniedError as denial:
            reason = secrets.masker.mask(well_formed(str(denial)))
            self._turn.add(ev.ToolResult(call.id, call.name, reason, "denied"))
            return
        if context.is_concluded:
            return
        # The call may have made a file of secrets, or come upon one. It has had its effect, so a
        # cancel during this wait must not lose its result.
        try:
            await secrets.refresh(f"{call.arguments}\n{output.text}")
        finally:
            self._record(open_call, call, output, context.duration_ms)

    def _record(
        self, open_call: OpenCall, call: ToolCall, output: Output, duration_ms: int
    ) -> None:
        mask, change = self._workspace.secrets.masker.mask, output.change
        known = self._read_in_this_step if self._is_read_only(open_call) else self._seen
        for path in output.seen:
            self._read_in_this_step.pop(path, None)
        known.update(output.seen)
        result = ev.ToolResult(
            call.id,
            call.name,
            _explained(mask(well_formed(output.text))),
            "failed" if output.failed else "done",
            output.images,
            change and FileChange(change.path, mask(change.diff)),
            output.seen,
            duration_ms=duration_ms,
        )
        self._turn.add(result, *output.entries)

    async def _attempt(self, call: ToolCall, context: CallContext) -> Output:
        try:
            tool = self._tool(call.name)
            arguments = _decode(tool, call.arguments)
            await context.approve_tool(call.arguments)
            return await tool.run(arguments, context)
        except DeniedError:
            raise
        except (ToolError, CoveyError, OSError) as error:
            return Output(str(error), failed=True)
        except Exception as error:
            logger.exception("The tool %s raised", call.name)
            return Output(f"The tool failed unexpectedly: {error!r}", failed=True)

    def _tool(self, name: str) -> Tool[Any]:
        if name not in self._tools:
            raise ToolError(f"There is no tool {name!r}. The tools are: {', '.join(self._tools)}.")
        return self._tools[name]


def _explained(text: str) -> str:
    return f"{text}\n{MASK_NOTE}" if MASK.search(text) else text


def _decode(tool: Tool[Any], arguments: str) -> Any:
    try:
        fields = msgspec.json.decode(arguments.strip() or "{}")
    except (msgspec.DecodeError, RecursionError) as error:
        raise ToolError(
            f"Not run: the arguments are not valid JSON ({error}). "
            "If they were cut off, make a smaller call."
        ) from None
    try:
        decoded = msgspec.convert(fields, tool.arguments, strict=False)
    except msgspec.ValidationError as error:
        raise ToolError(f"Not run: wrong arguments for {tool.name}. {error}") from None
    # To ignore an argument such as `cwd` or `ignore_case` would do what the model did not mean.
    if isinstance(decoded, msgspec.Struct):
        known = decoded.__struct_encode_fields__
        for name, value in fields.items():
            if name not in known and value is not None:
                raise ToolError(
                    f"Not run: {tool.name} has no argument {name[:100]!r}. "
                    f"It takes: {', '.join(known) or 'none'}."
                )
    return decoded
