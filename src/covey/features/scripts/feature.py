"""How scripts join the host: the `run_script` tool, and the methods by which a person runs one."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Call, Output, Tool
from covey.agents.workspace import Workspace
from covey.features.scripts.runs import Invocation, Runs, ServeApi
from covey.host.feature import Feature, ToolDeclaration
from covey.host.places import Places
from covey.host.table import Context, handles
from covey.host.team import waits
from covey.machine.interface.scripts import ScriptFile, digest_of
from covey.machine.machines import Machines
from covey.machine.needs import ReadPath, RunCommand
from covey.machine.secrets.own_keys import OwnKeys
from covey.protocol import events as ev
from covey.protocol.errors import CoveyError, conflict
from covey.protocol.events import SessionResumed, Task, TurnEnd
from covey.protocol.methods import scripts as api
from covey.protocol.methods.request import Done
from covey.protocol.methods.scripts import Review, Source
from covey.protocol.seats import owner_of_paths
from covey.protocol.state import SessionState
from covey.store.store import Store
from covey.store.transaction import Transaction

_EVER = 2**53

DESCRIPTION = (
    "Run a Python file in .covey/scripts/ that conducts sessions. Its result comes to you as a "
    "message, unless detached. In it: `async with covey.Client.connect() as c:` "
    "`s = await c.create(key=K)`, `(await s.run(prompt, key=K)).text`; `c.current` is you. "
    "Keys make a rerun repeat no work."
)


class Reviews(Struct, frozen=True):
    """Which scripts a person must see before they run them.

    A command can write a file without a trace in the log, but nothing can set back a file's time
    of change. So a script counts as an agent's if it changed while an agent that could reach it
    was at work, until a person has been shown that very text. A copy or a checkout has a new time,
    so the text itself is remembered when a turn ends.
    """

    store: Store
    machines: Machines

    async def due(self, session: SessionState, script: Path) -> Review:
        unseen = await self.machines.of(session).scripts.unseen(script)
        lead = self.machines.clock_lead(session.machine)
        files = await self.store.read(
            lambda tx: [
                file
                for file in unseen
                if file.is_suspect or _agent_was_at_work(tx, session.machine, file, lead)
            ]
        )
        sources = [Source(str(file.path), file.text) for file in files]
        return Review(sources, hashlib.sha256(msgspec.json.encode(sources)).hexdigest())

    async def remember_texts(self, session: SessionState) -> None:
        """Suspect what agents wrote among a session's scripts, wherever that text turns up."""
        with suppress(CoveyError, OSError):  # If this fails, the files' times still tell.
            scripts, lead = (
                self.machines.of(session).scripts,
                self.machines.clock_lead(session.machine),
            )
            if new := await scripts.new_texts(Path(session.cwd), session.created_at + lead):
                files = await self.store.read(
                    lambda tx: [
                        file for file in new if _agent_was_at_work(tx, session.machine, file, lead)
                    ]
                )
                await self.machines.of(session).scripts.suspect_texts(
                    [digest_of(file.text) for file in files]
                )

    async def suspect_lifetime(self, session: SessionState) -> None:
        """A deleted session's log can no longer tell when it worked, so suspect all of its life."""
        ends = [session.updated_at, *(task.ended_at or _EVER for task in session.tasks)]
        last = _EVER if session.turn else max(ends)
        lead = self.machines.clock_lead(session.machine)
        await self.machines.of(session).scripts.suspect_period(
            Path(session.cwd), session.created_at + lead, last + lead
        )


def _agent_was_at_work(tx: Transaction, machine: str | None, file: ScriptFile, lead: int) -> bool:
    path, moment = file.path, file.changed_at - lead
    for session in tx.sessions.alive_at(moment):
        if owner_of_paths(session.machine) != owner_of_paths(machine):
            continue
        can_reach = session.mode == "full" or path.is_relative_to(session.cwd)
        in_task = any(
            not task.by_person and task.started_at <= moment <= (task.ended_at or _EVER)
            for task in session.tasks
        )
        if can_reach and (in_task or _was_in_a_turn(tx, session, moment)):
            return True
    return False


def _was_in_a_turn(tx: Transaction, session: SessionState, moment: int) -> bool:
    before = session.seq + 1
    while start := tx.log.last(session.session_id, ev.TurnStart, 0, before):
        if start.time <= moment:
            end = tx.log.first(session.session_id, [ev.TurnEnd], start.seq)
            return end is None or moment <= end.time
        before = start.seq
    return False


class RunScript(Struct):
    path: str
    args: list[str] = []
    detach: bool = False


RUN_SCRIPT = ToolDeclaration("run_script", DESCRIPTION, RunScript, read_only=False)


CANCEL_SECONDS = 1.0

"""How long a cancel waits for the look at the scripts, whose folder may hang."""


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
        return session, await self._machines.of(session).scripts.find(
            Path(session.cwd), request.path
        )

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
