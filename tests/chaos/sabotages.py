"""Each of these breaks one rule, to show that the audit notices."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sabotage:
    noticed_as: str
    faults: int
    source: str
    """Runs as `sitecustomize` in the host and in its workers."""
    site: str = "local"


SABOTAGES = {
    "impatience": Sabotage(
        "false idle",
        0,
        """
        from covey.protocol.state import SessionState
        SessionState.is_waiting = False
        """,
    ),
    "forgetfulness": Sabotage(
        "was stored 0 times",
        0,
        """
        from covey.host.handlers import turns
        enqueue = turns.enqueue
        turns.enqueue = lambda tx, to, new: (
            "1" if new.text.startswith("task") and new.text[-1] in "135" else enqueue(tx, to, new)
        )
        """,
    ),
    "rerun": Sabotage(
        "happened 2 times",
        12,
        """
        from covey.protocol.steps import OpenCall
        OpenCall.may_have_had_effects = False
        """,
    ),
    "silence": Sabotage(
        "replies lost",
        0,
        """
        from covey.host.team import replies
        replies.deliver = lambda *reply: None
        """,
    ),
    "echo": Sabotage(
        "replies doubled",
        0,
        """
        from covey.host.team import replies
        deliver = replies.deliver
        replies.deliver = lambda *reply: (deliver(*reply), deliver(*reply))
        """,
    ),
    "litter": Sabotage(
        "an orphan",
        0,
        """
        from covey.machine.local.children.guardian import Guardian
        Guardian.stand_guard = Guardian.record
        """,
    ),
    "neglect": Sabotage(
        "left with turn",
        2,
        """
        from covey.host.scheduler import Recovery
        Recovery._settle = lambda *claim: None
        """,
    ),
    "amnesia": Sabotage(
        "happened 2 times",
        15,
        """
        from msgspec.structs import replace
        from covey.machine.kept_calls import KeptCalls
        run = KeptCalls.run
        KeptCalls.run = lambda calls, ticket, *rest: run(
            calls, replace(ticket, has_started=False), *rest
        )
        """,
        "box",
    ),
    "squatting": Sabotage(
        "an orphan",
        0,
        """
        from covey.machine.worker import WorkerServer
        WorkerServer.end = lambda server: None
        """,
        "box",
    ),
    "hoarding": Sabotage(
        "the file of the finished step",
        2,
        """
        from covey.features.pools.exchange import Exchange
        agree, furnished = Exchange._agree, set()
        async def only_at_first(exchange, worktree):
            if worktree.path not in furnished:
                furnished.add(worktree.path)
                await agree(exchange, worktree)
        Exchange._agree = only_at_first
        """,
        "pool",
    ),
    "holes": Sabotage(
        "a gap in the log",
        0,
        """
        from covey.store.log import Log
        insert = Log.insert
        Log.insert = lambda *row: row[-1].type.startswith("mount/") or insert(*row)
        """,
    ),
}
