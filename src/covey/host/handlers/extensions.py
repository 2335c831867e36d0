"""Extensions."""

from covey.host.extensions.feature import Extensions
from covey.host.table import Context, handles
from covey.protocol.methods.extensions import ExtensionList, ExtensionReload, SessionExtensions


@handles(ExtensionList)
async def list_extensions(
    ctx: Context[SessionExtensions], request: ExtensionList
) -> SessionExtensions:
    return await ctx.host.feature(Extensions).describe(await ctx.host.session(request.session_id))


@handles(ExtensionReload)
async def reload(ctx: Context[SessionExtensions], request: ExtensionReload) -> SessionExtensions:
    return await ctx.host.feature(Extensions).reload(await ctx.host.session(request.session_id))
