"""One extension as one session has it: calling its functions, and keeping what went wrong."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from covey.common.background import Background
from covey.extension import events
from covey.extension.errors import BlockedError
from covey.extension.interface import HookName
from covey.extension.link import (
    HOOK_SECONDS,
    Caller,
    Clock,
    Declarations,
    ExtensionError,
    Function,
    Spawned,
)
from covey.features.extensions.binding import Binding, HostParts, PlannedBinding
from covey.features.extensions.context import CommandContext, HostContext, run_until
from covey.features.extensions.program import Program, RunningProcess
from covey.machine.interface.extensions import Source
from covey.machine.tools import ToolError
from covey.protocol.errors import CoveyError, conflict, invalid
from covey.protocol.extensions import ExtensionNotice, ExtensionProblem
from covey.protocol.state import SessionState
from covey.store.claims import ClaimLostError
from covey.store.transaction import Transaction

Event = TypeVar("Event")

DIAGNOSTICS_KEPT = 20

_DIAGNOSTICS = "extension-diagnostics"


class Instance:
    def __init__(
        self, host: HostParts, source: Source, program: Program, error: ExtensionProblem | None
    ) -> None:
        """With an `error`, the program is the last version that did load, if any did."""
        self.source = source
        self.name = source.name
        self.program = program
        self.error = error
        self._host = host
        self._reported: set[str] = set()
        self._tasks = Background()
        self._starting: asyncio.Task[None] | None = None
        self._started_in: RunningProcess | None = None
        self._is_closed = False

    @property
    def declared(self) -> Declarations:
        """A typo in a guard must not switch it off, so its last good hooks stay in force."""
        declared = self.program.declared
        return Declarations(hooks=declared.hooks_for("tool_call")) if self.error else declared

    async def start(self, binding: Binding) -> None:
        """Run its `session_start` hooks once in each process, or wait for the run under way."""
        if not (binding.is_stored and self.declared.hooks_for("session_start")):
            return
        if self._starting is None or (self._started_in and not self._started_in.is_up):
            self._started_in = None
            self._starting = self._tasks.start(self._start(binding))
        if not self._starting.done():
            await asyncio.wait([self._starting])

    async def close(self) -> None:
        self._is_closed = True
        await self._tasks.cancel()

    async def call(self, ctx: HostContext, given: str = "") -> str:
        """Run the context's function. Whatever goes wrong in it is an `ExtensionError`."""
        binding, function = ctx.binding, ctx.function
        try:
            with self.program.held_by(ctx):
                if function.kind != "session_start":
                    await self.start(binding)
                process = ctx.process = await self.program.connect()
                caller = Caller(ctx, binding.session_id, binding.cwd, binding.is_stored)
                calling = process.runner.call(function, caller, given)
                outcome = await process.supervise(calling, ctx.clock)
        except (BlockedError, ClaimLostError):
            raise
        except ExtensionError as error:
            outcome = error.problem
        except TimeoutError:
            outcome = function.problem(f"{function.lateness} Its process was ended.")
        except Exception as error:  # The host raised it, and the function did not catch it.
            outcome = function.problem(f"{type(error).__name__}: {error}")
        finally:
            binding.is_released = True
        if isinstance(outcome, str):
            return outcome
        if binding.is_stopped:
            raise asyncio.CancelledError
        raise ExtensionError(outcome if outcome.file else function.problem(outcome.message))

    async def check_arguments(self, tool: str, arguments: str) -> str:
        """Returns the arguments with their defaults. Raises `ToolError` or `ExtensionError`."""
        process = await self.program.connect()
        checking = process.runner.check_arguments(tool, arguments)
        try:
            return await process.supervise(checking, Clock(HOOK_SECONDS))
        except TimeoutError:
            raise ToolError(f"Not run: the extension {self.name} did not answer.") from None

    async def emit(self, name: HookName, event: Event, bind: Callable[[], Binding]) -> Event:
        """Pass an event through its hooks. The changes of one that fails are dropped.

        Raises `BlockedError` if a hook blocks, or if one for `tool_call` fails.
        """
        number = 0
        # The hooks are looked up each time, since a package may declare others in a new process.
        while number < len(hooks := self.declared.hooks_for(name)):
            ctx = HostContext(self, bind(), hooks[number])
            try:
                changed = await self.call(ctx, msgspec.json.encode(event).decode())
                event = msgspec.json.decode(changed, type=type(event))
            except ExtensionError as error:
                await self.report(bind(), error.problem, f"The {name} hook failed")
                if name == "tool_call":
                    raise BlockedError(f"Its check of the call failed. {error}") from None
            number += 1
        return event

    async def run_command(self, command: Function, session: SessionState, args: str) -> str:
        name, ctx = command.name, CommandContext(self, Binding(self._host, session), command)
        try:
            text = await run_until(self.call(ctx, args), ctx.until_ended)
        except ExtensionError as error:
            await self.report(ctx.binding, error.problem, f"/{name} failed", quietly=True)
            raise invalid(f"/{name} failed. {error}", file=error.problem.file) from None
        if text is None:
            message = f"/{name} was cancelled: the session was stopped, deleted or left its branch."
            raise conflict(message, "session", session.session_id)
        return text

    def adopt(self, ctx: HostContext, work: Spawned) -> None:
        if self._is_closed:  # A turn or a command has outlasted a reload.
            work.cancel()
        else:
            # The task may be cancelled before it has begun to wait for the work.
            self._tasks.start(self._watch(ctx, work)).add_done_callback(lambda _: work.cancel())

    async def report(
        self, binding: Binding, problem: ExtensionProblem, what: str, *, quietly: bool = False
    ) -> None:
        """Keep a diagnostic and, unless `quietly`, tell the person. A repeat is passed over."""
        problem = replace(problem, message=f"{what}. {problem.message}")
        if str(problem) in self._reported:
            return
        self._reported.add(str(problem))

        def keep(tx: Transaction, session: SessionState) -> None:
            others = [each for each in self.diagnostics(tx, session) if each != problem]
            kept = [*others, problem][-DIAGNOSTICS_KEPT:]
            tx.records.put(session.session_id, _DIAGNOSTICS, self.source.module, kept)
            if not quietly:
                tx.append(session, ExtensionNotice(self.name, "error", str(problem)))

        if isinstance(binding, PlannedBinding):
            await binding.write(keep)
            return
        with suppress(CoveyError):  # The session is gone, or the disk is full and that is shown.
            await self._host.store.write(lambda tx: keep(tx, tx.session(binding.session_id)))

    def diagnostics(self, tx: Transaction, session: SessionState) -> list[ExtensionProblem]:
        kind = list[ExtensionProblem]
        return tx.records.get(session.session_id, _DIAGNOSTICS, self.source.module, kind) or []

    def clear_diagnostics(self, tx: Transaction, session: SessionState) -> None:
        tx.records.remove(session.session_id, _DIAGNOSTICS, self.source.module)

    async def _start(self, binding: Binding) -> None:
        await self.emit("session_start", events.SessionStart(), binding.plain)
        # If the hooks have ended the process, they are not run again. Otherwise they would end each
        # new process too, and no other function would ever run.
        if self.program.process and self.program.process.is_up:
            self._started_in = self.program.process

    async def _watch(self, ctx: HostContext, work: Spawned) -> None:
        async def wait() -> ExtensionProblem | None:
            return await ctx.process.supervise(work.wait())

        try:
            with self.program.held_by(work):
                problem = await run_until(wait(), ctx.until_stale)
        except ExtensionError as error:
            problem = error.problem
        if problem:
            await self.report(ctx.binding, problem, "A background task failed")
