"""All that Covey asks of a cluster: to hold resources on some node, and to run a worker there.

A driver serves this on its standard streams. It is a process apart, so the host never imports Ray,
and outlives whatever Ray does to a driver whose cluster has gone.
"""

from msgspec import Struct

from covey.machine.rpc import Interface, PortableError
from covey.protocol.methods.machines import Needs, PoolNode


class ClusterError(PortableError):
    """It will not pass by itself. The message is for a person, and has the remedy."""


class UnreachableError(PortableError):
    """A node or the cluster does not answer, or a seat has gone. It is worth another try."""


class Inventory(Struct, frozen=True):
    nodes: list[PoolNode]
    """The nodes that are alive."""
    may_grow: bool = False
    """Whether it may add nodes of other kinds. It then judges each need when a seat is placed."""

    def can_meet(self, needs: Needs) -> bool:
        """Whether some node could, if it were empty."""
        return self.may_grow or any(needs.is_met_by(node.total) for node in self.nodes)


class Order(Struct, frozen=True):
    """What a node must know to start a worker."""

    build: str
    pool: str
    """The name of the folder for all that one host keeps on a node for one pool."""
    seat: str
    root: str
    """The path of the checkout on the host, at which the worker sees its own copy."""
    term: str
    """That of the seat's latest placement. Only the folder of this term is taken up again."""
    needs: Needs


class Placement(Struct, frozen=True):
    node_id: str
    node: str
    """Its name, for people."""
    term: str
    """It stays the same for as long as the seat's work goes on in the same folder."""
    repositories: str
    """The folder in which the node's workers share what they have fetched."""


class Channel(Interface):
    """One connection to a worker."""

    async def read(self) -> bytes:
        """The next bytes, or none once the connection has ended for any reason."""
        raise NotImplementedError

    def write(self, data: bytes) -> None: ...


class Cluster(Interface):
    """A seat has a name, outlives its host, and is given up when its worker or its node ends."""

    async def open(self, address: str, build: str) -> None:
        """Connect to the cluster. Call it before any other method."""

    async def inventory(self) -> Inventory:
        raise NotImplementedError

    async def has(self, seat: str) -> bool:
        """Whether it is placed or in line."""
        raise NotImplementedError

    async def taken_seats(self) -> set[str]:
        """Those that are placed or in line, of whichever host."""
        raise NotImplementedError

    async def request(self, seat: str, needs: Needs, near: str) -> None:
        """Get in line, unless the seat exists. It prefers the node whose id is `near`."""

    async def place(self, seat: str, order: Order) -> Placement:
        """Wait for as long as the seat is in line. Then start its worker, unless that runs.

        Raises `ClusterError` if the cluster finds that it can never meet the needs.
        """
        raise NotImplementedError

    async def connect(self, seat: str) -> Channel:
        """It ends the seat's previous channel."""
        raise NotImplementedError

    async def release(self, seat: str) -> None:
        """Leave the line, or end the worker and give its resources back."""
