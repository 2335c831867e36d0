"""Providers and their models."""

from covey.host.table import Context, handles
from covey.protocol.methods.providers import (
    ModelList,
    Models,
    ProviderConnect,
    ProviderList,
    ProviderRemove,
    Providers,
)
from covey.protocol.methods.request import Done


@handles(ProviderList)
async def list_providers(ctx: Context[Providers], request: ProviderList) -> Providers:
    return Providers(ctx.host.providers.describe())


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
