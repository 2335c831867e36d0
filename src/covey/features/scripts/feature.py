"""How scripts join the host: the `run_script` tool, and the methods by which a person runs one."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Call, Output, Tool
from covey.agents.workspace import Workspace
from covey.features.scripts.reviews import Reviews
from covey.features.scripts.runs import Invocation, Runs, ServeApi
from covey.host.feature import Feature, ToolDeclaration
from covey.host.places import Places
from covey.host.table import Context, handles
from covey.host.team import waits
from covey.machine.machines import Machines
from covey.machine.needs import ReadPath, RunCommand
from covey.machine.secrets.own_keys import OwnKeys
from covey.protocol.errors import conflict
from covey.protocol.events import SessionResumed, Task, TurnEnd
from covey.protocol.methods import scripts as api
from covey.protocol.methods.request import Done
from covey.protocol.state import SessionState
from covey.store.store import Store
from covey.store.transaction import Transaction

CANCEL_SECONDS = 1.0
"""How long a cancelled turn waits for its scripts to be read, since their folder may hang."""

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


class Scripts(Feature):
    def __init__(
        self, store: Store, machines: Machines, places: Places, own_keys: OwnKeys, serve: ServeApi
    ) -> None:
        self._store = store
        self._machines = machines
        self._runs = Runs(store, machines, places, own_keys, serve)
        self._reviews = Reviews(store, machines)

    async def start(self) -> None:
        await self._machines.prepare_each(self._runs.forget_socket)

    def declared_tools(self) -> Sequence[ToolDeclaration[Any]]:
        return [RUN_SCRIPT]

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        run = partial(self._run_for_agent, turn.session.session_id)
        return _ScriptHooks([RUN_SCRIPT.run_by(run)], turn, self._reviews)

    def add_consequences(self, tx: Transaction, session: SessionState) -> None:
        if session.is_called_off:
            self._runs.stop_attached(tx, session)

    async def deleted(self, session: SessionState) -> None:
        await self._reviews.suspect_lifetime(session)

    async def close(self) -> None:
        await self._runs.close()

    @handles(api.ScriptList)
    async def list_scripts(self, ctx: Context[api.Scripts], request: api.ScriptList) -> api.Scripts:
        session = await self._store.session(request.session_id)
        return api.Scripts(await self._machines.of(session).scripts.listed(Path(session.cwd)))

    @handles(api.ScriptReview)
    async def review(self, ctx: Context[api.Review], request: api.ScriptReview) -> api.Review:
        return await self._reviews.due(*await self._find(request))

    @handles(api.ScriptRun)
    async def run(self, ctx: Context[Task], request: api.ScriptRun) -> Task:
        return await ctx.change(request.session_id, await self.plan_run(request))

    async def plan_run(self, request: api.ScriptRun) -> Callable[[Transaction, SessionState], Task]:
        """Check a person's run, and return the work that starts it."""
        session, script = await self._find(request)
        invocation = Invocation(script, request.args, attached=not request.detach, by_person=True)
        due = await self._reviews.due(session, script)
        if due.sources and request.reviewed != due.digest:
            message = f"An agent may have changed {due.sources[0].path}. Read it before you run it."
            raise conflict(message, "script", request.path)
        await self._machines.of(session).scripts.accept(due.sources)

        def work(tx: Transaction, session: SessionState) -> Task:
            if session.stopped_by:
                tx.append(session, SessionResumed())
            return self._runs.begin(tx, session, invocation, "none")

        return work

    @handles(api.ScriptWait)
    async def wait(self, ctx: Context[Done], request: api.ScriptWait) -> Done:
        def work(tx: Transaction) -> Done:
            target, actor = tx.session(request.session_id), ctx.actor
            if actor and actor.script and actor.script.attached:
                waits.add_for_script(tx, tx.session(actor.session_id), actor.script, target)
            return Done()

        return await ctx.commit(work)

    async def _find(self, request: api.ScriptReview | api.ScriptRun) -> tuple[SessionState, Path]:
        session = await self._store.session(request.session_id)
        scripts = self._machines.of(session).scripts
        return session, await scripts.find(Path(session.cwd), request.path)

    async def _run_for_agent(self, session_id: str, arguments: RunScript, call: Call) -> Output:
        cwd = call.workspace.cwd
        script = await call.workspace.machine.scripts.find(cwd, arguments.path)
        invocation = Invocation(
            script, arguments.args, attached=not arguments.detach, by_person=False
        )
        await call.approve(ReadPath(script, is_preliminary=True))
        confinement = await call.approve(RunCommand(invocation.as_typed(cwd)))

        def effect(tx: Transaction) -> str:
            task = self._runs.begin(tx, tx.session(session_id), invocation, confinement)
            started = f"Started as job {task.task_id}"
            if invocation.attached:
                return f"{started}. Its result will come as a message; do not poll."
            return f"{started}, detached."

        return await call.conclude(effect)


class _ScriptHooks(Hooks):
    def __init__(self, tools: Sequence[Tool[Any]], turn: Turn, reviews: Reviews) -> None:
        self._tools = tools
        self._turn = turn
        self._reviews = reviews

    async def after_turn(self, end: TurnEnd) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(CANCEL_SECONDS if end.outcome == "cancelled" else None):
                await self._reviews.remember_texts(self._turn.session)

    def tools(self) -> Sequence[Tool[Any]]:
        return self._tools
