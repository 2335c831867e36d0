"""Covey's refusals as JSON-RPC errors. Editors show the message, so it holds the whole cause."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from acp import RequestError

from covey.protocol.errors import CoveyError, ErrorCode

P = ParamSpec("P")
T = TypeVar("T")

INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002

_CODES: dict[ErrorCode, int] = {
    "invalid": INVALID_PARAMS,
    "limit": INVALID_PARAMS,
    "not-found": RESOURCE_NOT_FOUND,
}


def refusing_clearly(method: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T]]:
    @wraps(method)
    async def translating(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return await method(*args, **kwargs)
        except CoveyError as error:
            code = _CODES.get(error.code, INTERNAL_ERROR)
            raise RequestError(code, error.message, {"code": error.code}) from None

    return translating
