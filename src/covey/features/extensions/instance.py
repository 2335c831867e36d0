"""One loaded extension, as one session has it in this process."""

import asyncio
import copy
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec.structs import replace

from covey.common.background import Background
from covey.extension import StaleContextError, events
from covey.extension.errors import BlockedError
from covey.extension.interface import HookName
from covey.features.extensions.binding import Binding, PlannedBinding
from covey.features.extensions.context import BoundContext
from covey.features.extensions.declarations import DeclaredHook, Function
from covey.features.extensions.faults import ExtensionError, problem_at, problem_of
from covey.features.extensions.loading import Loaded, package_of
from covey.features.extensions.racing import InterruptedWorkError, run_until
from covey.features.extensions.sources import Source
from covey.features.extensions.state import Landmark
from covey.protocol.errors import CoveyError
from covey.protocol.extensions import ExtensionNotice
from covey.protocol.methods.extensions import ExtensionProblem
from covey.protocol.state import SessionState
from covey.store.claims import ClaimLostError
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.host.services import Services

Event = TypeVar("Event")

DIAGNOSTICS_KEPT = 20

_DIAGNOSTICS = "extension-diagnostics"


class Instance:
    def __init__(self, host: "Services", source: Source, loaded: Loaded) -> None:
        self.host = host
        self.source = source
        self.name = source.name
        self.declared, self.error = loaded
        self.landmarks: dict[object, Landmark] = {}
        """For each of its states, where `latest` last looked."""
        self._reported: set[str] = set()
        self._tasks = Background()
        self._starting: asyncio.Task[object] | None = None
        self._is_closed = False

    async def start(self, session: SessionState) -> None:
        """Run its `session_start` hooks, or wait for the run that has begun."""
        if self._starting is None:
            self._starting = self._tasks.start(
                self.emit(
                    "session_start",
                    events.SessionStart(),
                    lambda: Binding(self.host, session, can_ask=False),
                )
            )
        if not self._starting.done():
            await asyncio.wait([self._starting])

    async def close(self) -> None:
        self._is_closed = True
        await self._tasks.cancel()

    async def call(
        self, ctx: BoundContext, function: Function, *args: object, timeout: float | None = None
    ) -> Any:
        """Run a function of the extension. Whatever goes wrong in it is an `ExtensionError`."""
        deadline = asyncio.timeout(timeout)
        try:
            async with deadline:
                ctx.deadline = deadline
                return await function(ctx, *args)
        except (BlockedError, ClaimLostError):
            raise
        except asyncio.CancelledError as error:
            if _is_being_cancelled() or ctx.binding.is_stopped:
                raise
            raise ExtensionError(self.explain(error)) from error  # it awaited a cancelled task
        except (Exception, SystemExit) as error:
            if deadline.expired():
                late = replace(self.explain(error.__cause__ or error), message=_late(timeout))
                raise ExtensionError(late) from None
            problem = self.explain(error)
            raise ExtensionError(
                problem if problem.file else problem_at(function, problem.message)
            ) from error
        finally:
            ctx.deadline = None
            ctx.binding.is_released = True

    async def emit(self, name: HookName, event: Event, bind: Callable[[], Binding]) -> Event:
        """Pass an event through its hooks. The changes of one that fails are dropped.

        Raises `BlockedError` if a hook blocks, or if one for `tool_call` fails.
        """
        for number, hook in enumerate(self.declared.hooks):
            if hook.event != name:
                continue
            try:
                event = await self._run_hook(hook, event, BoundContext(self, bind(), f"{number}"))
            except ExtensionError as error:
                await self.report(bind(), error.problem, f"The {name} hook failed")
                if name == "tool_call":
                    raise BlockedError(f"Its check of the call failed. {error}") from None
        return event

    async def _run_hook(self, hook: DeclaredHook, event: Event, ctx: BoundContext) -> Event:
        draft = copy.deepcopy(event)
        returned = await self.call(ctx, hook.function, draft, timeout=hook.timeout)
        if returned is not None:
            # A guard that says `return False` must not be taken to have allowed the call.
            advice = "A hook returns nothing. It assigns to the event, or calls event.block()."
            raise ExtensionError(problem_at(hook.function, advice))
        try:
            return msgspec.json.decode(msgspec.json.encode(draft), type=type(event))
        except (TypeError, ValueError, RecursionError, msgspec.MsgspecError) as error:
            problem = problem_at(hook.function, f"It left the event invalid: {error}")
            raise ExtensionError(problem) from None

    def spawn(self, ctx: BoundContext, work: Coroutine[Any, Any, object]) -> None:
        if self._is_closed:  # a turn or command has outlasted a reload
            work.close()
            return
        binding = ctx.binding

        async def guarded() -> None:
            try:
                await work
            except StaleContextError:
                pass  # it noticed before it could be cancelled
            except (Exception, SystemExit) as error:
                await self.report(binding, self.explain(error), "A background task failed")

        async def until_stale() -> None:
            await self.host.store.until(lambda tx: binding.has_ended(tx, by_stop=False))

        async def supervise() -> None:
            with suppress(InterruptedWorkError):
                await run_until(guarded(), until_stale)

        # Closing it spares a warning if it is cancelled before it has begun.
        self._tasks.start(supervise()).add_done_callback(lambda _: work.close())

    def explain(self, error: BaseException) -> ExtensionProblem:
        return problem_of(error, package_of(self.source))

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
            tx.records.put(session.session_id, _DIAGNOSTICS, self._record_name, kept)
            if not quietly:
                tx.append(session, ExtensionNotice(self.name, "error", str(problem)))

        if isinstance(binding, PlannedBinding):
            await binding.write(keep)
            return
        with suppress(CoveyError):  # the session is gone, or the disk is full and that is shown
            await self.host.store.write(lambda tx: keep(tx, tx.session(binding.session_id)))

    def diagnostics(self, tx: Transaction, session: SessionState) -> list[ExtensionProblem]:
        kept = tx.records.get(
            session.session_id, _DIAGNOSTICS, self._record_name, list[ExtensionProblem]
        )
        return kept or []

    def clear_diagnostics(self, tx: Transaction, session: SessionState) -> None:
        tx.records.remove(session.session_id, _DIAGNOSTICS, self._record_name)

    @property
    def _record_name(self) -> str:
        return package_of(self.source)


def _is_being_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


def _late(timeout: float | None) -> str:
    return f"It took more than {timeout:g} s."
