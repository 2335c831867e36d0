"""The team tools. Each effect is committed with its result, so its outcome is always known."""

from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from covey.agents.tools import Call, Output, Tool, ToolError
from covey.host.actor import Actor
from covey.host.creation import SessionMaker
from covey.host.feature import ToolDeclaration
from covey.host.inputs import checked
from covey.host.scheduler import Scheduler
from covey.host.team import authority, messages
from covey.host.team.replies import last_text
from covey.machine.configs import Configs
from covey.machine.needs import UseTool
from covey.protocol import events as ev
from covey.protocol.base import OUTSIDE_AGENT, JsonObject, Mode, is_freer
from covey.protocol.errors import not_found
from covey.protocol.methods.request import Title
from covey.protocol.methods.sessions import SessionCreate, SessionList
from covey.protocol.state import SessionState
from covey.protocol.waits import Wait
from covey.store.store import Store
from covey.store.transaction import Transaction

LISTED_SESSIONS = 100


class CreateSession(Struct, omit_defaults=True):
    prompt: Annotated[str, Meta(description="The whole task: the child sees nothing else")]
    title: Title | None = None
    agent: Annotated[str | None, Meta(description="covey, claude, codex...; default yours")] = None
    model: str | None = None
    role: str | None = None
    mode: Annotated[Mode | None, Meta(description="At most yours")] = None
    worktree: Annotated[bool, Meta(description="Give it its own git worktree and branch")] = False


class CreateSessionAnywhere(CreateSession):
    machine: Annotated[
        str | None, Meta(description="NAME, or NAME:/folder if not your path; default yours")
    ] = None


class SendMessage(Struct):
    session_id: str
    text: str
    expect_reply: Annotated[bool, Meta(description="Default true")] = True


class ListSessions(Struct):
    scope: Literal["children", "all"] = "children"


class GetSession(Struct):
    session_id: Annotated[str | None, Meta(description="Default your own")] = None


class SetTitle(Struct):
    title: Title


class StopSession(Struct):
    session_id: str


CREATE = ToolDeclaration(
    "create_session",
    "Start a child agent on a task, and return at once. Its reply comes to you as a "
    "message, even after you end your turn. For large, independent parts of the work.",
    CreateSession,
    read_only=False,
)
SEND = ToolDeclaration(
    "send_message",
    "Message another session. It reads this at its next step.",
    SendMessage,
    read_only=False,
)
LIST = ToolDeclaration("list_sessions", "List sessions.", ListSessions, read_only=True)
GET = ToolDeclaration(
    "get_session", "A session's state and last words.", GetSession, read_only=True
)
RENAME = ToolDeclaration("set_title", "Rename your session.", SetTitle, read_only=False)
STOP = ToolDeclaration(
    "stop_session",
    "Stop one of your children. A new message from you resumes it.",
    StopSession,
    read_only=False,
)
DECLARED: tuple[ToolDeclaration[Any], ...] = (CREATE, SEND, LIST, GET, RENAME, STOP)


