"""Saying where an extension went wrong."""

import traceback

from covey.protocol.extensions import ExtensionProblem

MESSAGE_LENGTH = 2_000


def problem_of(error: BaseException, package: str) -> ExtensionProblem:
    """Placed at the last line that the error passed in the extension's own `package`."""
    if isinstance(error, SyntaxError) and error.filename and not error.filename.startswith("<"):
        return _problem(f"{type(error).__name__}: {error.msg}", error.filename, error.lineno)
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").partition(".")[0] == package:
            return _problem(message, frame.f_code.co_filename, line)
    return _problem(message, None, None)


def _problem(message: str, file: str | None, line: int | None) -> ExtensionProblem:
    return ExtensionProblem(message[:MESSAGE_LENGTH], file, line)
