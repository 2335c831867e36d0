"""Which paths a sandboxed command may write, may only read, and may not see."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum
from functools import cache
from pathlib import Path

from covey.machine.local.boundaries import Boundaries
from covey.machine.local.paths import real
from covey.machine.local.sandbox.repository import Repository, find_repository
from covey.machine.local.secrets.variables import is_passed

CACHES = (
    ".bun/install/cache",
    ".cache",
    ".cargo/git",
    ".cargo/registry",
    ".gradle/caches",
    ".local/share/pnpm/store",
    ".m2/repository",
    ".npm",
    ".nuget/packages",
    ".yarn/berry/cache",
    "go/pkg",
)
"""Under the user's home."""

CACHE_VARIABLES = (
    "GOCACHE",
    "GOMODCACHE",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "XDG_CACHE_HOME",
    "npm_config_cache",
)

_SOCKET_PATH = re.compile(rb"^(?:\S+ +){7}(/.*)$", re.MULTILINE)
_AGENT = re.compile(r"(^|[/._-])(ssh|agent|scdaemon)([._-][^/]*)?(/agent\.\d+)?$|/\.?gnupg/")


class Access(Enum):
    WRITE = "write"
    READ = "read"
    HIDDEN = "hidden"
    PRIVATE = "private"
    """An empty folder that lasts as long as the command."""


def layout(
    boundaries: Boundaries, nested: Sequence[Repository] = (), *, writable: bool
) -> list[tuple[Path, Access]]:
    """The mounts to lay over a read-only view of the system, outermost first.

    It is worked out for each command, since the last one may have made a repository.
    """
    found = _rules(boundaries, nested, writable=writable)
    rules = {str(path): access for path, access in found.items()}
    mounts: dict[str, Access] = {"/": rules.pop("/", Access.READ)}
    for path in sorted(rules, key=len):
        outer = _ancestors(path)
        around = next(mounts[folder] for folder in outer if folder in mounts)
        must_stay_put = writable and path == str(boundaries.cwd)
        if rules[path] is around and not must_stay_put:
            continue
        # A mount point cannot be renamed, but a folder above it can, and the next command would
        # then find the contents unguarded. So each such folder becomes a mount point too.
        for folder in outer if around is Access.WRITE else ():
            if folder in mounts:
                break
            mounts[folder] = Access.WRITE
        mounts[path] = rules[path]
    if mounts["/"] is Access.READ:
        del mounts["/"]
    return [(Path(path), mounts[path]) for path in sorted(mounts, key=len)]


def _rules(
    boundaries: Boundaries, nested: Sequence[Repository], *, writable: bool
) -> dict[Path, Access]:
    """Later rules override earlier ones for the same path, and inner paths override outer ones."""
    rules = _write_rules(boundaries, nested) if writable else {boundaries.cwd: Access.READ}
    rules[boundaries.outputs] = Access.READ
    rules = {
        path: access
        for path, access in rules.items()
        if os.access(path, os.F_OK) and not boundaries.is_hidden(path)
    }
    return rules | _hiding_rules(boundaries, rules)


def _hiding_rules(boundaries: Boundaries, others: dict[Path, Access]) -> dict[Path, Access]:
    agents, passed_agents = agent_sockets(boundaries)
    opened = {*boundaries.opened, *passed_agents}
    hidden = {*boundaries.hidden, *_service_sockets(), *agents} - opened
    rules = dict.fromkeys(hidden, Access.HIDDEN)
    for path in opened - others.keys():
        if not hidden.isdisjoint(path.parents):
            rules[path] = Access.READ
    return {path: access for path, access in rules.items() if os.access(path, os.F_OK)}


def _write_rules(boundaries: Boundaries, nested: Sequence[Repository]) -> dict[Path, Access]:
    # The user's home is not scratch space, even where it lies in a temporary folder.
    user_home = boundaries.user_home
    rules = {} if user_home.is_relative_to(boundaries.cwd) else {user_home: Access.READ}
    for path in boundaries.writable:
        with suppress(OSError):  # only what exists can be mounted
            path.mkdir(parents=True)
    folders = [*boundaries.writable, boundaries.cwd]
    rules |= dict.fromkeys([*boundaries.temporary, *_caches(boundaries), *folders], Access.WRITE)
    for folder in folders:
        if repository := find_repository(folder):
            # A granted folder does not open a repository that merely surrounds it.
            if folder in (boundaries.cwd, repository.entry.parent):
                rules |= dict.fromkeys(repository.writable, Access.WRITE)
            rules |= dict.fromkeys(repository.protected(), Access.READ)
    for repository in nested:
        rules |= dict.fromkeys(repository.protected(), Access.READ)
    # A session's own worktree lies further in, so it stays writable.
    rules |= dict.fromkeys(boundaries.worktree_folders(), Access.READ)
    rules |= _uv_tools(boundaries, rules)
    return rules | dict.fromkeys(boundaries.read_only, Access.READ)


