"""Saying where an extension went wrong."""

import inspect
import traceback
from collections.abc import Callable

from covey.protocol.base import well_formed
from covey.protocol.methods.extensions import ExtensionProblem

MESSAGE_LENGTH = 2_000


class ExtensionError(Exception):
    """An extension's code raised, or ran out of time."""

    def __init__(self, problem: ExtensionProblem) -> None:
        super().__init__(str(problem))
        self.problem = problem


def problem_of(error: BaseException, package: str) -> ExtensionProblem:
    """Placed at the last line that the error passed in the extension's own `package`."""
    if isinstance(error, SyntaxError) and error.filename and not error.filename.startswith("<"):
        return _problem(f"{type(error).__name__}: {error.msg}", error.filename, error.lineno)
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").partition(".")[0] == package:
            return _problem(message, frame.f_code.co_filename, line)
    return _problem(message, None, None)


def problem_at(function: Callable[..., object], message: str) -> ExtensionProblem:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return _problem(message, code and code.co_filename, code and code.co_firstlineno)


def _problem(message: str, file: str | None, line: int | None) -> ExtensionProblem:
    return ExtensionProblem(well_formed(message[:MESSAGE_LENGTH]), file and well_formed(file), line)
