"""Summarising a branch that is being left, for the one that the session goes to."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from covey.agents.native.summaries import Summariser, SummaryError, Unheard
from covey.host.services import Services
from covey.models.interface import ModelError
from covey.models.retries import RetryPolicy
from covey.protocol import events as ev
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.compaction import SummaryRejected
from covey.protocol.content import Usage
from covey.protocol.errors import CoveyError, ErrorDetails
from covey.protocol.state import SessionState

SUMMARY_TOKENS = 1_000
ASSUMED_WINDOW = 128_000
PATIENCE_SECONDS = 10

INSTRUCTIONS = "The user is leaving this line of work. Stress what was tried and what it showed."
NOTE = (
    "The user explored another branch of this conversation, and then left it. Its changes to "
    "files may or may not still be there. This is a summary of it, not a request:\n\n{summary}"
)


class Carried(NamedTuple):
    note: ev.ContextNote
    usage: Usage


async def summarise_branch(
    host: Services, session: SessionState, entries: Sequence[ev.Entry]
) -> Carried | None:
    """None if nothing was said in these entries."""
    if not any(isinstance(entry, ev.UserMessage | ev.AssistantMessage) for entry in entries):
        return None
    is_native = session.agent == NATIVE_AGENT
    window = (session.context_window if is_native else None) or ASSUMED_WINDOW
    ask = partial(_ask, host, Path(session.cwd), session.model if is_native else None)
    summariser = Summariser(ask, window)
    try:
        summary = await summariser.summarise(entries, SUMMARY_TOKENS, INSTRUCTIONS)
    except (ModelError, SummaryError) as error:
        if summariser.usage != Usage():
            rejected = SummaryRejected(summariser.usage)
            await host.store.write(lambda tx: tx.append(tx.session(session.session_id), rejected))
        message = f"The branch could not be summarised, so the session is still on it. {error}"
        details = ErrorDetails(kind="session", id=session.session_id)
        raise CoveyError("unavailable", message, details) from None
    return Carried(ev.ContextNote("branch", NOTE.format(summary=summary)), summariser.usage)


async def _ask(
    host: Services, cwd: Path, name: str | None, branch: Sequence[ev.Entry]
) -> ev.AssistantMessage:
    config = await host.configs.of(cwd)
    model = host.providers.open(name or config.model, config)
    policy = RetryPolicy(config.retry, PATIENCE_SECONDS)
    attempt, remaining = 1, min(policy.max_wait, PATIENCE_SECONDS)
    while True:
        try:
            return await model.reply(branch, "default", Unheard())
        except ModelError as error:
            # A person is waiting, with nothing to show them that it is being tried again.
            delay = policy.delay(error, attempt, attempt, remaining)
            if delay is None:
                raise
        await asyncio.sleep(delay)
        attempt, remaining = attempt + 1, remaining - delay
