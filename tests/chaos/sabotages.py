"""Each of these breaks one rule in the host, to show that the audit notices."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sabotage:
    noticed_as: str
    kills: int
    source: str
    """Runs as `sitecustomize` in the host."""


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
        turns.enqueue = lambda tx, to, new: "1" if new.text == "task n1" else enqueue(tx, to, new)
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
        import os
        os.system("sleep 600 &")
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
