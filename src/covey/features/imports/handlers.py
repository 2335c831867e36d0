"""Bringing in other programs' histories. The readers are imported only when they are used."""

from covey.host.table import Context, handles
from covey.protocol.methods.imports import FoundHistories, ImportList, ImportReport, ImportRun


@handles(ImportList)
async def list_histories(ctx: Context[FoundHistories], request: ImportList) -> FoundHistories:
    from covey.features.imports.listing import list_histories

    return await list_histories(ctx.host, request.paths)


@handles(ImportRun)
async def import_history(ctx: Context[ImportReport], request: ImportRun) -> ImportReport:
    from covey.features.imports.saving import plan_import

    return await ctx.commit(await plan_import(ctx.host, request.path))
