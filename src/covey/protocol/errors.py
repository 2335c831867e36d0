"""The closed set of error codes."""

from typing import Literal

from covey.protocol.base import Wire

ErrorCode = Literal[
    "invalid",
    "not-found",
    "conflict",
    "busy",
    "forbidden",
    "limit",
    "unavailable",
    "storage",
    "internal",
]


class ErrorDetails(Wire, omit_defaults=True):
    """What a program needs to act on an error. Each code sets the fields that name it."""

    field: str | None = None
    """`invalid`: the path of the value at fault, such as `$.sessionId`."""
    file: str | None = None
    """`invalid`: the file at fault, when it is not the payload."""
    kind: str | None = None
    """`not-found`, `conflict`, `busy`, `forbidden`, `unavailable`: the sort of thing."""
    id: str | None = None
    """With `kind`: which one."""
    limit: str | None = None
    """`limit`: its name."""
    maximum: int | None = None
    """`limit`: its value."""


class RpcError(Wire):
    code: ErrorCode
    message: str
    details: ErrorDetails


class CoveyError(Exception):
    """A refusal. The message is for a person: it names the cause and, if there is one, the fix."""

    def __init__(self, code: ErrorCode, message: str, details: ErrorDetails | None = None) -> None:
        super().__init__(message)
        self.code: ErrorCode = code
        self.message = message
        self.details = details or ErrorDetails()

    def to_wire(self) -> RpcError:
        return RpcError(self.code, self.message, self.details)


def invalid(message: str, *, field: str | None = None, file: str | None = None) -> CoveyError:
    return CoveyError("invalid", message, ErrorDetails(field=field, file=file))


def not_found(kind: str, name: str) -> CoveyError:
    return CoveyError(
        "not-found", f"There is no {kind} {name!r}.", ErrorDetails(kind=kind, id=name)
    )


def conflict(message: str, kind: str, name: str) -> CoveyError:
    return CoveyError("conflict", message, ErrorDetails(kind=kind, id=name))


def over_limit(limit: str, maximum: int, unit: str) -> CoveyError:
    message = f"The {limit} is over the limit of {maximum:,} {unit}."
    return CoveyError("limit", message, ErrorDetails(limit=limit, maximum=maximum))


def forbidden(message: str, kind: str, name: str) -> CoveyError:
    return CoveyError("forbidden", message, ErrorDetails(kind=kind, id=name))


def busy(message: str, session_id: str) -> CoveyError:
    return CoveyError("busy", message, ErrorDetails(kind="session", id=session_id))
