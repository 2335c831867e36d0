"""Summarising the branch that a session leaves, as a note on the branch that it goes to."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from covey.agents.native.summaries import Summariser, SummaryError, Unheard
from covey.machine.configs import Configs
from covey.models.interface import ModelError
from covey.models.providers import Providers
from covey.models.retries import RetryPolicy
from covey.protocol import events as ev
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.compaction import SummaryRejected
from covey.protocol.content import Usage
from covey.protocol.errors import CoveyError, ErrorDetails
from covey.protocol.state import SessionState
from covey.store.store import Store

SUMMARY_TOKENS = 1_000
ASSUMED_WINDOW = 128_000
PATIENCE_SECONDS = 10

INSTRUCTIONS = "The user is leaving this line of work. Stress what was tried and what it showed."
NOTE = (
    "The user explored another branch of this conversation, and then left it. Its changes to "
    "files may or may not still be there. This is a summary of it, not a request:\n\n{summary}"
)


class BranchSummary(NamedTuple):
    note: ev.ContextNote
    usage: Usage


class BranchSummariser:
    def __init__(self, store: Store, configs: Configs, providers: Providers) -> None:
        self._store = store
        self._configs = configs
        self._providers = providers

    async def summarise(
        self, session: SessionState, entries: Sequence[ev.Entry]
    ) -> BranchSummary | None:
        """None if nothing was said in these entries."""
        if not any(isinstance(entry, ev.UserMessage | ev.AssistantMessage) for entry in entries):
            return None
        is_native = session.agent == NATIVE_AGENT
        window = (session.context_window if is_native else None) or ASSUMED_WINDOW
        ask = partial(self._ask, Path(session.cwd), session.model if is_native else None)
        summariser = Summariser(ask, window)
        try:
            summary = await summariser.summarise(entries, SUMMARY_TOKENS, INSTRUCTIONS)
        except (ModelError, SummaryError) as error:
            if summariser.usage != Usage():
                rejected = SummaryRejected(summariser.usage)
                await self._store.write(
                    lambda tx: tx.append(tx.session(session.session_id), rejected)
                )
            message = f"The branch could not be summarised, so the session is still on it. {error}"
            details = ErrorDetails(kind="session", id=session.session_id)
            raise CoveyError("unavailable", message, details) from None
        return BranchSummary(
            ev.ContextNote("branch", NOTE.format(summary=summary)), summariser.usage
        )

    async def _ask(
        self, cwd: Path, name: str | None, branch: Sequence[ev.Entry]
    ) -> ev.AssistantMessage:
        config = await self._configs.of(cwd)
        model = self._providers.open(name or config.model, config)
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
