"""Commands that run in the background."""

import asyncio
from contextlib import suppress

from covey.host import tasks
from covey.host.table import Context, handles
from covey.protocol.events import Task
from covey.protocol.methods.tasks import TaskList, TaskOutput, Tasks, TaskStop, TaskText
from covey.store.transaction import Transaction

RECORD_SECONDS = 5


@handles(TaskList)
async def list_tasks(ctx: Context[Tasks], request: TaskList) -> Tasks:
    return await ctx.host.store.read(lambda tx: Tasks(tx.session(request.session_id).tasks))


@handles(TaskOutput)
async def output(ctx: Context[TaskText], request: TaskOutput) -> TaskText:
    task = await ctx.host.store.read(lambda tx: _find(tx, request))
    if request.offset is not None:
        piece = await ctx.host.processes.task_piece(request.session_id, task, request.offset)
        return TaskText(task, *piece)
    return TaskText(task, await ctx.host.processes.task_output(request.session_id, task.task_id))


@handles(TaskStop)
async def stop(ctx: Context[Task], request: TaskStop) -> Task:
    store = ctx.host.store
    if (await store.read(lambda tx: _find(tx, request))).state == "running":
        await ctx.host.processes.stop_task(request.session_id, request.task_id)
        with suppress(TimeoutError):
            async with asyncio.timeout(RECORD_SECONDS):
                await store.until(lambda tx: _find(tx, request).state != "running")
    return await store.read(lambda tx: _find(tx, request))


def _find(tx: Transaction, request: TaskOutput | TaskStop) -> Task:
    return tasks.find(tx.session(request.session_id), request.task_id)
