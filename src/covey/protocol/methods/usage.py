"""What all sessions have used and cost. Deleting, forking or importing one changes no total."""

from typing import Annotated, Literal

from msgspec import Meta, field

from covey.protocol.base import Wire
from covey.protocol.content import Usage
from covey.protocol.methods.request import Done, Request

UsageGrouping = Literal["day", "folder", "model"]


class UsageRow(Wire):
    name: str
    """A day as `2026-01-31`, a folder or a model. A worktree counts as its origin."""
    usage: Usage = field(default_factory=Usage)
    """Its `cost` is that of the tokens with a price, and null if none has one."""
    unpriced_tokens: int = 0
    """Those of its input and output tokens whose cost is unknown."""


class DailyBudget(Wire):
    limit: float
    spent: float
    """Today, by the host's clock. Tokens with no price count as they do for the ceiling."""


class UsageReport(Wire):
    rows: list[UsageRow]
    """Days in order, without those that used nothing. Folders and models, the dearest first."""
    total: UsageRow
    daily_budget: DailyBudget | None


class UsageGet(Request[UsageReport]):
    """Cost, tokens and cache hits."""

    METHOD = "usage.get"
    by: UsageGrouping = "day"
    since: str | None = None
    """The first day to count, as `2026-01-31`."""
    timezone: str | None = None
    """Where the days begin, such as `Europe/Paris`. By default, in the host's."""


class UsageSetBudget(Request[Done]):
    """Set `limits.daily_budget` in the home's `config.toml`, or remove it with null."""

    METHOD = "usage.setBudget"
    MUTATES = True
    daily_budget: Annotated[float, Meta(gt=0)] | None