def _uv_tools(boundaries: Boundaries, others: dict[Path, Access]) -> dict[Path, Access]:
    """`uvx` takes a lock among the installed tools, which themselves must stay as they are."""
    data = boundaries.environment.get("XDG_DATA_HOME") or boundaries.user_home / ".local/share"
    tools = real(Path(boundaries.environment.get("UV_TOOL_DIR") or Path(data, "uv/tools")))
    around = next((others[it] for it in (tools, *tools.parents) if it in others), Access.READ)
    if around is Access.WRITE:
        return {}
    try:
        if not tools.exists() and shutil.which("uvx"):
            tools.mkdir(parents=True)
        installed = [path for path in tools.iterdir() if path.is_dir()]
    except OSError:
        return {}
    return {tools: Access.PRIVATE} | dict.fromkeys(installed, Access.READ)


def _caches(boundaries: Boundaries) -> list[Path]:
    named = tuple(boundaries.environment.get(name, "") for name in CACHE_VARIABLES)
    return _find_caches(boundaries.user_home, named)


@cache
def _find_caches(user_home: Path, named: tuple[str, ...]) -> list[Path]:
    """They are resolved once, so that a command cannot swap one for a link to somewhere else."""
    # On a new account these are missing, and no command could create them.
    for name in (".cache", ".npm") if shutil.which("npm") else (".cache",):
        with suppress(OSError):
            (user_home / name).mkdir()
    paths = [*map(Path, filter(os.path.isabs, named)), *(user_home / name for name in CACHES)]
    return [path for path in map(real, paths) if not path.is_relative_to("/dev")]


@cache
def _service_sockets() -> list[Path]:
    """The usual services that would run a command outside the sandbox for the asking."""
    user = os.getuid()
    shared = ("dbus/system_bus_socket", "docker.sock", "containerd", "podman", "systemd/private")
    own = ("bus", "docker.sock", "gnupg", "keyring", "podman", "systemd")
    paths = [f"/run/{name}" for name in shared] + [f"/run/user/{user}/{name}" for name in own]
    return [real(Path(path)) for path in (*paths, f"/tmp/tmux-{user}")]


def _ancestors(path: str) -> list[str]:
    """Innermost first."""
    parts = path.split("/")
    return ["/".join(parts[:count]) or "/" for count in range(len(parts) - 1, 0, -1)]


def agent_sockets(boundaries: Boundaries) -> tuple[set[Path], set[Path]]:
    """The sockets of ssh and gpg agents: those to hide, and those that `pass_env` opens.

    To withhold `SSH_AUTH_SOCK` is not enough, since a socket is easy to find. So the kernel's list
    is searched for the usual names, except in the folder, whose sockets are the project's own.
    """
    found = {path for path in _bound_agents() if not path.is_relative_to(boundaries.cwd)}
    ssh = _named_by(boundaries, "SSH_AUTH_SOCK")
    opened = ssh if is_passed("SSH_AUTH_SOCK", boundaries.grants.pass_env) else set()
    if boundaries.grants.passes_gpg:
        opened |= {path for path in found if path.name in ("S.gpg-agent", "S.keyboxd")}
    return (found | ssh | _named_by(boundaries, "GPG_AGENT_INFO")) - opened, opened


def _named_by(boundaries: Boundaries, variable: str) -> set[Path]:
    path = boundaries.environment.get(variable, "").partition(":")[0]
    return {real(Path(path))} if os.path.isabs(path) else set()


def _bound_agents() -> set[Path]:
    try:
        listing = Path("/proc/net/unix").read_bytes()
    except OSError:
        return set()
    names = map(os.fsdecode, set(_SOCKET_PATH.findall(listing)))
    return {real(Path(name)) for name in names if _AGENT.search(name)}
