"""Making a session, for a person, an agent or a script."""

import secrets
from collections.abc import Callable

from msgspec.structs import replace

from covey.common.locations import Location, split_machine
from covey.host.actor import Actor
from covey.host.added_folders import resolve_folders
from covey.host.feature import Change, Features
from covey.host.inputs import checked, enqueue
from covey.host.roles import agent_of, apply_role, check_enforceable, model_meant
from covey.host.team import authority, messages
from covey.machine.configs import Configs
from covey.machine.machines import Machines
from covey.models.providers import Providers
from covey.protocol.base import NATIVE_AGENT, OUTSIDE_AGENT, now
from covey.protocol.errors import forbidden, invalid
from covey.protocol.events import Input, SessionCreated
from covey.protocol.methods.sessions import SessionCreate, SessionUpdate
from covey.protocol.seats import owner_of_paths, seat_in
from covey.protocol.state import SessionState
from covey.settings.config import Config
from covey.settings.home import Home
from covey.store.store import Store
from covey.store.transaction import Transaction


class SessionMaker:
    def __init__(
        self,
        store: Store,
        home: Home,
        configs: Configs,
        providers: Providers,
        features: Features,
        machines: Machines,
    ) -> None:
        self._store = store
        self._home = home
        self._configs = configs
        self._providers = providers
        self._features = features
        self._machines = machines

    async def plan(
        self,
        request: SessionCreate,
        actor: Actor | None,
        *,
        expect_reply: bool = False,
        may_leave: bool = False,
    ) -> Callable[[Transaction], SessionState]:
        """Do all that takes time, and return the work that stores the session with its prompt.

        With `may_leave`, a person has allowed an agent's child on another machine than its own.
        """
        parent_id = _parent_id(request, actor)
        parent = None if parent_id is None else await self._store.session(parent_id)
        session_id = secrets.token_hex(8)
        request, seat = self._into_pool(request, parent, session_id)
        folder = await self._folder_for(request, parent, actor, may_leave)
        machine, cwd = self._machines.named(folder.machine), folder.path
        config = await self._configs.at(folder)
        request, role = await apply_role(machine, cwd, request, parent, actor)
        created = self._describe(
            request, replace(folder, machine=seat or folder.machine), config, parent
        )
        created.role = role
        if role and role.model and not request.model and created.agent == NATIVE_AGENT:
            meant = await model_meant(self._providers, role.model, created.model or config.model)
            created.model = meant or created.model
        if request.add_dirs is not None:
            created.add_dirs = await resolve_folders(
                machine.folders, request.add_dirs, [], cwd, self._home, actor
            )
        planned = SessionState.begin(session_id, created, now())
        limits = (await self._configs.of(parent) if parent else config).limits
        changes = await self.prepare(request, planned, actor)
        prompt = None if request.prompt is None else checked(Input("", "queue", request.prompt))
        if prompt and not actor:
            # A new seat has no worktree yet, so its first prompt's hooks run in the checkout.
            screened = replace(planned, machine=None) if seat and request.worktree else planned
            prompt = await self._features.rewrite_input(screened, prompt)

        def create(tx: Transaction) -> SessionState:
            if actor and authority.acting(tx, actor).is_called_off:
                raise forbidden(
                    "A stopped session starts no children.", "session", actor.session_id
                )
            if parent:
                authority.check_child(tx, planned, limits)
            check_enforceable(tx, planned)
            session = tx.create(planned.session_id, created)
            for change in changes:
                change(tx, session)
            if prompt and actor:
                sender = tx.session(actor.session_id)
                messages.send(tx, sender, session, prompt, limits, expect_reply=expect_reply)
            elif prompt:
                enqueue(tx, session, prompt)
            return session

        return create

    async def prepare(
        self,
        request: SessionCreate | SessionUpdate,
        session: SessionState,
        actor: Actor | None,
    ) -> list[Change]:
        if actor and (request.mcp_servers or request.extensions or request.env is not None):
            message = "Only a person may give MCP servers, extensions or an environment."
            raise forbidden(message, "session", actor.session_id)
        changes = [await feature.prepare(request, session) for feature in self._features]
        return [change for change in changes if change]

    def machine_names(self) -> list[str]:
        return self._machines.names()

    def check_agent_and_model(self, agent: str, model: str | None, config: Config) -> None:
        """Only the models of Covey's own agent are checked. Others name theirs once they run."""
        self._features.agent(agent, config)
        if agent == NATIVE_AGENT and model is not None:
            self._providers.check(model, config)

    def is_pool(self, machine: str | None) -> bool:
        return self._machines.pool_of(machine) is not None

    def _into_pool(
        self, request: SessionCreate, parent: SessionState | None, session_id: str
    ) -> tuple[SessionCreate, str | None]:
        """The request as a pool needs it, and the session's seat. Elsewhere the seat is None.

        A session in a pool gets a new worktree, unless it shares the seat of its parent.
        """
        machine, given = machine_and_folder(request, parent)
        pool = self._machines.pool_of(machine)
        if pool is None:
            return request, None
        if parent and owner_of_paths(parent.machine):
            message = f"A pool works on the host's repositories, and not on {parent.machine}'s."
            raise invalid(message, field="$.machine")
        is_beside = parent and self._machines.pool_of(parent.machine) == pool
        if parent and is_beside and given == parent.cwd and not request.worktree:
            return request, parent.machine
        return replace(request, worktree=True), seat_in(pool, session_id)

    async def _folder_for(
        self,
        request: SessionCreate,
        parent: SessionState | None,
        actor: Actor | None,
        may_leave: bool,
    ) -> Location:
        machine, given = machine_and_folder(request, parent)
        machine = None if self.is_pool(machine) else machine
        is_beside = parent is not None and machine == owner_of_paths(parent.machine)
        if actor and parent and not is_beside and not may_leave:
            authority.check_other_machine(actor, parent)
        cwd = await self._machines.named(machine).folders.existing(given, "$.cwd")
        if actor and parent and is_beside:
            authority.check_chosen_folder(actor, parent, cwd)
        return Location(machine, cwd)

    def _describe(
        self, request: SessionCreate, folder: Location, config: Config, parent: SessionState | None
    ) -> SessionCreated:
        agent = agent_of(request, parent)
        if parent and agent == OUTSIDE_AGENT:
            raise invalid("Covey cannot start an outside agent.", field="$.agent")
        self.check_agent_and_model(agent, request.model, config)
        return SessionCreated(
            cwd=str(folder.path),
            machine=folder.machine,
            agent=agent,
            model=request.model or (parent.model if parent and parent.agent == agent else None),
            effort=request.effort or (parent or config).effort,
            mode=request.mode or (parent or config).mode,
            title=(request.title or "").strip(),
            parent_id=parent.session_id if parent else None,
            ancestors=[*parent.ancestors, parent.session_id] if parent else [],
            add_dirs=list(parent.add_dirs) if parent and parent.machine == folder.machine else [],
        )


def machine_and_folder(
    request: SessionCreate, parent: SessionState | None
) -> tuple[str | None, str]:
    machine, folder = split_machine(request.cwd)
    if machine and request.machine not in (None, machine):
        raise invalid(f"The folder is on {machine}, not on {request.machine}.", field="$.machine")
    return machine or request.machine or (parent.machine if parent else None), folder


def _parent_id(request: SessionCreate, actor: Actor | None) -> str | None:
    if actor is None:
        return request.parent_id
    if request.parent_id not in (None, actor.session_id):
        message = "An agent's sessions are its own children: leave parentId out."
        raise forbidden(message, "session", actor.session_id)
    return actor.session_id
