"""A script's run: first committed as a task, and only then started."""

import asyncio
import logging
import secrets
import shlex
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.common.background import Background
from covey.host import tasks
from covey.host.actor import Actor
from covey.host.places import Places
from covey.host.scheduler import outlast_full_disk
from covey.machine.interface import Machine
from covey.machine.interface.jobs import COMMAND_CHARACTERS, RUNNING_JOBS, new_id
from covey.machine.interface.scripts import ScriptLaunch
from covey.machine.machines import Machines
from covey.machine.needs import Confinement
from covey.machine.relay import ProtocolFactory, relayed
from covey.machine.rpc import DisconnectedError
from covey.machine.secrets.own_keys import OwnKeys
from covey.protocol import script_environment as variables
from covey.protocol.base import now
from covey.protocol.errors import CoveyError, forbidden, invalid, over_limit
from covey.protocol.events import SessionStopped, Task
from covey.protocol.state import SessionState
from covey.store.store import Store
from covey.store.transaction import Transaction

logger = logging.getLogger(__name__)

CANNOT_START = 126

TOOL_OF_METHOD = {
    "session.create": "create_session",
    "session.prompt": "send_message",
    "session.cancel": "stop_session",
    "session.list": "list_sessions",
    "session.search": "list_sessions",
    **dict.fromkeys(("session.history", "session.log"), "get_session"),
    **{f"worktree.{action}": "worktree" for action in ("changes", "diff", "merge", "discard")},
}
"""A rule on a team tool also binds the method by which a script does the same."""

Check = Callable[[Actor, str, bytes], Awaitable[None]]
"""Takes a request's method and payload, and raises a `CoveyError` to refuse it."""
ServeApi = Callable[[Mapping[str, Actor], Check], AbstractAsyncContextManager[ProtocolFactory]]
"""Serves the host's HTTP API to whoever has one of these tokens, which change as scripts run."""


class Invocation(Struct, frozen=True):
    script: Path
    args: list[str]
    attached: bool
    by_person: bool

    def __post_init__(self) -> None:
        if any("\0" in argument for argument in self.args):
            raise invalid("An argument cannot hold a NUL character.", field="$.args")

    def as_typed(self, cwd: Path) -> str:
        """The command that a person would type for it. Permission rules judge this."""
        path = self.script.relative_to(cwd) if self.script.is_relative_to(cwd) else self.script
        return shlex.join(["covey", "script", "run", str(path), *self.args])


