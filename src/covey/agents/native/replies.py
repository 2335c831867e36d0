"""Getting the model's next message, however many attempts that takes."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from covey.agents.interface import Turn
from covey.agents.native.summaries import Unheard
from covey.agents.native.warm import WarmModels
from covey.models.interface import Model, ModelError
from covey.models.providers import Providers
from covey.models.retries import retry_delay
from covey.protocol.content import Usage
from covey.protocol.events import AssistantMessage, ContextTrimmed, Entry, StepRetry, StepWarning
from covey.settings.config import Config


class Replies:
    def __init__(self, turn: Turn, providers: Providers, warm: WarmModels, config: Config) -> None:
        self._turn = turn
        self._providers = providers
        self._warm = warm
        self._config = config
        self._listener = _Listener(turn)
        self._opened: tuple[str | None, Model] | None = None

    async def next(self) -> AssistantMessage:
        """The branch must be committed. Each retry is logged before its wait begins."""
        attempt, waited, trimmed = 1, 0.0, set[str]()
        while True:
            try:
                effort = self._turn.session.effort
                return await self._model().reply(self._turn.branch, effort, self._listener)
            except ModelError as error:
                if error.kind in ("images", "reasoning") and error.kind not in trimmed:
                    trimmed.add(error.kind)
                    self._turn.add(ContextTrimmed(error.kind, error.message))
                    await self._turn.commit()
                else:
                    waited += await self._back_off(error, attempt, waited)
                    attempt += 1

    async def aside(self, branch: Sequence[Entry]) -> AssistantMessage:
        """A reply that is no part of the conversation, such as a summary of it."""
        attempt, waited = 1, 0.0
        while True:
            try:
                return await self._open().reply(branch, "default", Unheard())
            except ModelError as error:
                waited += await self._back_off(error, attempt, waited)
                attempt += 1

    def tokens(self) -> int:
        """About how large the next request is."""
        return self._model().tokens(self._turn.branch)

    def forecast(self) -> Usage:
        return self._model().forecast(self._turn.branch)

    def window(self) -> int | None:
        return self._model().window(self._turn.branch)

    def close(self) -> None:
        if self._opened:
            self._warm.keep(self._turn.session.session_id, self._opened[1], self._turn.branch)

    async def _back_off(self, error: ModelError, attempt: int, waited: float) -> float:
        retry = self._config.retry
        delay = retry_delay(error, attempt, waited, retry)
        if delay is None:
            if attempt == 1:
                raise error
            raise ModelError(error.kind, f"{error.message} Gave up after {attempt} attempts.")
        self._turn.add(StepRetry(attempt, retry.attempts, round(delay * 1000), error.message))
        await self._turn.commit()
        await asyncio.sleep(delay)
        return delay

    def _model(self) -> Model:
        """The session's model as of now: a person may change it between two requests."""
        if self._opened is None or self._opened[0] != self._name:
            session_id, branch = self._turn.session.session_id, self._turn.branch
            self._opened = self._name, self._warm.take(session_id, self._open(), branch)
        return self._opened[1]

    def _open(self) -> Model:
        return self._providers.open(self._name, Path(self._turn.session.cwd))

    @property
    def _name(self) -> str | None:
        return self._turn.session.model or self._config.model


class _Listener:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    def text(self, delta: str) -> None:
        self._turn.stream("text", delta)

    def reasoning(self, delta: str) -> None:
        self._turn.stream("reasoning", delta)

    def activity(self, line: str) -> None:
        self._turn.stream("activity", line)

    def warning(self, text: str) -> None:
        self._turn.add(StepWarning(text))
