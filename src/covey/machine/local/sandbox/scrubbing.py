"""Copies of hidden files without their credentials, for the sandbox to show in their place.

These files hold settings too. If npm found no `~/.npmrc`, it would not fail: it would ask the
public registry for a private package.
"""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from covey.common.atomic import write_atomically
from covey.machine.local.files.encodings import readable_text
from covey.machine.local.files.reading import read_whole
from covey.machine.local.secrets.variables import is_passed
from covey.machine.secrets.recognition import is_credential, without_logins

Scrub = Callable[[str, Sequence[str]], str]
"""Takes a file's text and `pass_env`."""

_LEFT_OUT = "# A credential is left out here, in Covey's sandbox."
_SETTING = re.compile(r"[\s#;]*(?://\S+:)?([\w.-]+)\s*[=:]\s*(.*)")
_REFERENCE = re.compile(r"\$\{(\w+)\??\}")


def _scrub_ini(text: str, pass_env: Sequence[str]) -> str:
    lines = without_logins(text).split("\n")
    return "\n".join(_LEFT_OUT if _holds_credential(it, pass_env) else it for it in lines)


def _holds_credential(line: str, pass_env: Sequence[str]) -> bool:
    setting = _SETTING.match(line)
    name, value = setting.groups() if setting else ("", line)
    if (reference := _REFERENCE.fullmatch(value.strip())) and is_passed(reference[1], pass_env):
        return False
    # A reference to a withheld variable goes too, or pnpm and Yarn would give up on the file.
    return is_credential(name, _REFERENCE.sub("withheld", value))


def _scrub_docker(text: str, pass_env: Sequence[str]) -> str:
    try:
        settings = dict(json.loads(text))
    except (ValueError, TypeError):
        return "{}"
    kept = {key: value for key, value in settings.items() if key not in ("auths", "HttpHeaders")}
    return without_logins(json.dumps(kept, indent=1))


SCRUBBED: dict[str, Scrub] = {
    ".aws/config": _scrub_ini,
    ".cache/huggingface/token": lambda text, pass_env: "",  # unreadable, it stops any download
    ".docker/config.json": _scrub_docker,
    ".npmrc": _scrub_ini,
    ".pypirc": _scrub_ini,
}
"""Under the user's home."""


def scrubbed_copy(file: Path, scrub: Scrub, pass_env: Sequence[str], folder: Path) -> Path:
    """A file in `folder`, named by its content so that all sessions share it. Raises `OSError`."""
    data = scrub(readable_text(read_whole(file) or b""), pass_env).encode()
    copy = folder / hashlib.sha256(data).hexdigest()[:32]
    if not copy.exists():
        folder.mkdir(mode=0o700, exist_ok=True)
        write_atomically(copy, data, mode=0o600)
    return copy