class TeamTools(Struct, frozen=True):
    store: Store
    scheduler: Scheduler
    maker: SessionMaker
    configs: Configs
    session_id: str

    def all(self) -> list[Tool[Any]]:
        return [
            self._create_tool(),
            SEND.run_by(self._send),
            LIST.run_by(self._list),
            GET.run_by(self._get),
            RENAME.run_by(self._rename),
            STOP.run_by(self._stop),
        ]

    def _create_tool(self) -> Tool[Any]:
        """The tool has a `machine` argument only if there are other machines."""
        names = [
            f"{name} (a pool: the child gets a worktree)" if self.maker.is_pool(name) else name
            for name in self.maker.machine_names()
        ]
        if not names:
            return CREATE.run_by(self._create)
        return _create_anywhere(", ".join(names)).run_by(self._create)

    async def _create(self, arguments: CreateSession, call: Call) -> Output:
        named = arguments.machine if isinstance(arguments, CreateSessionAnywhere) else None
        machine, _, folder = (named or "").partition(":")
        request = SessionCreate(
            cwd=folder or str(call.workspace.cwd),
            machine=machine or None,
            title=arguments.title,
            agent=arguments.agent or None,
            model=arguments.model or None,
            role=arguments.role,
            mode=arguments.mode,
            prompt=arguments.prompt,
            worktree=arguments.worktree,
        )
        own = (await self.store.session(self.session_id)).machine
        # In a pool, a child has a worktree of this very folder, under the same rules.
        if request.machine in (None, own) or self.maker.is_pool(request.machine):
            await call.approve(_team_work(arguments))
        else:
            why = f"The child would work on the machine {machine}, in {request.cwd}."
            await call.approve(UseTool(_json(arguments), why, allow_always=False))
        actor = Actor(self.session_id)
        create = await self.maker.plan(request, actor, expect_reply=True, may_leave=True)

        def effect(tx: Transaction) -> str:
            child = create(tx)
            return _json(_details(child) | {"note": _how_to_wait(tx.session(self.session_id))})

        return await call.conclude(effect)

    async def _send(self, arguments: SendMessage, call: Call) -> Output:
        if arguments.session_id == self.session_id:
            raise ToolError("That is your own session.")
        new = checked(ev.Input("", "steer", arguments.text))
        sender = await self.store.session(self.session_id)
        approved = await self.store.read(lambda tx: self._find(tx, arguments.session_id))
        if excess := authority.excess_over(approved, sender):
            why = f"The session {approved.title!r} may do more than this one: {excess}."
            await call.approve(UseTool(_json(arguments), why, allow_always=False))
        else:
            await call.approve(_team_work(arguments))
        limits = (await self.configs.of(sender)).limits

        def effect(tx: Transaction) -> str:
            sender = tx.session(self.session_id)
            target = self.scheduler.take_over(tx, arguments.session_id)
            was_approved = excess and not is_freer(target.mode, approved.mode)
            if authority.excess_over(target, sender) and not was_approved:
                raise ToolError("Not sent: a mode was changed meanwhile. Send it again.")
            messages.send(tx, sender, target, new, limits, expect_reply=arguments.expect_reply)
            self.scheduler.place_woken(tx, target, sender)
            if target.stopped_by:
                return "That session is stopped. It holds your message until a person resumes it."
            return f"Sent. {_how_to_wait(sender)}" if arguments.expect_reply else "Sent."

        return await call.conclude(effect)

    async def _list(self, arguments: ListSessions, call: Call) -> Output:
        parent_id = self.session_id if arguments.scope == "children" else None
        request = SessionList(parent_id=parent_id, limit=LISTED_SESSIONS)
        own = await self.store.session(self.session_id)
        if own.machine and parent_id is None:  # An agent on another machine sees only its team.
            team = await self.store.read(lambda tx: tx.sessions.team(own.root_id))
            sessions, more = team[-LISTED_SESSIONS:], len(team) > LISTED_SESSIONS
        else:
            sessions, after = await self.store.read(lambda tx: tx.sessions.page(request))
            more = bool(after)
        return Output(_json({"sessions": [_line(each) for each in sessions], "more": more}))

    def _find(self, tx: Transaction, session_id: str) -> SessionState:
        session = tx.session(session_id)
        if not authority.can_see(tx.session(self.session_id), session):
            raise not_found("session", session_id)
        return session

    async def _get(self, arguments: GetSession, call: Call) -> Output:
        def describe(tx: Transaction) -> str:
            session = self._find(tx, arguments.session_id or self.session_id)
            return _json(_details(session) | {"lastText": last_text(tx, session, after=0)})

        return Output(await self.store.read(describe))

    async def _rename(self, arguments: SetTitle, call: Call) -> Output:
        if not (title := arguments.title.strip()):
            raise ToolError("The title is empty.")

        def effect(tx: Transaction) -> str:
            tx.append(tx.session(self.session_id), ev.SessionChanged(title=title))
            return "Renamed."

        return await call.conclude(effect)

    async def _stop(self, arguments: StopSession, call: Call) -> Output:
        def effect(tx: Transaction) -> str:
            target = self.scheduler.take_over(tx, arguments.session_id)
            authority.check_descendant(self.session_id, target, "stop")
            if not target.is_called_off:
                tx.append(target, ev.SessionStopped("parent"))
            return "Stopped."

        return await call.conclude(effect)


def _how_to_wait(session: SessionState) -> str:
    if session.agent == OUTSIDE_AGENT:
        return "Call wait_for_replies to get its reply."
    return "Its reply will come as a message. Do other work or end your turn; do not poll."


def _team_work(arguments: Struct) -> UseTool:
    """The other session's mode judges what it does, so this asks only if a rule says so."""
    return UseTool(_json(arguments), "It gives work to another session.", harmless=True)


def _line(session: SessionState) -> JsonObject:
    return {
        "sessionId": session.session_id,
        "title": session.title,
        "agent": session.agent,
        "status": session.true_status(),
        "parentId": session.parent_id,
        "pinned": session.pinned,
    } | ({"wait": _wait_note(session.wait)} if session.wait else {})


def _wait_note(wait: Wait) -> str:
    return f"{wait.outlook}. It goes on by itself. {wait.cause}"


def _details(session: SessionState) -> JsonObject:
    summary = session.summary()
    extras = {
        "model": summary.model,
        "machine": summary.machine,
        "role": summary.role,
        "stopped": summary.stopped,
        "lastOutcome": summary.last_outcome,
        "waitingOn": summary.waiting_on,
        "waitsForPerson": any(ask.holds_up_work for ask in summary.asks),
        "cost": summary.usage.cost,
        "worktree": summary.worktree,
        "goal": summary.goal,
    }
    return (
        _line(session)
        | {"cwd": summary.cwd, "mode": summary.mode}
        | {"startup": summary.startup, "mounts": summary.mounts}
        | {name: value for name, value in extras.items() if value}
    )


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


@lru_cache(maxsize=1)
def _create_anywhere(machines: str) -> ToolDeclaration[CreateSessionAnywhere]:
    """It is cached, so that its schema is not derived again in each turn."""
    description = (
        f"{CREATE.spec.description} The other machines are: {machines}. "
        "Give a child there a worktree if you want to merge its work."
    )
    return ToolDeclaration(CREATE.name, description, CreateSessionAnywhere, read_only=False)
