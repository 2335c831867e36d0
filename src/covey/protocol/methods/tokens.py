"""Who may use the host: browsers that are signed in, and programs' tokens. Only over HTTP."""

from typing import Literal

from covey.protocol.base import Wire
from covey.protocol.methods.request import Done, Request


class TokenInfo(Wire):
    token_id: str
    kind: Literal["program", "browser"]
    name: str
    created_at: int
    is_own: bool
    """Whether this request was made with it."""


class TokenInfos(Wire):
    tokens: list[TokenInfo]


class TokenList(Request[TokenInfos]):
    """The stored tokens, oldest first, without their secrets."""

    METHOD = "token.list"


class TokenRevoke(Request[Done]):
    """Revoke a token, and sign out the browsers that signed in with it.

    `request.undo` makes them valid again.
    """

    METHOD = "token.revoke"
    MUTATES = True
    token_id: str
