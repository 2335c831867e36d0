"""Scripts."""

import asyncio
from pathlib import Path

from covey.features.scripts import files
from covey.features.scripts.feature import Scripts as ScriptsFeature
from covey.features.scripts.runs import Order
from covey.host.services import Services
from covey.host.table import Context, handles
from covey.host.team import waits
from covey.protocol.errors import conflict
from covey.protocol.events import SessionResumed, Task
from covey.protocol.methods.request import Done
from covey.protocol.methods.scripts import (
    Review,
    ScriptList,
    ScriptReview,
    ScriptRun,
    Scripts,
    ScriptWait,
)
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction


@handles(ScriptList)
async def list_scripts(ctx: Context[Scripts], request: ScriptList) -> Scripts:
    cwd = Path((await ctx.host.session(request.session_id)).cwd)
    return Scripts(await asyncio.to_thread(files.list_scripts, ctx.host.home, cwd))


@handles(ScriptReview)
async def review(ctx: Context[Review], request: ScriptReview) -> Review:
    return await ctx.host.feature(ScriptsFeature).reviews.due(await _find(ctx.host, request))


@handles(ScriptRun)
async def run(ctx: Context[Task], request: ScriptRun) -> Task:
    scripts = ctx.host.feature(ScriptsFeature)
    script = await _find(ctx.host, request)
    order = Order(script, request.args, attached=not request.detach, by_person=True)
    due = await scripts.reviews.due(script)
    if due.sources and request.reviewed != due.digest:
        message = f"An agent may have changed {due.sources[0].path}. Read it before you run it."
        raise conflict(message, "script", request.path)
    await scripts.reviews.accept(due)

    def work(tx: Transaction, session: SessionState) -> Task:
        if session.stopped_by:
            tx.append(session, SessionResumed())
        return scripts.runs.begin(tx, session, order, "none")

    return await ctx.change(request.session_id, work)


@handles(ScriptWait)
async def wait(ctx: Context[Done], request: ScriptWait) -> Done:
    def work(tx: Transaction) -> Done:
        target, actor = tx.session(request.session_id), ctx.actor
        if actor and actor.script and actor.script.attached:
            waits.add_for_script(tx, tx.session(actor.session_id), actor.script, target)
        return Done()

    return await ctx.commit(work)


async def _find(host: Services, request: ScriptReview | ScriptRun) -> Path:
    cwd = Path((await host.session(request.session_id)).cwd)
    return await asyncio.to_thread(files.find_script, host.home, cwd, request.path)
