"""What teams add to the host and to each turn."""

from collections.abc import Sequence
from typing import Any

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Tool
from covey.agents.workspace import Workspace
from covey.host.actor import is_in_reach
from covey.host.creation import SessionMaker
from covey.host.feature import Feature, Features, ToolDeclaration
from covey.host.lifecycle import calls_under_way
from covey.host.scheduler import Scheduler
from covey.host.table import Context, handles
from covey.host.team import replies
from covey.host.team.tools import DECLARED, TeamTools
from covey.machine.configs import Configs
from covey.machine.subjects import call_subject
from covey.protocol.methods.team import Member, Team, TeamGet, TeamListTools, ToolList
from covey.protocol.state import SessionState
from covey.store.store import Store
from covey.store.transaction import Transaction

CALL_CHARACTERS = 200
CHILD = (
    "You work for session {parent}, which gets your final message as your reply, so make that "
    "complete. If you must ask it something, use send_message and end your turn."
)


class Teams(Feature):
    def __init__(
        self,
        store: Store,
        configs: Configs,
        scheduler: Scheduler,
        maker: SessionMaker,
        features: Features,
    ) -> None:
        self._store = store
        self._configs = configs
        self._scheduler = scheduler
        self._maker = maker
        self._features = features

    @handles(TeamGet)
    async def get(self, ctx: Context[Team], request: TeamGet) -> Team:
        def work(tx: Transaction) -> Team:
            root_id = tx.session(request.session_id).root_id
            members = [each for each in tx.sessions.team(root_id) if is_in_reach(ctx.actor, each)]
            return Team(root_id, [_member_of(tx, each) for each in members])

        return await self._store.read(work)

    @handles(TeamListTools)
    async def list_tools(self, ctx: Context[ToolList], request: TeamListTools) -> ToolList:
        tools = self._features.declared_tools()
        return ToolList([tool.spec for tool in tools if not tool.for_own_turns])

    def declared_tools(self) -> Sequence[ToolDeclaration[Any]]:
        return DECLARED

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        session_id = turn.session.session_id
        tools = TeamTools(self._store, self._scheduler, self._maker, self._configs, session_id)
        return _TeamHooks(turn, tools.all())

    def add_consequences(self, tx: Transaction, session: SessionState) -> None:
        replies.add_consequences(tx, session)


class _TeamHooks(Hooks):
    def __init__(self, turn: Turn, tools: list[Tool[Any]]) -> None:
        self._turn = turn
        self._tools = tools

    def tools(self) -> Sequence[Tool[Any]]:
        return self._tools

    async def facts(self) -> dict[str, str]:
        parent = self._turn.session.parent_id
        return {"team": CHILD.format(parent=parent)} if parent else {}


def _member_of(tx: Transaction, session: SessionState) -> Member:
    calls = [each.call for each in calls_under_way(tx, session)] if session.turn else []
    if not calls:
        return Member(session.summary(), None)
    call = calls[0]
    return Member(
        session.summary(),
        f"{call.name} {call.arguments}"[:CALL_CHARACTERS],
        f"{call.name} {call_subject(call)}"[:CALL_CHARACTERS],
    )
