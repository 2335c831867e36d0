"""Teams."""

from covey.features.scripts.feature import Scripts
from covey.features.worktrees.feature import Worktrees
from covey.host.lifecycle import calls_under_way
from covey.host.table import Context, handles
from covey.host.team.feature import Teams
from covey.protocol.methods.team import Member, Team, TeamGet, TeamListTools, ToolList
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

CALL_CHARACTERS = 200


@handles(TeamGet)
async def get(ctx: Context[Team], request: TeamGet) -> Team:
    def work(tx: Transaction) -> Team:
        root_id = tx.session(request.session_id).root_id
        members = tx.sessions.team(root_id)
        return Team(root_id, [Member(each.summary(), _call_of(tx, each)) for each in members])

    return await ctx.host.store.read(work)


@handles(TeamListTools)
async def list_tools(ctx: Context[ToolList], request: TeamListTools) -> ToolList:
    features = [ctx.host.feature(kind) for kind in (Teams, Scripts, Worktrees)]
    return ToolList([tool.spec for feature in features for tool in feature.declared_tools()])


def _call_of(tx: Transaction, session: SessionState) -> str | None:
    calls = [each.call for each in calls_under_way(tx, session)] if session.turn else []
    return f"{calls[0].name} {calls[0].arguments}"[:CALL_CHARACTERS] if calls else None
