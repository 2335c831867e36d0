"""Providers and their models."""

from covey.host.feature import Feature
from covey.host.table import Context, handles
from covey.models.providers import Providers as ModelProviders
from covey.protocol.methods.providers import (
    ModelList,
    Models,
    PriceGet,
    Prices,
    PriceUpdate,
    ProviderConnect,
    ProviderList,
    ProviderRemove,
    Providers,
)
from covey.protocol.methods.request import Done
from covey.settings.settings import Settings


class ProviderSettings(Feature):
    def __init__(self, settings: Settings, providers: ModelProviders) -> None:
        self._settings = settings
        self._providers = providers

    @handles(ProviderList)
    async def list_providers(self, ctx: Context[Providers], request: ProviderList) -> Providers:
        providers = self._providers.describe()
        configured = self._settings.config().providers
        for provider in providers:
            provider.configured = provider.name in configured
        return Providers(providers)

    @handles(ModelList)
    async def list_models(self, ctx: Context[Models], request: ModelList) -> Models:
        return await self._providers.list_models(request.provider)

    @handles(ProviderConnect)
    async def connect(self, ctx: Context[Models], request: ProviderConnect) -> Models:
        return await self._providers.connect(request)

    @handles(ProviderRemove)
    async def remove(self, ctx: Context[Done], request: ProviderRemove) -> Done:
        ctx.undo = await self._providers.remove(request.name)
        return Done()

    @handles(PriceGet)
    async def get_prices(self, ctx: Context[Prices], request: PriceGet) -> Prices:
        return Prices(*await self._providers.prices.describe(), self._settings.config().prices_url)

    @handles(PriceUpdate)
    async def update_prices(self, ctx: Context[Prices], request: PriceUpdate) -> Prices:
        await self._providers.prices.update(self._settings.config().prices_url)
        return await self.get_prices(ctx, PriceGet())
