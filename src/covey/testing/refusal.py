"""How the server says no."""

from typing import Literal

Cause = Literal["malformed", "key", "model", "overflow", "exhausted", "script"]


class Refusal(Exception):  # noqa: N818
    """A request that got no step.

    `malformed` is the client's fault, and `script` is an exception in a script's function.
    """

    def __init__(
        self, message: str, status: int = 400, code: str | None = None, cause: Cause = "malformed"
    ) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.code = code
        self.cause: Cause = cause


def require(condition: object, message: str, code: str | None = None) -> None:
    if not condition:
        raise Refusal(message, code=code)
