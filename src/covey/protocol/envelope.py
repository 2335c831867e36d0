"""The four kinds of message. Whoever starts an exchange makes its `rpcId`."""

from typing import Annotated, Literal

import msgspec

from covey.protocol.base import Wire
from covey.protocol.errors import RpcError
from covey.protocol.frames import Frame

RpcId = Annotated[str, msgspec.Meta(min_length=1, max_length=256)]


class Result(Wire, omit_defaults=True):
    """Holds `value` if `ok`, and `error` if not."""

    ok: bool
    value: msgspec.Raw = msgspec.Raw()
    error: RpcError | None = None


class ClientRequest(Wire):
    type: Literal["client-request"]
    rpc_id: RpcId
    method: str
    payload: msgspec.Raw = msgspec.Raw(b"{}")


class ServerResponse(Wire):
    type: Literal["server-response"]
    rpc_id: str
    result: Result


class ServerRequest(Wire):
    type: Literal["server-request"]
    rpc_id: str
    method: str
    payload: msgspec.Raw


class ClientResponse(Wire):
    type: Literal["client-response"]
    rpc_id: RpcId
    result: Result


class Acceptance(Wire, omit_defaults=True):
    """The answer to a `client-response`."""

    accepted: bool
    reason: Literal["not-pending", "invalid", "storage"] | None = None
    message: str | None = None
    """For `invalid` and `storage`, after which the ask is still pending."""


def server_sent(frame: Frame) -> bytes:
    """A frame as a server-sent event."""
    message = ServerRequest("server-request", frame.rpc_id, frame.method, frame.payload)
    # An imported event keeps its layout, and a line break would end the field.
    data = msgspec.json.encode(message).replace(b"\n", b"").replace(b"\r", b"")
    return b"id: %s\ndata: %s\n\n" % (frame.cursor.encode(), data)
