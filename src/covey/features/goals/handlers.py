"""Goals."""

from pathlib import Path

from covey.features.goals.progress import end_goal
from covey.host.inputs import checked, enqueue
from covey.host.table import Context, handles
from covey.protocol.errors import over_limit
from covey.protocol.events import Input
from covey.protocol.goals import Goal, GoalChanged
from covey.protocol.methods.goals import GoalDrop, GoalSet
from covey.protocol.sessions import Summary
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

GOAL_CHARACTERS = 10_000


@handles(GoalSet)
async def set_goal(ctx: Context[Summary], request: GoalSet) -> Summary:
    if len(request.text) + len(request.check or "") > GOAL_CHARACTERS:
        raise over_limit("goal", GOAL_CHARACTERS, "characters")
    prompt = checked(Input("", "queue", request.text.strip()))
    cwd = Path((await ctx.host.session(request.session_id)).cwd)
    check = (request.check or "").strip() or None
    goal = Goal(prompt.text, check, ctx.host.settings.config(cwd).limits.max_goal_turns)

    def work(tx: Transaction, session: SessionState) -> Summary:
        tx.append(session, GoalChanged(goal))
        enqueue(tx, session, prompt)
        return tx.summary(session)

    return await ctx.change(request.session_id, work)


@handles(GoalDrop)
async def drop_goal(ctx: Context[Summary], request: GoalDrop) -> Summary:
    def work(tx: Transaction, session: SessionState) -> Summary:
        end_goal(tx, session, "dropped", "")
        return tx.summary(session)

    return await ctx.change(request.session_id, work)
