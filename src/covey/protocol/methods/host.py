"""The host itself."""

from covey.protocol.base import Wire
from covey.protocol.methods.request import Request


class SandboxState(Wire):
    available: bool
    reason: str | None = None
    """Why there is none, and how to get one."""
    network_problem: str | None = None
    """Why a folder can have no network of its own. Commands then ask, unless `network` is set."""


class HostDescription(Wire):
    version: str
    protocol_version: int
    sandbox: SandboxState
    cwd: str
    """The folder in which the host was started."""
    user_home: str
    demo: bool
    storage_error: str | None
    """Set while writes fail."""


class HostDescribe(Request[HostDescription]):
    """The host's version and state."""

    METHOD = "host.describe"
    OPEN_TO_AGENTS = True


class SharedKeys(Wire):
    unused: list[str]
    """The providers' variables for which the host keeps a value of its own, or none."""


class HostShareKeys(Request[SharedKeys]):
    """Lend the host a shell's keys and credentials. It holds them in memory, until it ends.

    It takes a provider's key only if it has none, and would send it to the same address as that
    shell. Any other credential reaches only the sessions whose `env` held that same value.
    """

    METHOD = "host.shareKeys"
    env: dict[str, str]


class Backup(Wire):
    path: str
    size: int
    """In bytes."""


class HostBackup(Request[Backup]):
    """Copy the home to a new folder, as it is at one moment. Sessions go on meanwhile."""

    METHOD = "host.backup"
    path: str
