"""The `Context` and `State` that an extension is given. The host does their work."""

import asyncio
import contextvars
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import aclosing
from typing import Any, Generic, NamedTuple, TypeVar, cast, get_args

import msgspec
from msgspec.structs import replace

from covey.extension import Context, StaleContextError
from covey.extension.link import Caller, Clock, Effect, EffectError, Spawned, StateEntry
from covey.extension.process.faults import problem_of
from covey.protocol.errors import over_limit
from covey.protocol.extensions import STATE_BYTES, ExtensionProblem, NoticeLevel

T = TypeVar("T")

NOTICE_LENGTH = 10_000
PAGE = 200

_VERSIONED_NAME = re.compile(r"[\w.-]{1,120}\.v\d+")


class Landmark(NamedTuple):
    """What a read from `head` has found, nearest first.

    A later read can stop there and reuse it.
    """

    head: int
    found: list[StateEntry]


Landmarks = dict[object, Landmark]
"""The last landmark of each `State`, for one session."""


class RemoteContext:
    def __init__(
        self, caller: Caller, package: str, landmarks: Landmarks, clock: Clock, *, is_command: bool
    ) -> None:
        self.session_id = caller.session_id
        self.cwd = caller.cwd
        self.session = caller.session
        self.is_stored = caller.is_stored
        self.package = package
        self.landmarks = landmarks
        self._caller = caller
        self._clock = clock
        self._is_command = is_command

    async def head(self) -> int:
        return await self.session.head()

    async def notify(self, text: str, level: NoticeLevel = "info") -> None:
        if level not in get_args(NoticeLevel):
            raise ValueError(f"A notice's level is info, warning or error, not {level!r}.")
        await self.session.notify(str(text)[:NOTICE_LENGTH], level)

    async def ask(self, question: str, options: Sequence[str] = ()) -> str | None:
        choices = list(dict.fromkeys(options))
        with self._clock.stopped():
            return await self.session.ask(question, choices)

    async def once(self, key: str, effect: Callable[[], Awaitable[T]], of: Any = Any) -> T:
        self._need_stored_session("once")
        offered = _Effect(effect)
        try:
            stored = await self.session.once(f"{key}", offered)
        except EffectError:
            raise offered.error from None
        result: T = msgspec.json.decode(stored, type=of)
        return result

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        self._need_stored_session("spawn")
        self.session.adopt(_Spawned(work, self.package))

    async def prompt(self, text: str) -> None:
        self._need_command("prompt")
        await self.session.prompt(text)

    async def branch(self, entry: int) -> Context:
        self._need_command("branch")
        moved = replace(self._caller, session=await self.session.branch(_entry_id(entry)))
        return RemoteContext(moved, self.package, self.landmarks, self._clock, is_command=True)

    async def fork(self, entry: int | None = None) -> str:
        self._need_command("fork")
        return await self.session.fork(None if entry is None else _entry_id(entry))

    def _need_stored_session(self, method: str) -> None:
        if not self.is_stored:
            raise RuntimeError(f"ctx.{method} needs a stored session, and this one is not yet.")

    def _need_command(self, method: str) -> None:
        if not self._is_command:
            raise RuntimeError(f"Only a command may call ctx.{method}.")


class _Effect(Effect):
    def __init__(self, effect: Callable[[], Awaitable[object]]) -> None:
        self.error: BaseException
        """What it raised. `once` raises that same object, so that `except` clauses match."""
        self._effect = effect
        self._variables = contextvars.copy_context()

    async def run(self) -> str:
        return await asyncio.create_task(self._run(), context=self._variables)

    async def _run(self) -> str:
        try:
            return _as_json(await self._effect(), "result of an effect").decode()
        except (Exception, SystemExit) as error:
            self.error = error
            raise EffectError(repr(error)) from None


class _Spawned(Spawned):
    def __init__(self, work: Coroutine[Any, Any, object], package: str) -> None:
        self._task = asyncio.create_task(self._run(work, package))
        # Closing it spares a warning if it is cancelled before it has begun.
        self._task.add_done_callback(lambda _: work.close())

    async def wait(self) -> ExtensionProblem | None:
        return await self._task

    def cancel(self) -> None:
        if not self._task.cancelling():
            self._task.cancel()

    async def _run(self, work: Awaitable[object], package: str) -> ExtensionProblem | None:
        try:
            await work
        except (asyncio.CancelledError, StaleContextError):
            pass  # Neither is a fault of the work.
        except (Exception, SystemExit) as error:
            return problem_of(error, package)
        return None


class BranchState(Generic[T]):
    """Entries under a versioned name, read back along the branch."""

    def __init__(self, name: str, of: type[T], migrate: Mapping[str, Callable[[Any], T]]) -> None:
        for each in (name, *migrate):
            if not _VERSIONED_NAME.fullmatch(each):
                raise ValueError(f"{each!r} must end with a version, as `sizes.report.v1` does.")
        self._name = name
        self._migrate = migrate
        self._decode = msgspec.json.Decoder(of).decode

    async def append(self, ctx: Context, value: T) -> None:
        encoded = _as_json(value, f"value of {self._name}")
        self._decode(encoded)  # What could not be read back is refused now.
        await cast(RemoteContext, ctx).session.append_state(self._name, encoded)

    async def latest(self, ctx: Context) -> T | None:
        context = cast(RemoteContext, ctx)
        head, landmarks = await ctx.head(), context.landmarks
        async with aclosing(self._valid_from(context, head, landmarks.get(self))) as entries:
            async for found, value in entries:
                landmarks[self] = Landmark(head, [found])
                return value
        landmarks[self] = Landmark(head, [])
        return None

    async def all(self, ctx: Context) -> list[T]:
        context, key = cast(RemoteContext, ctx), (self, "all")
        head, landmarks = await ctx.head(), context.landmarks
        entries = [each async for each in self._valid_from(context, head, landmarks.get(key))]
        landmarks[key] = Landmark(head, [found for found, _ in entries])
        return [value for _, value in reversed(entries)]

    async def _valid_from(
        self, ctx: RemoteContext, start: int | None, landmark: Landmark | None
    ) -> AsyncGenerator[tuple[StateEntry, T], None]:
        """The valid entries from `start` towards the root.

        From the landmark on, they come from it.
        """
        names, stop = [self._name, *self._migrate], landmark.head if landmark else None
        limit = 1  # The nearest is nearly always valid, and looking for a second can take long.
        while start is not None:
            entries = await ctx.session.read_state(names, start, limit, stop)
            for entry in entries:
                if landmark and entry.seq == landmark.head:
                    for found in landmark.found:
                        yield found, self._value_of(found)
                    return
                try:
                    value = self._value_of(entry)
                except Exception as error:
                    skipped = f"An entry of {self._name} is not valid, and was skipped"
                    await ctx.session.report(problem_of(error, ctx.package), skipped)
                else:
                    yield entry, value
            start = entries[-1].parent if len(entries) == limit else None
            limit = PAGE

    def _value_of(self, entry: StateEntry) -> T:
        if entry.name == self._name:
            return self._decode(entry.value)
        migrated = self._migrate[entry.name](msgspec.json.decode(entry.value))
        return self._decode(msgspec.json.encode(migrated))


def _as_json(value: object, what: str) -> bytes:
    encoded = msgspec.json.encode(value)
    if len(encoded) > STATE_BYTES:
        raise over_limit(what, STATE_BYTES, "bytes")
    return encoded


def _entry_id(entry: object) -> int:
    """The type is checked here, since the host ends a connection that sends it a wrong one."""
    return msgspec.convert(entry, int, strict=False)
