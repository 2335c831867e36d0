"""`covey usage`."""

import math
from contextlib import suppress
from datetime import datetime
from typing import get_args

import click

from covey.cli.embedded import with_client
from covey.cli.output import one_line, say, say_json
from covey.client.client import Client
from covey.protocol.methods.usage import (
    UsageGet,
    UsageGrouping,
    UsageReport,
    UsageRow,
    UsageSetBudget,
)


def _budget(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    """Zero stands for no budget."""
    if text is None or text == "none":
        return None if text is None else 0.0
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise click.BadParameter("It must be a number of dollars above zero, or none.")


@click.command(short_help="Show cost, tokens and cache hits.")
@click.option(
    "--by",
    type=click.Choice(get_args(UsageGrouping)),
    default="day",
    show_default=True,
    help="What each row sums up.",
)
@click.option(
    "--since",
    metavar="DATE",
    type=click.DateTime(["%Y-%m-%d"]),
    help="The first day to count, as 2026-01-31.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--budget", metavar="USD", callback=_budget, help="Set the daily budget, or `none`.")
def usage(by: UsageGrouping, since: datetime | None, as_json: bool, budget: float | None) -> None:
    """Show what all sessions have cost, deleted ones included."""

    async def work(client: Client) -> UsageReport:
        if budget is not None:
            await client.call(UsageSetBudget(budget or None))
        return await client.call(UsageGet(by, since.date().isoformat() if since else None))

    report = with_client(work)
    if as_json:
        say_json(report)
        return
    say(_table(report, by) if report.rows else "Nothing has been used.")
    if unpriced := report.total.unpriced_tokens:
        say(f"\n{unpriced:,} tokens have no known price, so their cost is not included.")
    if today := report.daily_budget:
        say(f"\nToday: ${today.spent:,.2f} of the daily budget of ${today.limit:,.2f}.")


def _table(report: UsageReport, by: UsageGrouping) -> str:
    lines = [
        (by.capitalize(), "Cost", "Input", "Cached", "Output"),
        *(_cells(one_line(row.name) or "unknown", row) for row in report.rows),
        _cells("Total", report.total),
    ]
    name_width, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(name_width), *map(str.rjust, figures, widths)])
        for name, *figures in lines
    )


def _cells(name: str, row: UsageRow) -> tuple[str, str, str, str, str]:
    used = row.usage
    hits = used.cache_read_tokens / used.input_tokens if used.input_tokens else 0
    return name, _cost(row), f"{used.input_tokens:,}", f"{hits:.0%}", f"{used.output_tokens:,}"


def _cost(row: UsageRow) -> str:
    cost = row.usage.cost
    if cost is None:
        return "unknown"
    known = f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"
    return f"{known} + unknown" if row.unpriced_tokens else known
