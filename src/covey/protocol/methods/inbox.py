"""Inputs that still wait. `session.history` lists them; one that was read is `not-found`."""

from covey.protocol.methods.request import Done, Request


class InboxEdit(Request[Done]):
    """Replace the text of a waiting input."""

    METHOD = "inbox.edit"
    MUTATES = True
    session_id: str
    input_id: str
    text: str


class InboxRemove(Request[Done]):
    """Withdraw a waiting input. `request.undo` puts it back in its place, under a new id."""

    METHOD = "inbox.remove"
    MUTATES = True
    session_id: str
    input_id: str


class InboxSteer(Request[Done]):
    """Have a waiting input read at the next step instead of the next turn."""

    METHOD = "inbox.steer"
    MUTATES = True
    session_id: str
    input_id: str


class InboxHold(Request[Done]):
    """Set aside the messages of a person that a stop or a failure holds.

    A new prompt then runs without them. Only `session.resume` releases them.
    """

    METHOD = "inbox.hold"
    MUTATES = True
    session_id: str


class InboxDrop(Request[Done]):
    """Withdraw the messages that `inbox.hold` would set aside. `request.undo` sets them aside."""

    METHOD = "inbox.drop"
    MUTATES = True
    session_id: str