class Runs:
    def __init__(
        self, store: Store, machines: Machines, places: Places, own_keys: OwnKeys, serve: ServeApi
    ) -> None:
        self._store = store
        self._machines = machines
        self._places = places
        self._own_keys = own_keys
        self._serve = serve
        self._actors: dict[str, Actor] = {}
        """By token."""
        self._sockets: dict[str | None, str] = {}
        """By machine."""
        self._opening: defaultdict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._serving = AsyncExitStack()
        self._work = Background()

    async def forget_socket(self, name: str | None, machine: Machine) -> None:
        """A new worker does not have the socket of the one before."""
        self._sockets.pop(name, None)

    def begin(
        self,
        tx: Transaction,
        session: SessionState,
        invocation: Invocation,
        confinement: Confinement,
    ) -> Task:
        check_room_for_task(session)
        task = Task(
            new_id(),
            invocation.as_typed(Path(session.cwd))[:COMMAND_CHARACTERS],
            "running",
            now(),
            script=str(invocation.script),
            attached=invocation.attached,
            by_person=invocation.by_person,
        )
        tasks.record(tx, session.session_id, task, self._store.presence.name)
        tx.afterwards.append(
            lambda: self._work.start(self._run(session, task, invocation, confinement))
        )
        return task

    def stop_attached(self, tx: Transaction, session: SessionState) -> None:
        """The log shows them as stopped at once. Each process follows, whichever Covey runs it."""
        for task in session.awaited_tasks:
            stopped = replace(task, state="stopped", ended_at=now())
            tasks.record(tx, session.session_id, stopped, self._store.presence.name)
            tx.afterwards.append(partial(self._stop_soon, session, task.task_id))

    async def close(self) -> None:
        """What still runs is then recorded as lost, along with its lease."""
        await self._work.cancel()
        await self._serving.aclose()

    def _stop_soon(self, session: SessionState, task_id: str) -> None:
        """If the link to the machine is cut, the stop is delivered once it is back."""
        remote = self._machines.remote_of(session)
        machine = remote.worker.machine if remote and remote.worker else self._machines.of(session)
        self._work.start(machine.jobs.stop(session.session_id, task_id))

    async def _run(
        self, session: SessionState, task: Task, invocation: Invocation, confinement: Confinement
    ) -> None:
        token = f"covey_script_{secrets.token_hex(24)}"
        actor = self._actors[token] = Actor(session.session_id, task, machine=session.machine)
        try:
            running = self._run_job(session, task, invocation, confinement, token)
            ended, output = await wait_for_end(task, running)
        finally:
            del self._actors[token]
        await self._record(actor, ended, output[-tasks.RESULT_CHARACTERS :])

    async def _run_job(
        self,
        session: SessionState,
        task: Task,
        invocation: Invocation,
        confinement: Confinement,
        token: str,
    ) -> tuple[Task, str]:
        given = {
            variables.URL: variables.SOCKET_SCHEME + await self._api_socket(session.machine),
            variables.TOKEN: token,
            variables.SESSION: session.session_id,
        }
        if invocation.attached:
            given[variables.ATTACHED] = "1"
        launch = ScriptLaunch(
            task.task_id, invocation.script, invocation.args, session.mode, confinement, given
        )
        job = await self._machines.of(session).scripts.start(await self._places.of(session), launch)
        if not await self._store.read(lambda tx: _is_running(tx, session, task)):
            # It was stopped in the log before it had started.
            await self._machines.of(session).jobs.stop(session.session_id, task.task_id)
        ended, output = await job.wait()
        await self._own_keys.refresh()
        return ended, self._own_keys.masker.mask(output)

    async def _record(self, actor: Actor, ended: Task, output: str) -> None:
        def record(tx: Transaction) -> None:
            if ended.state == "stopped":
                _stop_children(tx, actor)
            tasks.record(tx, actor.session_id, ended, self._store.presence.name, output)

        await outlast_full_disk(lambda: self._store.write(record))

    async def _check_rules(self, actor: Actor, method: str, payload: bytes) -> None:
        """A script cannot ask. A person who started it has given what an ask rule wants."""
        if not (actor.script and (tool := TOOL_OF_METHOD.get(method))):
            return
        session = await self._store.session(actor.session_id)
        objection = await self._machines.of(session).scripts.objection(
            Path(session.cwd), tool, payload.decode(errors="replace")
        )
        if objection and objection.is_denial:
            raise forbidden(objection.reason, "method", method)
        if objection and not actor.script.by_person:
            raise forbidden(
                f"{objection.reason} A script cannot ask; use {tool}.", "method", method
            )

    async def _api_socket(self, machine: str | None) -> str:
        """Returns the socket's path on the machine. The first script opens it for all others."""
        async with self._opening[machine]:
            if machine not in self._sockets:
                enter = self._serving.enter_async_context
                protocols = await enter(self._serve(self._actors, self._check_rules))
                relay = self._machines.named(machine).relay
                self._sockets[machine] = await enter(relayed(relay, "unix", protocols))
        return self._sockets[machine]


def check_room_for_task(session: SessionState) -> None:
    if sum(task.state == "running" for task in session.tasks) >= RUNNING_JOBS:
        raise over_limit("number of running tasks", RUNNING_JOBS, "for a session")


async def wait_for_end(task: Task, running: Awaitable[tuple[Task, str]]) -> tuple[Task, str]:
    """Returns the task as it has ended, with its output. An error in `running` ends it too."""
    try:
        job, output = await running
    except DisconnectedError:
        return replace(task, state="lost", ended_at=now()), ""
    except Exception as error:  # Whatever it is, the task must not stay `running`.
        if not isinstance(error, CoveyError | OSError):
            logger.exception("The task %s broke", task.task_id)
        return replace(task, state="exited", exit_code=CANNOT_START, ended_at=now()), str(error)
    return replace(task, state=job.state, exit_code=job.exit_code, ended_at=now()), output


def _stop_children(tx: Transaction, actor: Actor) -> None:
    """If the run was stopped along with its session, the log shows that, and nothing is to do."""
    session = tx.find(actor.session_id)
    if not (session and actor.script in session.tasks):
        return
    for child in filter(None, map(tx.find, sorted(actor.set_to_work))):
        is_at_work = child.status != "idle" and not child.is_called_off
        if is_at_work and actor.session_id in child.ancestors:
            tx.append(child, SessionStopped("parent", with_parent=True))


def _is_running(tx: Transaction, session: SessionState, task: Task) -> bool:
    current = tx.find(session.session_id)
    return current is not None and task in current.tasks
