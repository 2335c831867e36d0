"""Waiting for a provider or a machine."""

import time
from typing import Literal

from covey.protocol.base import Wire, now
from covey.protocol.content import Usage
from covey.protocol.events import Payload, StepRetry

WaitReason = Literal["outage", "rate-limit", "usage-limit", "bad-reply", "queue", "machine"]

_WAITS_FOR: dict[WaitReason, str] = {
    "outage": "{model} is unavailable",
    "rate-limit": "{model} is rate-limited",
    "usage-limit": "{model} is at its usage limit",
    "bad-reply": "A reply from {model} failed",
    "queue": "In line for {model}",
    "machine": "Waiting for the machine {model}",
}


class Wait(Wire):
    """A request that a model or a machine cannot answer yet. Its turn stays open."""

    reason: WaitReason
    """`queue`: it is in line with other sessions, under the provider's limit."""
    model: str
    """The session's `provider/model`, `agent/model` for another agent, or its machine's name."""
    cause: str
    """A sentence for the person, with the provider's own words."""
    since: int
    retry_at: int | None
    """When it is tried again. Null in a `queue`, and for a `machine`, which is tried often."""
    until: int
    """When Covey gives up. The time that attempts take, or that others are served, is added."""
    attempts: int = 0
    """How many have failed."""
    paid_attempts: int = 0
    """How many of those may have cost tokens."""
    is_long: bool = False
    """It has lasted long enough to tell a person who is away."""
    notifies: bool = False
    """Of the long waits for one provider, only the first does."""

    @property
    def provider(self) -> str:
        return self.model.partition("/")[0]

    @property
    def headline(self) -> str:
        return _WAITS_FOR[self.reason].format(model=self.model)

    @property
    def outlook(self) -> str:
        """The headline with the wait's end, by this machine's clock."""
        if self.retry_at is None:
            return self.headline
        line = f"{self.headline}: next attempt at {clock(self.retry_at)}"
        return line if self.reason == "bad-reply" else f"{line}, the last by {clock(self.until)}"


class WaitChanged(Payload):
    """The open turn's wait, or null once it is over. The turn's end also ends it."""

    TYPE = "wait/changed"
    wait: Wait | None


class WaitSkipped(Payload):
    """A person wants the next attempt now."""

    TYPE = "wait/skipped"


class AttemptWasted(Payload):
    """A reply had begun and then failed. What it used counts towards the cost all the same."""

    TYPE = "attempt/wasted"
    usage: Usage
    """Estimated, where the provider had not told it yet."""


def clock(moment: int) -> str:
    """A time of day, with its date if that could be in doubt."""
    is_near = abs(moment - now()) < 12 * 3_600_000
    return time.strftime("%H:%M:%S" if is_near else "%b %d %H:%M", time.localtime(moment / 1000))


def attempt_name(retry: StepRetry) -> str:
    return f"Attempt {retry.attempt}" + ("" if retry.until else f" of {retry.max_attempts}")
