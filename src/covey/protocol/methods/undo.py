"""Taking back a removal."""

from covey.protocol.methods.request import Done, Request


class RequestUndo(Request[Done]):
    """Take back a removal that the same token asked for over HTTP in the last ten minutes.

    It works once, and not after a restart of the host. Otherwise it is `not-found`.
    """

    METHOD = "request.undo"
    MUTATES = True
    rpc_id: str
    """Of the request to take back."""
