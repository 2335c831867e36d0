"""Teams."""

from covey.host.lifecycle import calls_under_way
from covey.host.scripts.feature import Scripts
from covey.host.table import Context, handles
from covey.host.team.tools import TeamTools
from covey.host.worktrees.feature import Worktrees
from covey.host.worktrees.tool import WorktreeTool
from covey.protocol.methods.team import Member, Team, TeamGet, TeamListTools, ToolList
from covey.protocol.state import SessionState
from covey.settings.config import LimitsConfig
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
    tools = TeamTools(ctx.host, session_id="", limits=LimitsConfig()).all()
    tools.append(ctx.host.feature(Scripts).tool(session_id=""))
    tools.append(WorktreeTool(ctx.host, ctx.host.feature(Worktrees).keeper, "").tool())
    return ToolList([tool.spec for tool in tools])


def _call_of(tx: Transaction, session: SessionState) -> str | None:
    for open_call in calls_under_way(tx, session) if session.turn else ():
        return f"{open_call.call.name} {open_call.call.arguments}"[:CALL_CHARACTERS]
    return None
