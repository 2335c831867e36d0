"""Running an extension's slash command, which alone may prompt, move the head and fork."""

import asyncio
from typing import TypeVar

from covey.extension import Context
from covey.features.checkpoints.leases import is_restoring
from covey.features.extensions.binding import Binding
from covey.features.extensions.context import BoundContext
from covey.features.extensions.declarations import DeclaredCommand
from covey.features.extensions.faults import ExtensionError
from covey.features.extensions.instance import Instance
from covey.features.extensions.racing import InterruptedWorkError, run_until
from covey.host.inputs import checked, enqueue
from covey.protocol.base import Wire, well_formed
from covey.protocol.errors import CoveyError, conflict, invalid
from covey.protocol.events import Input
from covey.protocol.methods import Request
from covey.protocol.methods.tree import SessionBranch, SessionFork
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

Value = TypeVar("Value", bound=Wire)


async def run_command(
    instance: Instance, command: DeclaredCommand, session: SessionState, args: str
) -> str:
    name = command.about.name
    await instance.start(session)
    ctx = CommandContext(instance, Binding(instance.host, session))
    try:
        text = await run_until(instance.call(ctx, command.function, args), ctx.until_ended)
    except ExtensionError as error:
        await instance.report(ctx.binding, error.problem, f"/{name} failed", quietly=True)
        raise invalid(f"/{name} failed. {error}", file=error.problem.file) from None
    except InterruptedWorkError:
        message = f"/{name} was cancelled: the session was stopped, deleted or left its branch."
        raise conflict(message, "session", session.session_id) from None
    return "" if text is None else well_formed(str(text))


class CommandContext(BoundContext):
    def __init__(self, instance: Instance, binding: Binding) -> None:
        super().__init__(instance, binding, "command")
        self._moving = asyncio.Lock()
        self._successor: CommandContext | None = None

    async def until_ended(self) -> None:
        """A command outlives the moves that it makes itself."""
        await self.binding.host.store.until(lambda tx: self.binding.has_ended(tx, by_stop=True))
        async with self._moving:
            successor = self._successor
        if successor:
            await successor.until_ended()

    async def prompt(self, text: str) -> None:
        new = checked(Input("", "queue", well_formed(text)))

        def queue(tx: Transaction, session: SessionState) -> None:
            enqueue(tx, self.binding.host.scheduler.take_over(tx, session.session_id), new)

        await self.binding.write(queue)

    async def branch(self, entry: int) -> Context:
        host = self.binding.host
        while True:
            await self._until_idle()
            async with self._moving:
                if await self._unless_busy(SessionBranch(self.session_id, entry)):
                    moved = Binding(host, await host.session(self.session_id))
                    self._successor = CommandContext(self.instance, moved)
                    return self._successor

    async def fork(self, entry: int | None = None) -> str:
        while True:
            await self._until_idle()
            if fork := await self._unless_busy(SessionFork(self.session_id, entry)):
                return fork.session_id

    async def _until_idle(self) -> None:
        def is_idle(tx: Transaction) -> bool:
            session = self.binding.session_in(tx)
            return session.status == "idle" and not is_restoring(tx, session.session_id)

        await self.binding.host.store.until(is_idle)

    async def _unless_busy(self, request: Request[Value]) -> Value | None:
        """None if a prompt got in first."""
        try:
            return await self.binding.host.api.request(request)
        except CoveyError as error:
            if error.code != "busy":
                raise
            return None
