"""Rate limits, usage windows and spent credit, as providers word them."""

import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from covey.models.interface import ModelError
from covey.models.resets import reset_in_agents_words
from covey.testing import Cut, Drop, HttpError, Say, StreamError
from tests.models.branches import SETUP, user

HOUR = 3_600


def google(message, quota, delay):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]
    error = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return HttpError(429, body=[{"error": error}])


def cases():
    """Each failure, with what it is taken for and the seconds that it asks for."""
    at = time.time() + 5 * HOUR
    date = datetime.fromtimestamp(at, UTC)
    window = {"type": "usage_limit_reached", "message": "The usage limit has been reached"}
    unified = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": str(int(at)),
        "anthropic-ratelimit-unified-7d-status": "allowed",
        "anthropic-ratelimit-unified-7d-reset": str(int(at) + 500_000),
        "x-should-retry": "false",
    }
    spent_tokens = {
        "x-ratelimit-remaining-requests": "9",
        "x-ratelimit-reset-requests": "6m0s",
        "x-ratelimit-remaining-tokens": "0",
        "x-ratelimit-reset-tokens": "1m30.5s",
    }
    free_models = {
        "message": "Rate limit exceeded: free-models-per-day",
        "metadata": {"headers": {"X-RateLimit-Reset": str(int(at * 1000))}},
    }
    regain = f"You will regain access on {date:%Y-%m-%d at %H:%M} UTC."
    return [
        (Drop(), "outage", None),
        (HttpError(503), "outage", None),
        (HttpError(529, headers=spent_tokens), "outage", None),
        (Say(StreamError()), "outage", None),
        (Say("Half", StreamError()), "bad-reply", None),
        (Say("Half", Drop()), "bad-reply", None),
        (Say("Half", Cut()), "bad-reply", None),
        (HttpError(429), "rate-limit", None),
        (HttpError(429, "Server is limiting requests (not your usage limit)"), "rate-limit", None),
        (HttpError(429, "Allocated quota exceeded", code="insufficient_quota"), "rate-limit", None),
        (HttpError(429, "Rate limit reached. Please try again in 250ms."), "rate-limit", 0.25),
        (HttpError(429, "Please retry after 20 seconds."), "rate-limit", 20),
        (HttpError(429, headers=spent_tokens), "rate-limit", 90.5),
        (google("You exceeded your current quota", "RequestsPerMinute", "47s"), "rate-limit", 47),
        (google("You exceeded your current quota", "RequestsPerDay", "9s"), "usage-limit", 9),
        (HttpError(429, headers={"Retry-After": "7200"}), "usage-limit", 2 * HOUR),
        (HttpError(429, headers=unified), "usage-limit", 5 * HOUR),
        (HttpError(429, body={"error": window | {"resets_at": int(at)}}), "usage-limit", 5 * HOUR),
        (HttpError(429, body={"error": window | {"resets_in_seconds": 90}}), "usage-limit", 90),
        (HttpError(429, body={"error": free_models}), "usage-limit", 5 * HOUR),
        (HttpError(429, "Tokens per day. Try again in 1h2m3s"), "usage-limit", HOUR + 123),
        (HttpError(429, f"5-hour limit, resets at {date:%Y-%m-%dT%TZ}"), "usage-limit", 5 * HOUR),
        (HttpError(429, f"Usage limit. It will reset at {date:%F %T}"), "usage-limit", None),
        (HttpError(403, "You have reached your usage limit for this cycle"), "usage-limit", None),
        (HttpError(400, f"You have reached your usage limits. {regain}"), "usage-limit", 5 * HOUR),
        (HttpError(402, "Daily limit spent. Resets in 2 hours"), "usage-limit", 2 * HOUR),
        (HttpError(402, "Monthly limit spent"), "setup", None),
        (HttpError(429, "Check your plan", code="insufficient_quota"), "setup", None),
        (HttpError(429, "Insufficient balance. Please recharge."), "setup", None),
        (HttpError(429, "Request too large for m (TPM): Limit 30, Requested 45"), "setup", None),
        (google("Quota exceeded for metric, limit: 0", "RequestsPerDay", "9s"), "setup", None),
    ]


async def test_a_limit_that_passes_is_told_from_one_that_does_not(ask, model):
    for step, meaning, seconds in cases():
        model.script(step)
        with pytest.raises(ModelError) as caught:
            await ask(SETUP, user())
        error = caught.value
        found = error.reason if error.kind == "transient" else error.kind
        tolerance = 120 if seconds == 5 * HOUR else 0
        assert (found, error.retry_after) == (meaning, pytest.approx(seconds, abs=tolerance)), step


@pytest.mark.parametrize("hours", [3, 23, 100])
def test_the_time_of_day_that_an_agent_names_is_read(hours):
    here = datetime.now() + timedelta(hours=hours)
    there = datetime.now(UTC) + timedelta(hours=hours)
    there = there.astimezone(ZoneInfo("Asia/Kolkata"))
    claudes_day, codexs_day = (f"{there:%b %-d} at ", f"{here:%b %-d}th, {here:%Y} ")
    if hours < 24:
        claudes_day = codexs_day = ""
    for words in (
        f"You've hit your limit · resets {claudes_day}{there:%-I:%M%P} (Asia/Kolkata)",
        f"You've hit your usage limit. Try again at {codexs_day}{here:%-I:%M %p}.",
        f"Upgrade, or try again in {hours // 24} days {hours % 24} hours 0 minutes.",
    ):
        assert reset_in_agents_words(words) == pytest.approx(hours * HOUR, abs=HOUR + 60), words
    assert reset_in_agents_words("resets 8pm (Nowhere/At_All)") is None
