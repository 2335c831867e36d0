"""Extensions."""

import asyncio

from covey.features.extensions.feature import Extensions
from covey.host.paths import existing_folder
from covey.host.table import Context, handles
from covey.protocol.methods.extensions import (
    ExtensionCheck,
    ExtensionHealth,
    ExtensionList,
    ExtensionReload,
    SessionExtensions,
)


@handles(ExtensionList)
async def list_extensions(
    ctx: Context[SessionExtensions], request: ExtensionList
) -> SessionExtensions:
    return await ctx.host.feature(Extensions).describe(await ctx.host.session(request.session_id))


@handles(ExtensionCheck)
async def check(ctx: Context[ExtensionHealth], request: ExtensionCheck) -> ExtensionHealth:
    folder = await asyncio.to_thread(existing_folder, ctx.host.cwd, request.cwd, "$.cwd")
    return await ctx.host.feature(Extensions).check(folder)


@handles(ExtensionReload)
async def reload(ctx: Context[SessionExtensions], request: ExtensionReload) -> SessionExtensions:
    return await ctx.host.feature(Extensions).reload(await ctx.host.session(request.session_id))
