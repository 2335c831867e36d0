"""Getting the model's next message, however many attempts that takes."""

import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple

from covey.agents.interface import Turn
from covey.agents.waiting import WaitCutError, Waiter
from covey.machine.configs import FolderConfig
from covey.models.catalog import Provider
from covey.models.http import UnreachableError
from covey.models.interface import Model, ModelError, Unheard
from covey.models.providers import Providers
from covey.models.retries import RetryPolicy
from covey.protocol import events as ev
from covey.protocol.content import Usage
from covey.protocol.state import SessionState
from covey.protocol.waits import AttemptWasted
from covey.store.transaction import Transaction

ATTEMPTS_BEFORE = 3
LONGEST_DELAY = 60.0
"""The fallback is asked after that many attempts, or rather than wait longer than this for one."""
STAY = 300.0
"""Seconds for which a fallback that answers is kept, as each change of model loses the cache."""

Begun = Callable[[], None]
"""Called as an answer begins."""
Request = Callable[[str, Begun], Awaitable[ev.AssistantMessage]]
"""Makes one attempt with the named model."""


class Detour:
    """The time that a turn spends on the fallback. Its own model is tried again at `ends_at`."""

    def __init__(self, own: str, fallback: str, error: ModelError, delay: float | None) -> None:
        self.own = own
        self.fallback = fallback
        self.error = error
        """What the session's own model said."""
        self._began_at = time.time()
        self.ends_at = self._began_at + max(error.retry_after or 0, delay or 0, LONGEST_DELAY)

    def answered(self) -> None:
        self.ends_at = max(self.ends_at, self._began_at + STAY)

    def capped(self, error: ModelError) -> ModelError:
        """The fallback's error, asking for no longer a wait than the own model needs."""
        if error.retry_after is None:
            return error
        delay = min(error.retry_after, max(self.ends_at - time.time(), 0))
        return ModelError(error.kind, error.message, delay, error.reason)


def is_time_for_fallback(attempts: int, delay: float | None) -> bool:
    """After the failure of attempt number `attempts`. A `delay` of None is giving up."""
    return delay is None or delay > LONGEST_DELAY or attempts >= ATTEMPTS_BEFORE


class _Opened(NamedTuple):
    name: str
    model: Model
    provider: Provider


