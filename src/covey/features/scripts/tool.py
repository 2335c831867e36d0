"""The `run_script` tool."""

import asyncio

from msgspec import Struct

from covey.agents.tools import Call, Output
from covey.features.scripts.files import find_script
from covey.features.scripts.runs import Order, Runs
from covey.host.feature import ToolDeclaration
from covey.machine.needs import ReadPath, RunCommand
from covey.settings.home import Home
from covey.store.transaction import Transaction

DESCRIPTION = (
    "Run a Python file in .covey/scripts/ that conducts sessions. Its result comes to you as a "
    "message, unless detached. In it: `async with covey.Client.connect() as c:` "
    "`s = await c.create(key=K)`, `(await s.run(prompt, key=K)).text`; `c.current` is you. "
    "Keys make a rerun repeat no work."
)


class RunScript(Struct):
    path: str
    args: list[str] = []
    detach: bool = False


RUN_SCRIPT = ToolDeclaration("run_script", DESCRIPTION, RunScript, read_only=False)


async def run_script(
    home: Home, runs: Runs, session_id: str, arguments: RunScript, call: Call
) -> Output:
    cwd = call.workspace.cwd
    script = await asyncio.to_thread(find_script, home, cwd, arguments.path)
    order = Order(script, arguments.args, attached=not arguments.detach, by_person=False)
    await call.approve(ReadPath(script, is_preliminary=True))
    confinement = await call.approve(RunCommand(order.as_typed(cwd)))

    def effect(tx: Transaction) -> str:
        task = runs.begin(tx, tx.session(session_id), order, confinement)
        if order.attached:
            return f"Started as job {task.task_id}. Its result will come as a message; do not poll."
        return f"Started as job {task.task_id}, detached."

    return await call.conclude(effect)
