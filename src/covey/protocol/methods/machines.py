"""Other machines, on which sessions can work."""

from typing import Annotated, Literal

from msgspec import Meta

from covey.protocol.base import MachineName, Wire
from covey.protocol.methods.host import SandboxState
from covey.protocol.methods.request import Done, Request

GIB = 2**30

MachineState = Literal["idle", "connecting", "connected", "unreachable"]
Argument = Annotated[str, Meta(pattern=r"^[^\u0000]*$")]
"""No program can be given a NUL character."""


class MachineFacts(Wire):
    """What a worker says of its machine."""

    version: str
    system: str
    """Such as `Linux x86_64`."""
    user_home: str
    cpus: int
    load: float
    """How many processes wanted a CPU, on average over the last minute."""
    memory_bytes: int
    free_memory_bytes: int
    free_disk_bytes: int
    """Where the worker keeps its checkpoints."""
    time: int
    """By its own clock."""


class Needs(Wire):
    """What each worktree in a pool needs, or what a node has."""

    cpus: Annotated[float, Meta(ge=0)] = 1
    memory: Annotated[float, Meta(ge=0)] = 0
    """In GiB."""
    gpus: Annotated[float, Meta(ge=0)] = 0
    labels: dict[str, str] = {}

    def is_met_by(self, other: "Needs") -> bool:
        fits = self.cpus <= other.cpus and self.memory <= other.memory and self.gpus <= other.gpus
        return fits and self.labels.items() <= other.labels.items()

    def __str__(self) -> str:
        parts = [f"{self.cpus:g} {'CPU' if self.cpus == 1 else 'CPUs'}"]
        if self.memory:
            parts.append(f"{self.memory:g} GiB of memory")
        if self.gpus:
            parts.append(f"{self.gpus:g} {'GPU' if self.gpus == 1 else 'GPUs'}")
        return ", ".join([*parts, *(f"{key}={value}" for key, value in self.labels.items())])


class PoolNode(Wire):
    node_id: str
    name: str
    total: Needs
    free: Needs
    sessions: list[str] = []
    """The ids of this pool's sessions that hold a seat there."""


class PoolInfo(Wire):
    address: str
    needs: Needs
    nodes: list[PoolNode]
    """Those that live. It is empty unless the pool is `connected`."""
    in_line: list[str]
    """The ids of the sessions that wait for room."""


class MachineInfo(Wire):
    name: str
    command: list[str]
    state: MachineState
    """`idle`: this host has not needed it yet."""
    problem: str | None
    """Why it is `unreachable`, with the remedy."""
    sessions: list[str]
    """The ids of its sessions that are at work."""
    facts: MachineFacts | None = None
    """Null unless it is `connected`."""
    round_trip_ms: float | None = None
    pool: PoolInfo | None = None
    """Set for a pool, which has no `facts`. Its sessions start from the host's own folders."""


class MachineInfos(Wire):
    machines: list[MachineInfo]


class MachineList(Request[MachineInfos]):
    """The machines in config.toml, by name. A folder on one is spelled `NAME:/path`."""

    METHOD = "machine.list"
    connect: bool = False
    """First try to reach those that are not connected."""


class MachineReport(Wire):
    machine: MachineInfo
    sandbox: SandboxState | None
    """Null for a pool."""
    warnings: list[str]
    """What will not work there, a sentence each."""


class MachineTest(Request[MachineReport]):
    """Connect to a machine and try its sandbox. If it cannot be used, the error has the remedy."""

    METHOD = "machine.test"
    name: str


class MachineAdd(Request[MachineReport]):
    """Test a command that leads to `covey worker`, and save it in place of any of that name."""

    METHOD = "machine.add"
    name: MachineName
    command: Annotated[list[Argument], Meta(min_length=1)]


class InstalledWorker(Wire):
    command: list[str] | None
    """What to give to `machine.add`. Null if no matching worker is installed."""
    folder: str
    """Where it is installed, or would be."""


class MachineFindWorker(Request[InstalledWorker]):
    """Look for a worker of this very code on a machine. Give either `ssh` or `via`."""

    METHOD = "machine.findWorker"
    ssh: Argument | None = None
    """A host, as the `ssh` command takes it."""
    via: list[Argument] = []
    """A command that runs its arguments there, such as `docker exec -i app`."""
    python: Argument = "python3"
    install: bool = False
    """Install one if there is none, which takes about a minute."""


class MachineAddPool(Request[MachineReport]):
    """Test a Ray cluster, and save it as a pool in place of any machine of that name."""

    METHOD = "machine.addPool"
    name: MachineName
    address: Annotated[str, Meta(min_length=1)] = "auto"
    needs: Needs | None = None
    """By default, one CPU."""
    command: list[Argument] = []
    """It leads to Covey's driver on a node of the cluster. The host is one, if it is empty."""


class MachineRemove(Request[Done]):
    """Take a machine out of config.toml. It is refused as `busy` while sessions work there.

    `request.undo` puts it back.
    """

    METHOD = "machine.remove"
    name: str
