"""JSON bodies: reading them within the stated limits, and answering with them."""

import codecs
import re
from typing import TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from covey.protocol.base import Wire
from covey.protocol.errors import CoveyError, invalid, over_limit
from covey.protocol.limits import REQUEST_BYTES
from covey.protocol.nesting import too_deep

Message = TypeVar("Message", bound=Wire)

_HALF_A_PAIR = re.compile(rb"(?<!\\)\\ud[89ab]..(?!\\ud[c-f])", re.IGNORECASE)


class CarrierError(Exception):
    """A request that reaches no method. It is answered with `status` and an `RpcError`."""

    def __init__(self, status: int, error: CoveyError) -> None:
        super().__init__(error.message)
        self.status = status
        self.error = error

    def response(self) -> Response:
        response = json_response(self.error.to_wire(), self.status)
        if self.status == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response


def json_response(message: Wire, status: int = 200) -> Response:
    headers = {"Cache-Control": "no-store"}
    return Response(msgspec.json.encode(message), status, headers, "application/json")


async def read_body(request: Request) -> bytes:
    _check_size(int(request.headers.get("content-length", 0)))
    chunks, size = [], 0
    async for chunk in request.stream():
        size += len(chunk)
        _check_size(size)
        chunks.append(chunk)
    return b"".join(chunks).removeprefix(codecs.BOM_UTF8)


def decode(body: bytes, kind: type[Message], name: str) -> Message:
    try:
        return msgspec.json.decode(body, type=kind)
    except RecursionError:
        raise CarrierError(400, too_deep()) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        # msgspec calls this "truncated". It comes of cutting a JavaScript string inside an emoji.
        cause = "a string holds a lone surrogate." if _HALF_A_PAIR.search(body) else error
        raise CarrierError(400, invalid(f"The body is not {name}: {cause}")) from None


def _check_size(size: int) -> None:
    if size > REQUEST_BYTES:
        raise CarrierError(413, over_limit("request", REQUEST_BYTES, "bytes"))
