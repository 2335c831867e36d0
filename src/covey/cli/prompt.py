"""What `covey run` sends: its argument, standard input and attached files."""

import os
import select
from pathlib import Path

from covey.cli.output import complain
from covey.protocol.errors import invalid, over_limit
from covey.protocol.limits import PROMPT_BYTES, REQUEST_BYTES
from covey.protocol.methods.sessions import Attachment

STDIN = 0
QUIET_SECONDS = 0.5
PATIENCE_SECONDS = 10


def read_prompt(argument: str, *, wait_for_stdin: bool) -> str:
    """The argument, then what is piped in. Unless told to wait, it gives up on a silent pipe."""
    parts = [read_argument(argument)]
    if wait_for_stdin or (not os.isatty(STDIN) and _stdin_speaks()):
        with open(STDIN, "rb", closefd=False) as stdin:
            parts.append(_decode(stdin.read(PROMPT_BYTES + 1), "Standard input").rstrip("\n"))
    prompt = "\n\n".join(part for part in parts if part.strip())
    if len(prompt.encode()) > PROMPT_BYTES:
        raise over_limit("prompt", PROMPT_BYTES, "bytes")
    return prompt


def read_argument(argument: str) -> str:
    return _decode(os.fsencode(argument), "The prompt")


def read_attachment(file: Path) -> Attachment:
    with file.open("rb") as stream:
        data = stream.read(REQUEST_BYTES + 1)
    if len(data) > REQUEST_BYTES:
        raise over_limit(f"attachment {file}", REQUEST_BYTES, "bytes")
    return Attachment(os.fsencode(file.name).decode(errors="replace"), data)


def _stdin_speaks() -> bool:
    """Programs often hand down a pipe to which they never write, and which they never close."""
    if _is_readable_within(QUIET_SECONDS):
        return True
    complain(f"Waiting up to {PATIENCE_SECONDS} s for standard input. `</dev/null` skips this.")
    if _is_readable_within(PATIENCE_SECONDS):
        return True
    complain("Nothing came, so going on without standard input. `--stdin` waits without limit.")
    return False


def _is_readable_within(seconds: float) -> bool:
    return bool(select.select([STDIN], [], [], seconds)[0])


def _decode(data: bytes, source: str) -> str:
    if len(data) > PROMPT_BYTES:
        raise over_limit("prompt", PROMPT_BYTES, "bytes")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise invalid(f"{source} is not UTF-8 text, from byte {error.start + 1}.") from None
