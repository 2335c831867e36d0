"""The sockets of ssh and gpg agents, through which a command could use keys that it cannot read."""

import os
import re
from pathlib import Path

from covey.machine.local.boundaries import Boundaries, real
from covey.machine.local.secrets.variables import is_passed

_SOCKET_PATH = re.compile(rb"^(?:\S+ +){7}(/.*)$", re.MULTILINE)
_AGENT = re.compile(r"(^|[/._-])(ssh|agent|scdaemon)([._-][^/]*)?(/agent\.\d+)?$|/\.?gnupg/")


def agent_sockets(boundaries: Boundaries) -> tuple[set[Path], set[Path]]:
    """Those to hide, and those that `pass_env` opens.

    To withhold `SSH_AUTH_SOCK` is not enough, since a socket is easy to find. So the kernel's list
    is searched for the usual names, except in the folder, whose sockets are the project's own.
    """
    found = {path for path in _bound_agents() if not path.is_relative_to(boundaries.cwd)}
    ssh = _named_by("SSH_AUTH_SOCK")
    opened = ssh if is_passed("SSH_AUTH_SOCK", boundaries.grants.pass_env) else set()
    if boundaries.grants.passes_gpg:
        opened |= {path for path in found if path.name in ("S.gpg-agent", "S.keyboxd")}
    return (found | ssh | _named_by("GPG_AGENT_INFO")) - opened, opened


def _named_by(variable: str) -> set[Path]:
    path = os.environ.get(variable, "").partition(":")[0]
    return {real(Path(path))} if os.path.isabs(path) else set()


def _bound_agents() -> set[Path]:
    try:
        listing = Path("/proc/net/unix").read_bytes()
    except OSError:
        return set()
    names = map(os.fsdecode, set(_SOCKET_PATH.findall(listing)))
    return {real(Path(name)) for name in names if _AGENT.search(name)}
