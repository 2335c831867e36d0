"""What models have been paid. It is kept apart, so no deletion or fork of a session changes it."""

from typing import Literal

from msgspec import Struct

from covey.common.locations import with_machine
from covey.protocol import events as ev
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.content import Usage
from covey.protocol.drafting import DraftCharged
from covey.protocol.state import SessionState, SideCharge
from covey.protocol.tree import HeadMoved
from covey.store.table import Table

SLOT_MS = 15 * 60 * 1000
"""Every time zone's days begin on a quarter of an hour, so a slot lies within one day in each."""


class UsageSum(Struct, frozen=True):
    group: str | int
    usage: Usage
    """A group has one sum with a cost, and another for what has no price."""


class UsageTotals(Table):
    def record(self, session: SessionState, payload: ev.Payload, time: int) -> None:
        """Add what an event has used. `session` is as it was before the event."""
        usage = _usage_of(payload)
        if usage is None or not (usage.input_tokens or usage.output_tokens or usage.cost):
            return
        named = payload.model if isinstance(payload, ev.AssistantMessage) else None
        model = named or session.model or ""
        if isinstance(payload, DraftCharged):
            model = payload.model
        elif session.agent != NATIVE_AGENT:
            model = f"{session.agent}/{model}".removesuffix("/")
        self._db.execute(
            """
            INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
                input = input + excluded.input,
                output = output + excluded.output,
                cache_read = cache_read + excluded.cache_read,
                cache_write = cache_write + excluded.cache_write,
                cost = cost + excluded.cost
            """,
            (
                time - time % SLOT_MS,
                with_machine(session.machine, session.folder),
                model,
                usage.cost is not None,
                usage.input_tokens,
                usage.output_tokens,
                usage.cache_read_tokens,
                usage.cache_write_tokens,
                usage.cost,
            ),
        )

    def sums(self, by: Literal["slot", "folder", "model"], since: int) -> list[UsageSum]:
        rows = self._db.execute(
            f"""
            SELECT {by}, sum(input), sum(output), sum(cache_read), sum(cache_write), sum(cost)
            FROM usage WHERE slot >= ? GROUP BY {by}, is_priced
            """,
            (since,),
        )
        return [UsageSum(group, Usage(*figures)) for group, *figures in rows]


def _usage_of(payload: ev.Payload) -> Usage | None:
    if isinstance(payload, ev.AssistantMessage | SideCharge):
        return payload.usage
    return payload.summary_usage if isinstance(payload, HeadMoved) else None
