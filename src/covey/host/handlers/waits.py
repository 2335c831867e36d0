"""Waits for a provider."""

from covey.host.table import Context, handles
from covey.host.team.authority import descendants
from covey.protocol.methods.waits import SessionRetryNow
from covey.protocol.sessions import Summary
from covey.protocol.waits import WaitSkipped
from covey.store.transaction import Transaction


@handles(SessionRetryNow)
async def retry_now(ctx: Context[Summary], request: SessionRetryNow) -> Summary:
    def work(tx: Transaction) -> Summary:
        session = tx.session(request.session_id)
        # Those in line move up by themselves, and would all be refused if they went at once.
        below = [it for it in descendants(tx, session) if it.wait and it.wait.reason != "queue"]
        for waiting in [session, *below] if session.wait else below:
            tx.append(waiting, WaitSkipped())
        return tx.summary(session)

    # Not `change`: a short command must not take over, and then interrupt, a dead web host's turn.
    return await ctx.commit(work)
