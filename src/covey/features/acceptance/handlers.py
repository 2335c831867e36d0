"""Listing and accepting what commands have changed in a project's guarded files."""

import asyncio

from covey.features.acceptance.feature import Acceptance
from covey.host.paths import existing_folder
from covey.host.table import Context, handles
from covey.protocol.methods.acceptance import AcceptanceAccept, AcceptanceList, WaitingChanges


@handles(AcceptanceList)
async def list_changes(ctx: Context[WaitingChanges], request: AcceptanceList) -> WaitingChanges:
    cwd = None
    if request.cwd is not None:
        cwd = await asyncio.to_thread(existing_folder, ctx.host.cwd, request.cwd, "$.cwd")
    return WaitingChanges(await ctx.host.feature(Acceptance).waiting(cwd))


@handles(AcceptanceAccept)
async def accept(ctx: Context[WaitingChanges], request: AcceptanceAccept) -> WaitingChanges:
    acceptance = ctx.host.feature(Acceptance)
    folder = await asyncio.to_thread(existing_folder, ctx.host.cwd, request.folder, "$.folder")
    await acceptance.accept(folder, request.fingerprint)
    return WaitingChanges(await acceptance.waiting(folder))
