"""What a step cost."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

from msgspec import Struct

from covey.models.catalog import Provider
from covey.protocol.content import Usage
from covey.settings.config import Price
from covey.settings.proxies import is_local

_VENDORS = {
    "anthropic": "anthropic",
    "openai": "openai",
    "deepseek": "deepseek",
    "gemini": "google",
}
_WELL_KNOWN_MODEL = re.compile(r"claude-|gpt-\d|gemini-\d")


class Published(Struct, frozen=True):
    """What the price list that ships with genai-prices says about a model."""

    context_window: int | None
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


def find_published(provider: Provider, model: str) -> Published | None:
    """Slow the first time, so call it in a thread. It never uses the network."""
    import genai_prices
    from genai_prices.data_snapshot import get_snapshot

    vendor = _VENDORS.get(provider.dialect)
    url = None if vendor or _WELL_KNOWN_MODEL.match(model) else provider.base_url
    try:
        seller, info = get_snapshot().find_provider_model(model, None, vendor, url)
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

    return Published(info.context_window, cost)
