"""What is known of a model: looked up beside its requests, and shared by all sessions."""

import asyncio
import math
import re
import time

from covey.models.catalog import Provider
from covey.models.discovery import Listed, fetch_listed
from covey.models.http import ProviderHttp
from covey.models.prices import PriceList, Published, cost_at, may_be_published
from covey.models.quirks import Quirks
from covey.protocol.content import Usage

_LISTING_FRESH_SECONDS = 300.0
_LISTING_WAIT_SECONDS = 1.0

_GEMINI = re.compile(r"gemini-(2\.5|[3-9]|pro-latest|flash)")
_GEMINI_WINDOW = 1_048_576
_GPT = re.compile(r"gpt-[5-9]")
_GPT_INPUT_LIMITS = {400_000: 272_000, 1_000_000: 922_000, 1_050_000: 922_000}
"""OpenAI's windows include 128,000 tokens that only the reply may use."""
_GPT_PRICE_STEP = 272_000


class ModelFacts:
    """Settings beat what the provider says, which beats the published list."""

    def __init__(
        self, http: ProviderHttp, prices: PriceList, provider: Provider, model: str
    ) -> None:
        self.provider = provider
        self.config = provider.model_config(model)
        self.listed = Listed()
        self.quirks = Quirks()
        self.stated_cap: int | None = None
        """The highest output cap, as the provider named it in a refusal."""
        self._http = http
        self._prices = prices
        self._model = model
        self._published: Published | None = None
        self._price_lookup: asyncio.Task[None] | None = None
        self._listing_lookup: asyncio.Task[None] | None = None
        self._listing_asked_at = -math.inf

    @property
    def window(self) -> int | None:
        published = self._published.context_window if self._published else None
        known = self.config.context_window or self.listed.window or published
        is_gemini = self.provider.dialect == "gemini" and _GEMINI.search(self._model)
        return known or (_GEMINI_WINDOW if is_gemini else None)

    @property
    def prompt_limit(self) -> int | None:
        """The size to keep prompts under: what fits, and by default what has the lower price."""
        window = self.window
        price_step = self._published.price_step if self._published else None
        if window and _GPT.search(self._model):
            window = _GPT_INPUT_LIMITS.get(window, window)
            price_step = price_step or _GPT_PRICE_STEP
        if self.config.context_window:
            return window
        return min(filter(None, [window, price_step]), default=None)

    def cost(self, usage: Usage) -> float | None:
        if not (usage.input_tokens or usage.output_tokens):
            return usage.cost
        if self.config.price:
            return cost_at(self.config.price, usage)
        if usage.cost is not None:
            return usage.cost
        if self.listed.price:
            return cost_at(self.listed.price, usage)
        return self._published.cost(usage) if self._published else None

    def look_up_price(self) -> None:
        """Start a look-up. It is done for each request, since any process may update the list."""
        is_complete = self.config.price and self.config.context_window
        is_under_way = self._price_lookup and not self._price_lookup.done()
        if not (is_complete or is_under_way) and may_be_published(self.provider, self._model):
            self._price_lookup = asyncio.create_task(self._read_price_list())

    def look_up_listing(self, *, for_cap: bool = False) -> None:
        """Start a look-up if one is due.

        Ollama knows a window only once the model has begun to answer.
        """
        if self.provider.dialect in ("openai", "deepseek", "gemini"):
            return  # Their lists hold only names.
        is_complete = self.config.context_window and (self.config.price or self.provider.local)
        is_stale = time.monotonic() - self._listing_asked_at >= _LISTING_FRESH_SECONDS
        if is_stale and (for_cap or not is_complete):
            self._listing_asked_at = time.monotonic()
            self._listing_lookup = asyncio.create_task(self._read_listing())

    async def wait_for_listing(self) -> None:
        """Wait for the look-up, but only briefly, since a request works without it."""
        remaining = self._listing_asked_at + _LISTING_WAIT_SECONDS - time.monotonic()
        if self._listing_lookup and not self._listing_lookup.done() and remaining > 0:
            await asyncio.wait([self._listing_lookup], timeout=remaining)

    async def wait_for_lookups(self) -> None:
        """Wait for the price, which cost limits need, and briefly for the window."""
        if self._price_lookup and not self._price_lookup.done():
            await asyncio.wait([self._price_lookup])
        await self.wait_for_listing()

    async def close(self) -> None:
        await self.wait_for_listing()
        lookups = [task for task in (self._price_lookup, self._listing_lookup) if task]
        for task in lookups:
            task.cancel()
        await asyncio.gather(*lookups, return_exceptions=True)

    async def _read_price_list(self) -> None:
        self._published = await asyncio.to_thread(self._prices.find, self.provider, self._model)

    async def _read_listing(self) -> None:
        self.listed = await fetch_listed(self._http, self.provider, self._model) or self.listed
