"""An extension's state: entries under a versioned name, read back along the branch."""

import re
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, cast

import msgspec

from covey.extension import Context
from covey.features.extensions.values import as_json
from covey.protocol.events import Event
from covey.protocol.extensions import ExtensionState
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.features.extensions.context import BoundContext

T = TypeVar("T")

PAGE = 200

_VERSIONED_NAME = re.compile(r"[\w.-]{1,120}\.v\d+")


class Landmark(NamedTuple):
    """Valid entries at or above `head`, nearest first. An entry's ancestors never change."""

    head: int
    found: list[Event]


class BranchState(Generic[T]):
    def __init__(self, name: str, of: type[T], migrate: Mapping[str, Callable[[Any], T]]) -> None:
        for each in (name, *migrate):
            if not _VERSIONED_NAME.fullmatch(each):
                raise ValueError(f"{each!r} must end with a version, as `sizes.report.v1` does.")
        self._name = name
        self._migrate = migrate
        self._decode = msgspec.json.Decoder(of).decode

    async def append(self, ctx: Context, value: T) -> None:
        encoded = as_json(value, f"value of {self._name}")
        self._decode(encoded)  # what could not be read back is refused now
        entry = ExtensionState(self._name, msgspec.json.decode(encoded))
        await _bound(ctx).log(entry)

    async def latest(self, ctx: Context) -> T | None:
        context = _bound(ctx)
        head, landmarks = await ctx.head(), context.instance.landmarks
        async with aclosing(self._valid_from(context, head, landmarks.get(self))) as entries:
            async for found, value in entries:
                landmarks[self] = Landmark(head, [found])
                return value
        landmarks[self] = Landmark(head, [])
        return None

    async def all(self, ctx: Context) -> list[T]:
        context, key = _bound(ctx), (self, "all")
        head, landmarks = await ctx.head(), context.instance.landmarks
        entries = [each async for each in self._valid_from(context, head, landmarks.get(key))]
        landmarks[key] = Landmark(head, [found for found, _ in entries])
        return [value for _, value in reversed(entries)]

    async def _valid_from(
        self, ctx: "BoundContext", start: int | None, landmark: Landmark | None
    ) -> AsyncGenerator[tuple[Event, T], None]:
        """Towards the root. At the landmark it ends, with what was found from there before."""
        limit = 1  # the nearest is nearly always valid, and looking for a second can take long
        while start is not None:
            events = await self._page(ctx, start, limit, landmark)
            for event in events:
                if landmark and event.seq == landmark.head:
                    for found in landmark.found:
                        yield found, self._value_of(found)
                    return
                try:
                    value = self._value_of(event)
                except Exception as error:
                    skipped = f"An entry of {self._name} is not valid, and was skipped"
                    await ctx.instance.report(ctx.binding, ctx.instance.explain(error), skipped)
                else:
                    yield event, value
            start = events[-1].parent if len(events) == limit else None
            limit = PAGE

    async def _page(
        self, ctx: "BoundContext", start: int, limit: int, landmark: Landmark | None
    ) -> list[Event]:
        names, stop = [self._name, *self._migrate], landmark.head if landmark else None

        def read(tx: Transaction, session: SessionState) -> list[Event]:
            return tx.state_entries.back_from(session.session_id, start, names, limit, stop)

        return await ctx.binding.read(read)

    def _value_of(self, event: Event) -> T:
        entry = event.expect(ExtensionState)
        value = entry.value if entry.name == self._name else self._migrate[entry.name](entry.value)
        return self._decode(msgspec.json.encode(value))


def _bound(ctx: Context) -> "BoundContext":
    return cast("BoundContext", ctx)
