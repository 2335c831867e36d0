"""What a session did to the files, and putting them back."""

from covey.features.checkpoints.feature import Checkpoints
from covey.features.checkpoints.leases import Move
from covey.host.table import Context, handles
from covey.protocol.checkpoints import Restored
from covey.protocol.methods.changes import (
    Changes,
    ChangesDiff,
    ChangesList,
    ChangesPreviewRestore,
    ChangesRestoreRest,
    ChangesUndoRestore,
    FileDiff,
)


@handles(ChangesList)
async def list_changes(ctx: Context[Changes], request: ChangesList) -> Changes:
    return await ctx.host.feature(Checkpoints).review.changes(request.session_id, request.turn)


@handles(ChangesDiff)
async def diff(ctx: Context[FileDiff], request: ChangesDiff) -> FileDiff:
    review = ctx.host.feature(Checkpoints).review
    return await review.diff(request.session_id, request.turn, request.path)


@handles(ChangesPreviewRestore)
async def preview_restore(ctx: Context[Restored], request: ChangesPreviewRestore) -> Restored:
    session = await ctx.host.session(request.session_id)
    move = Move(session.head, request.entry, request.include, request.exclude)
    return await ctx.host.feature(Checkpoints).restores.preview(session, move)


@handles(ChangesRestoreRest)
async def restore_rest(ctx: Context[Restored], request: ChangesRestoreRest) -> Restored:
    session = await ctx.host.session(request.session_id)
    return await ctx.host.feature(Checkpoints).restores.rest(session, request.include)


@handles(ChangesUndoRestore)
async def undo_restore(ctx: Context[Restored], request: ChangesUndoRestore) -> Restored:
    session = await ctx.host.session(request.session_id)
    return await ctx.host.feature(Checkpoints).restores.undo(session)
