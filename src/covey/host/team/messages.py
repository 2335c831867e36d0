"""One session's message to another."""

from msgspec.structs import replace

from covey.host.inputs import enqueue
from covey.host.team import authority
from covey.host.team.replies import new_request_id
from covey.host.team.waits import waits_on
from covey.protocol.errors import conflict
from covey.protocol.events import Input, SessionResumed, TurnStart
from covey.protocol.senders import Sender
from covey.protocol.state import SessionState
from covey.protocol.team import ReplyAwaited, ReplyOwed
from covey.settings.config import LimitsConfig
from covey.store.transaction import Transaction


def send(
    tx: Transaction,
    sender: SessionState,
    target: SessionState,
    new: Input,
    limits: LimitsConfig,
    *,
    expect_reply: bool,
) -> str:
    """Queue a message, whose authority the caller has checked. Returns the input's id."""
    errand = replace(sender.errand, hops=sender.errand.hops + 1)
    if errand.hops > limits.max_hops:
        raise authority.over_team_limit("max_hops", limits.max_hops, "messages in a chain")
    is_question = expect_reply and _is_question(tx, sender, target)
    if new.delivery != "inject":
        authority.check_room_to_wake(tx, target, limits)
        if _may_resume(sender, target):
            tx.append(target, SessionResumed())

    request_id = new_request_id() if expect_reply else None
    signed = Sender("message", sender.session_id, sender.title, errand, request_id)
    input_id = enqueue(tx, target, replace(new, sender=signed, limits=None))
    if request_id:
        tx.append(target, ReplyOwed(request_id, sender.session_id, input_id, is_question))
        tx.append(sender, ReplyAwaited(request_id, target.session_id, is_question))
    return input_id


def pick_up(tx: Transaction, sender: SessionState, target: SessionState) -> None:
    """Resume a child that was cut short with its script, now that the script runs again.

    The script shows that by repeating the key with which it created or prompted the child.
    """
    if _may_resume(sender, target):
        tx.append(target, SessionResumed())
        if not target.turn and target.last_outcome in ("interrupted", "cancelled"):
            tx.append(target, TurnStart(target.errand.limits, "follow-up"))


def _may_resume(sender: SessionState, target: SessionState) -> bool:
    is_parent = target.parent_id == sender.session_id
    return is_parent and target.stopped_by not in (None, "person") and not sender.is_called_off


def _is_question(tx: Transaction, sender: SessionState, target: SessionState) -> bool:
    """Whether the message is a question to a waiting ancestor, which replies when its turn ends.

    Any other message whose reply would close a circle of waits is refused.
    """
    if not waits_on(tx, target, sender):
        return False
    if target.session_id in sender.ancestors:
        return True
    raise conflict(
        f"Session {target.session_id} is waiting for you, so you cannot wait for it. "
        "Put this in your final message, or send it with expect_reply false.",
        "session",
        target.session_id,
    )
