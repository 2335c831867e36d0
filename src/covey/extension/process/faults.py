"""Saying where an extension went wrong."""

import traceback

from covey.protocol.extensions import ExtensionProblem

MESSAGE_LENGTH = 2_000


def problem_of(error: BaseException, package: str) -> ExtensionProblem:
    """Describe an error, at the innermost line of its traceback that is in the extension's code."""
    if isinstance(error, SyntaxError) and error.filename and not error.filename.startswith("<"):
        return _problem(f"{type(error).__name__}: {error.msg}", error.filename, error.lineno)
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").partition(".")[0] == package:
            return _problem(message, frame.f_code.co_filename, line)
    return _problem(message, None, None)


def _problem(message: str, file: str | None, line: int | None) -> ExtensionProblem:
    return ExtensionProblem(message[:MESSAGE_LENGTH], file, line)
