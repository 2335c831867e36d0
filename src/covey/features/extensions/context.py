"""The `Context` that an extension's functions are given."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import msgspec

from covey.extension import Context
from covey.features.extensions.binding import Binding, PlannedBinding
from covey.features.extensions.once import run_once
from covey.protocol.asks import Question, Questions
from covey.protocol.base import well_formed
from covey.protocol.events import Payload
from covey.protocol.extensions import ExtensionNotice, NoticeLevel
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.features.extensions.instance import Instance

T = TypeVar("T")

NOTICE_LENGTH = 10_000


class BoundContext:
    def __init__(self, instance: "Instance", binding: Binding, role: str) -> None:
        """`role` names the function that it is for, in the same way after a restart."""
        self.instance = instance
        self.binding = binding
        self.deadline: asyncio.Timeout | None = None
        self._question_ids = (f"{instance.name}.{role}.{number}" for number in count(1))

    @property
    def session_id(self) -> str:
        return self.binding.session_id

    @property
    def cwd(self) -> Path:
        return self.binding.cwd

    async def head(self) -> int:
        return await self.binding.read(lambda tx, session: session.head)

    async def log(self, payload: Payload) -> None:
        def append(tx: Transaction, session: SessionState) -> None:
            tx.append(session, payload)

        await self.binding.write(append)

    async def notify(self, text: str, level: NoticeLevel = "info") -> None:
        if level not in get_args(NoticeLevel):
            raise ValueError(f"A notice's level is info, warning or error, not {level!r}.")
        shown = well_formed(str(text)[:NOTICE_LENGTH])
        await self.log(ExtensionNotice(self.instance.name, level, shown))

    async def ask(self, question: str, options: Sequence[str] = ()) -> str | None:
        if not self.binding.can_ask:
            return None
        choices = [well_formed(option) for option in dict.fromkeys(options)]
        asked = Question(next(self._question_ids), well_formed(question), choices)
        with self._clock_stopped():
            answers = await self.binding.ask(Questions([asked]))
        if not (answers and answers.answers):
            return None
        answer = answers.answers[0]
        return answer.selected[0] if answer.selected else (answer.text or "").strip() or None

    async def once(self, key: str, effect: Callable[[], Awaitable[T]], of: Any = Any) -> T:
        self._need_stored_session("once")
        stored = await run_once(self.binding, self.instance.name, key, effect)
        result: T = msgspec.json.decode(stored, type=of)
        return result

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        self._need_stored_session("spawn")
        self.instance.spawn(self, work)

    async def prompt(self, text: str) -> None:
        raise _for_commands_only("prompt")

    async def branch(self, entry: int) -> Context:
        raise _for_commands_only("branch")

    async def fork(self, entry: int | None = None) -> str:
        raise _for_commands_only("fork")

    def _need_stored_session(self, method: str) -> None:
        if isinstance(self.binding, PlannedBinding) and not self.binding.is_released:
            raise RuntimeError(f"ctx.{method} needs a stored session, and this one is not yet.")

    @contextmanager
    def _clock_stopped(self) -> Iterator[None]:
        """A person may take as long as they like."""
        deadline, clock = self.deadline, asyncio.get_running_loop().time
        due = deadline.when() if deadline else None
        if deadline is None or due is None:
            yield
            return
        left = due - clock()
        deadline.reschedule(None)
        try:
            yield
        finally:
            if self.deadline:
                deadline.reschedule(clock() + left)


def _for_commands_only(method: str) -> RuntimeError:
    return RuntimeError(f"Only a command may call ctx.{method}.")