class Replies:
    def __init__(self, turn: Turn, providers: Providers, config: FolderConfig) -> None:
        self._turn = turn
        self._providers = providers
        self._config = config
        self._policy = RetryPolicy(config.current().retry, providers.default_wait)
        self._default_model = config.current().model
        self._opened: _Opened | None = None
        self._detour: Detour | None = None
        self._useless_fallbacks: set[str] = set()

    async def next(self) -> ev.AssistantMessage:
        """The branch must be committed. Each retry is logged before its wait begins."""
        trimmed = set[str]()
        while True:
            try:
                return await self._persist(self._next_once)
            except ModelError as error:
                if error.kind not in ("images", "reasoning") or error.kind in trimmed:
                    raise
                trimmed.add(error.kind)
                self._turn.add(ev.ContextTrimmed(error.kind, error.message))
                await self._turn.commit()

    async def aside(self, branch: Sequence[ev.Entry]) -> ev.AssistantMessage:
        """A reply that is no part of the conversation, such as a summary of it."""
        return await self._persist(partial(self._aside_once, branch))

    def tokens(self) -> int:
        """About how large the next request is."""
        return self._open(self._name_at(time.time())).model.tokens(self._turn.branch)

    def forecast(self) -> Usage:
        return self._open(self._name_at(time.time())).model.forecast(self._turn.branch)

    def window(self) -> int | None:
        return self._open(self._name_at(time.time())).model.window(self._turn.branch)

    async def _next_once(self, name: str, begun: Begun) -> ev.AssistantMessage:
        turn, model = self._turn, self._open(name).model
        if any(item.delivery == "steer" for item in turn.session.inbox):
            await turn.read_inbox(only_if_steered=True)  # what the person said during the wait
        return await model.reply(turn.branch, turn.session.effort, _Listener(turn, begun))

    async def _aside_once(
        self, branch: Sequence[ev.Entry], name: str, begun: Begun
    ) -> ev.AssistantMessage:
        model = self._providers.open(name, self._config.current(), self._turn.session.session_id)
        return await model.reply(branch, "default", _AsideListener(begun))

    async def _persist(self, request: Request) -> ev.AssistantMessage:
        """Make attempts until one succeeds, or until no hope or time is left."""
        waiter = Waiter(self._turn, self._policy, self._chosen_by)
        while True:
            retry_at = (waiter.wait and waiter.wait.retry_at) or 0
            name = self._name_at(max(time.time(), retry_at / 1000))
            try:
                pace = self._providers.pace_of(self._open(name).provider)
                attempt = partial(self._attempt, request, name, waiter)
                reply = await waiter.attempt(pace, name, attempt)
            except WaitCutError:
                self._detour = None
            except ModelError as error:
                await self._after_failure(waiter, name, error)
            else:
                await self._after_success(waiter, name)
                return reply

    async def _attempt(
        self, request: Request, name: str, waiter: Waiter, begun: Begun
    ) -> ev.AssistantMessage:
        """The one place where a model is asked, once the wait and the pace allow it."""
        if waiter.wait:
            await self._config.refresh()  # The person may have mended a key or an address.
            self._open(name, afresh=True)
        try:
            return await request(name, begun)
        except UnreachableError as error:
            provider = self._open(name).provider
            is_awaited = waiter.wait and waiter.wait.attempts and not self._is_fallback(name)
            if is_awaited or await self._has_answered(provider):
                raise ModelError("transient", error.message, reason="outage") from None
            raise

    async def _after_failure(self, waiter: Waiter, name: str, error: ModelError) -> None:
        """Returns if another attempt is to follow."""
        if usage := error.usage:
            await self._turn.transact(lambda tx, session: tx.append(session, AttemptWasted(usage)))
        detour = self._detour
        if detour is None or not self._is_fallback(name):
            await waiter.failed(error, retry_at_once=await self._falls_back(waiter, name, error))
        elif error.kind in ("setup", "refused"):
            self._turn.add(ev.StepWarning(f"The fallback {name} is of no use. {error.message}"))
            self._useless_fallbacks.add(name)
            self._detour = None
            await waiter.failed(detour.error)
        else:
            await waiter.failed(detour.capped(error))

    async def _after_success(self, waiter: Waiter, name: str) -> None:
        await waiter.end()
        if self._detour and self._is_fallback(name):
            self._detour.answered()
        elif self._detour:
            self._detour = None
            self._turn.add(ev.StepWarning(f"{name} answers again."))
        provider = self._open(name).provider
        if (known := (provider.name, provider.address)) not in self._providers.answered:
            await self._turn.transact(lambda tx, session: tx.addresses.add(*known))
            self._providers.answered.add(known)

    async def _falls_back(self, waiter: Waiter, name: str, error: ModelError) -> bool:
        """Begin a detour, if the provider has a fallback and the time for it has come."""
        if error.kind != "transient":
            return False
        fallback = self._open(name).provider.config.fallback_model
        if not fallback or fallback == name or fallback in self._useless_fallbacks:
            return False
        attempts = waiter.wait.attempts + 1 if waiter.wait else 1
        delay = waiter.delay_after(error)
        if self._detour is None:
            if not is_time_for_fallback(attempts, delay):
                return False
            self._turn.add(ev.StepWarning(f"{fallback} stands in for {name} until it answers."))
            await self._turn.transact(partial(_keep_model, name))
        self._detour = Detour(name, fallback, error, delay)
        return True

    async def _has_answered(self, provider: Provider) -> bool:
        """Whether its address is known to be right, so that no connection means an outage."""
        known = await self._turn.transact(lambda tx, session: tx.addresses.of(provider.name))
        if known:
            return provider.address in known
        # This home has no address for it, but an older or imported conversation may be from it.
        replies = (entry for entry in self._turn.branch if isinstance(entry, ev.AssistantMessage))
        return any(reply.model.startswith(f"{provider.name}/") for reply in replies)

    def _chosen_by(self, session: SessionState) -> str:
        return session.model or self._default_model or ""

    def _name_at(self, moment: float) -> str:
        """The model to ask then. A person may change the session's between any two attempts."""
        own = self._chosen_by(self._turn.session)
        if self._detour and self._detour.own != own:
            self._detour = None
        return self._detour.fallback if self._detour and moment < self._detour.ends_at else own

    def _is_fallback(self, name: str) -> bool:
        return self._detour is not None and name == self._detour.fallback

    def _open(self, name: str, *, afresh: bool = False) -> _Opened:
        opened = self._opened
        if opened is None or opened.name != name or afresh:
            config = self._config.current()
            model = self._providers.open(name, config, self._turn.session.session_id)
            if opened is None or opened.model.identity != model.identity:
                opened = _Opened(name, model, self._providers.provider_of(name, config))
        self._opened = opened
        return opened


def _keep_model(name: str, tx: Transaction, session: SessionState) -> None:
    """A session that follows the default would take the model of its first reply for good."""
    if session.model is None:
        tx.append(session, ev.SessionChanged(model=name))


class _Listener:
    def __init__(self, turn: Turn, begun: Begun) -> None:
        self._turn = turn
        self._begun = begun

    def text(self, delta: str) -> None:
        self._begun()
        self._turn.stream("text", delta)

    def reasoning(self, delta: str) -> None:
        self._begun()
        self._turn.stream("reasoning", delta)

    def activity(self, line: str) -> None:
        if line:
            self._begun()
        self._turn.stream("activity", line)

    def warning(self, text: str) -> None:
        self._turn.add(ev.StepWarning(text))


class _AsideListener(Unheard):
    def __init__(self, begun: Begun) -> None:
        self._begun = begun

    def text(self, delta: str) -> None:
        self._begun()

    def reasoning(self, delta: str) -> None:
        self._begun()
