"""What a step cost, and the published list of prices, which a person may update."""

import asyncio
import logging
import re
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import aiohttp
import msgspec
from msgspec import Struct

from covey.common.connections import http_session
from covey.common.proxies import is_local, proxy_for
from covey.models.catalog import Provider
from covey.protocol.content import Usage
from covey.protocol.errors import CoveyError
from covey.settings.config import Price
from covey.settings.home import Home
from covey.settings.storage import overwrite

logger = logging.getLogger(__name__)

_DOWNLOAD_SECONDS = 60
_LARGEST_LIST = 32_000_000
_UNREADABLE = (ValueError, TypeError, KeyError, AttributeError, RecursionError)

_VENDORS = {
    "anthropic": "anthropic",
    "openai": "openai",
    "deepseek": "deepseek",
    "gemini": "google",
}
_WELL_KNOWN_MODEL = re.compile(r"claude-|gpt-\d|gemini-\d")


class Published(Struct, frozen=True):
    """What the list of genai-prices says about a model."""

    context_window: int | None
    price_step: int | None
    """The size of prompt above which all of a request costs more."""
    cost: Callable[[Usage], float | None]


def cost_at(price: Price, usage: Usage) -> float:
    read, written = usage.cache_read_tokens, usage.cache_write_tokens
    millionths = (
        max(usage.input_tokens - read - written, 0) * price.input
        + read * (price.input if price.cache_read is None else price.cache_read)
        + written * (price.input if price.cache_write is None else price.cache_write)
        + usage.output_tokens * price.output
    )
    return millionths / 1_000_000


def may_be_published(provider: Provider, model: str) -> bool:
    """Whether the list is worth loading. OpenRouter reports both cost and window itself."""
    if provider.dialect in ("ollama", "llamacpp", "openrouter"):
        return False
    if provider.dialect in _VENDORS or _WELL_KNOWN_MODEL.match(model):
        return True
    return provider.base_url.startswith("https:") and not is_local(provider.base_url)


class _SavedList(Struct):
    library: str
    """The version of genai-prices. A later one ships with a list that is probably newer."""
    data: msgspec.Raw


class PriceList:
    """The list that ships with genai-prices, or the one that `update` has saved."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._file = home.prices_file
        self._lock = threading.Lock()
        self._loaded_at: int | None = None
        self._snapshot: Any = None

    def find(self, provider: Provider, model: str) -> Published | None:
        """Slow the first time, so call it in a thread. It never uses the network."""
        import genai_prices

        vendor = (provider.preset and provider.preset.seller) or _VENDORS.get(provider.dialect)
        url = None if vendor or _WELL_KNOWN_MODEL.match(model) else provider.base_url
        try:
            seller, info = self._current().find_provider_model(model, None, vendor, url)
        except LookupError:
            return None

        def cost(usage: Usage) -> float | None:
            try:
                counts = genai_prices.Usage(
                    input_tokens=usage.input_tokens,
                    output_tokens=usage.output_tokens,
                    cache_read_tokens=usage.cache_read_tokens,
                    cache_write_tokens=usage.cache_write_tokens,
                )
                price = info.calc_price(counts, seller, genai_request_timestamp=datetime.now(UTC))
            except ValueError:
                return None
            return float(price.total_price)

        rate = getattr(info.get_prices(datetime.now(UTC)), "input_mtok", None)
        steps = []
        if isinstance(rate, genai_prices.types.TieredPrices):
            steps = [tier.start for tier in rate.tiers if tier.price > rate.base]
        return Published(info.context_window, min(steps, default=None), cost)

    async def describe(self) -> tuple[int, int | None]:
        """How many models it has, and the time in milliseconds at which it was downloaded."""
        models = _count(await asyncio.to_thread(self._current))
        return models, self._loaded_at // 1_000_000 if self._loaded_at and self._snapshot else None

    async def update(self, url: str) -> None:
        """Download a list, and save it if it can be read."""
        await asyncio.to_thread(self._save, await _download(url), url)

    def _save(self, data: bytes, url: str) -> None:
        try:
            models = _count(_parse(data))
        except _UNREADABLE:
            models = 0
        if not models:
            raise _not_updated(f"{url} did not give a list in the format of genai-prices")
        saved = _SavedList(_library_version(), msgspec.Raw(data))
        overwrite(self._home, self._file, msgspec.json.encode(saved))

    def _current(self) -> Any:
        from genai_prices.data_snapshot import get_snapshot, set_custom_snapshot

        with self._lock:
            changed_at = self._file.stat().st_mtime_ns if self._file.exists() else None
            if changed_at != self._loaded_at:
                self._loaded_at, self._snapshot = changed_at, self._read()
            set_custom_snapshot(self._snapshot)  # the library reads its units from there
            return get_snapshot()

    def _read(self) -> Any:
        try:
            saved = msgspec.json.decode(self._file.read_bytes(), type=_SavedList)
            return _parse(bytes(saved.data)) if saved.library == _library_version() else None
        except FileNotFoundError:
            return None
        except (OSError, *_UNREADABLE) as error:
            logger.warning("%s is ignored until `covey prices --update`: %s", self._file, error)
            return None


def _library_version() -> str:
    import genai_prices

    return genai_prices.__version__


def _count(snapshot: Any) -> int:
    return sum(len(seller.models) for seller in snapshot.providers)


def _parse(data: bytes) -> Any:
    """The library has a public way to download a list, but none to read a saved one."""
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import _providers_from_raw
    from genai_prices.units import UnitRegistry

    listing = msgspec.json.decode(data)
    if isinstance(listing, list):
        return DataSnapshot(_providers_from_raw(listing), from_auto_update=True)
    units = UnitRegistry(listing["units"])
    sellers = _providers_from_raw(listing["providers"], units)
    return DataSnapshot(sellers, from_auto_update=True, _registry=units)


async def _download(url: str) -> bytes:
    timeout = aiohttp.ClientTimeout(total=_DOWNLOAD_SECONDS)
    proxy = await asyncio.to_thread(proxy_for, url)
    data = bytearray()
    try:
        async with http_session(proxy, {}, timeout=timeout) as http, http.get(url) as response:
            if response.status != 200:
                raise _not_updated(f"{url} answered with HTTP {response.status}")
            async for chunk in response.content.iter_any():
                data += chunk
                if len(data) > _LARGEST_LIST:
                    raise _not_updated(f"{url} sent more than {_LARGEST_LIST:,} bytes")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise _not_updated(f"{url} could not be read ({str(error) or 'timed out'})") from None
    return bytes(data)


def _not_updated(cause: str) -> CoveyError:
    return CoveyError("unavailable", f"The prices are as they were: {cause}.")
