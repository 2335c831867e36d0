"""Providers and their models."""

from covey.features.demo import DemoProcess
from covey.host.table import Context, handles
from covey.protocol.methods.providers import (
    Demo,
    DemoStart,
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


@handles(ProviderList)
async def list_providers(ctx: Context[Providers], request: ProviderList) -> Providers:
    providers = ctx.host.providers.describe()
    configured = ctx.host.settings.config().providers
    for provider in providers:
        provider.configured = provider.name in configured
    return Providers(providers)


@handles(ModelList)
async def list_models(ctx: Context[Models], request: ModelList) -> Models:
    return await ctx.host.providers.list_models(request.provider)


@handles(ProviderConnect)
async def connect(ctx: Context[Models], request: ProviderConnect) -> Models:
    return await ctx.host.providers.connect(request)


@handles(ProviderRemove)
async def remove(ctx: Context[Done], request: ProviderRemove) -> Done:
    await ctx.host.providers.remove(request.name)
    return Done()


@handles(PriceGet)
async def get_prices(ctx: Context[Prices], request: PriceGet) -> Prices:
    return Prices(
        *await ctx.host.providers.prices.describe(), ctx.host.settings.config().prices_url
    )


@handles(PriceUpdate)
async def update_prices(ctx: Context[Prices], request: PriceUpdate) -> Prices:
    await ctx.host.providers.prices.update(ctx.host.settings.config().prices_url)
    return await get_prices(ctx, PriceGet())


@handles(DemoStart)
async def start_demo(ctx: Context[Demo], request: DemoStart) -> Demo:
    return Demo(await ctx.host.feature(DemoProcess).link())
