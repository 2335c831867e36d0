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
    """Withdraw a waiting input."""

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
