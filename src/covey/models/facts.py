"""A model's window and price, looked up beside its requests and shared by all sessions."""

import asyncio
import math
import time

from covey.models.catalog import Provider
from covey.models.discovery import fetch_window
from covey.models.prices import Published, cost_at, find_published, may_be_published
from covey.models.transport import Transport
from covey.protocol.content import Usage

_FRESH_SECONDS = 300.0
_WINDOW_WAIT_SECONDS = 1.0


class ModelFacts:
    """Settings beat what the provider says, which beats the published list."""

    def __init__(self, transport: Transport, provider: Provider, model: str) -> None:
        self.provider = provider
        self._transport = transport
        self._model = model
        self._config = provider.model_config(model)
        self._published: Published | None = None
        self._reported_window: int | None = None
        self._list_lookup: asyncio.Task[None] | None = None
        self._window_lookup: asyncio.Task[None] | None = None
        self._window_asked_at = -math.inf

    @property
    def window(self) -> int | None:
        published = self._published.context_window if self._published else None
        return self._config.context_window or self._reported_window or published

    def cost(self, usage: Usage) -> float | None:
        if not (usage.input_tokens or usage.output_tokens):
            return usage.cost
        if self._config.price:
            return cost_at(self._config.price, usage)
        if usage.cost is None and self._published:
            return self._published.cost(usage)
        return usage.cost

    def look_up(self) -> None:
        """Call once the provider has begun to answer: only then has Ollama loaded the model."""
        complete = self._config.price and self._config.context_window
        if not (complete or self._list_lookup) and may_be_published(self.provider, self._model):
            self._list_lookup = asyncio.create_task(self._read_list())
        listed = self.provider.dialect not in ("openai", "deepseek", "gemini")
        stale = time.monotonic() - self._window_asked_at >= _FRESH_SECONDS
        if listed and stale and not self._config.context_window:
            self._window_asked_at = time.monotonic()
            self._window_lookup = asyncio.create_task(self._ask_for_window())

    async def settle(self) -> None:
        """Wait for the price, which cost limits need, and briefly for the window."""
        if self._list_lookup and not self._list_lookup.done():
            await asyncio.wait([self._list_lookup])
        await self._wait_for_window()

    async def close(self) -> None:
        await self._wait_for_window()
        lookups = [task for task in (self._list_lookup, self._window_lookup) if task]
        for task in lookups:
            task.cancel()
        await asyncio.gather(*lookups, return_exceptions=True)

    async def _wait_for_window(self) -> None:
        remaining = self._window_asked_at + _WINDOW_WAIT_SECONDS - time.monotonic()
        if self._window_lookup and not self._window_lookup.done() and remaining > 0:
            await asyncio.wait([self._window_lookup], timeout=remaining)

    async def _read_list(self) -> None:
        self._published = await asyncio.to_thread(find_published, self.provider, self._model)

    async def _ask_for_window(self) -> None:
        window = await fetch_window(self._transport, self.provider, self._model)
        self._reported_window = window or self._reported_window
