"""Totals by day, folder and model, and today's against the daily budget."""

import asyncio
from datetime import date, datetime, time, tzinfo

from covey.common.time_zones import time_zone
from covey.features.spending import budget
from covey.host.table import Context, handles
from covey.protocol.content import Usage
from covey.protocol.errors import invalid
from covey.protocol.methods.request import Done
from covey.protocol.methods.usage import (
    DailyBudget,
    UsageGet,
    UsageReport,
    UsageRow,
    UsageSetBudget,
)
from covey.settings.settings import Settings
from covey.store.store import Store
from covey.store.transaction import Transaction

_FIRST_DAY = date(1970, 1, 2)


class UsageHandlers:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings

    @handles(UsageGet)
    async def report(self, ctx: Context[UsageReport], request: UsageGet) -> UsageReport:
        zone = time_zone(request.timezone) if request.timezone else None
        limit = self._settings.config().limits.daily_budget

        def work(tx: Transaction) -> UsageReport:
            rows, total = _rows(tx, request, zone)
            if limit is None:
                return UsageReport(rows, total, None)
            spent_today = budget.standing_today(tx, limit).dollars
            return UsageReport(rows, total, DailyBudget(limit, spent_today))

        return await self._store.read(work)

    @handles(UsageSetBudget)
    async def set_budget(self, ctx: Context[Done], request: UsageSetBudget) -> Done:
        key = ("limits", "daily_budget")
        await asyncio.to_thread(self._settings.edit_config, {key: request.daily_budget})
        return Done()


def _rows(
    tx: Transaction, request: UsageGet, zone: tzinfo | None
) -> tuple[list[UsageRow], UsageRow]:
    """The rows, and their total."""
    first_day = _first_day(request.since)
    since = round(datetime.combine(first_day, time(), zone).timestamp() * 1000)
    rows: dict[str, UsageRow] = {}
    total = UsageRow("")
    for each in tx.usage.sums("slot" if request.by == "day" else request.by, since):
        name = each.group if isinstance(each.group, str) else _day_of(each.group, zone)
        _add(rows.setdefault(name, UsageRow(name)), each.usage)
        _add(total, each.usage)
    if request.by == "day":
        return sorted(rows.values(), key=lambda row: row.name), total
    return sorted(rows.values(), key=_weight, reverse=True), total


def _add(row: UsageRow, usage: Usage) -> None:
    row.usage += usage
    if usage.cost is None:
        row.unpriced_tokens += usage.input_tokens + usage.output_tokens


def _weight(row: UsageRow) -> tuple[float, int]:
    return row.usage.cost or 0, row.usage.input_tokens + row.usage.output_tokens


def _day_of(milliseconds: int, zone: tzinfo | None) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, zone).date().isoformat()


def _first_day(since: str | None) -> date:
    try:
        return _FIRST_DAY if since is None else max(date.fromisoformat(since), _FIRST_DAY)
    except ValueError:
        raise invalid(f"{since!r} is not a day, such as 2026-01-31.", field="$.since") from None
