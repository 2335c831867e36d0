"""All that the host can ask of the machine on which a session's folder is.

Each method is coarse and async, and takes and gives only what `covey.machine.rpc` can carry. So the
host works alike with the local machine in its own process and with a worker in another.
"""

from covey.machine.interface.acceptance import Acceptance
from covey.machine.interface.agents import Agents
from covey.machine.interface.checkpoints import Checkpoints
from covey.machine.interface.extensions import ExtensionFiles
from covey.machine.interface.files import FileBrowser
from covey.machine.interface.folders import Folders
from covey.machine.interface.jobs import Jobs
from covey.machine.interface.mcp import Mcp
from covey.machine.interface.networks import Networks
from covey.machine.interface.relay import Relay
from covey.machine.interface.repositories import Repositories
from covey.machine.interface.reviews import Reviews
from covey.machine.interface.rules import Rules
from covey.machine.interface.scripts import FolderScripts
from covey.machine.interface.setup import Setup
from covey.machine.interface.terminals import Terminals
from covey.machine.interface.transfers import Transfers
from covey.machine.interface.workspace import (
    Caller,
    CallRequest,
    CallTicket,
    Place,
    WorkspaceHandle,
)
from covey.machine.interface.worktrees import Worktrees
from covey.machine.rpc import Interface
from covey.machine.tools import CallLostError, Output
from covey.protocol.methods.host import SandboxState


class Machine(Interface):
    """Each property is one part of it, with a module of its own in this package."""

    @property
    def agents(self) -> Agents:
        raise NotImplementedError

    @property
    def mcp(self) -> Mcp:
        raise NotImplementedError

    @property
    def scripts(self) -> FolderScripts:
        raise NotImplementedError

    @property
    def relay(self) -> Relay:
        raise NotImplementedError

    @property
    def folders(self) -> Folders:
        raise NotImplementedError

    @property
    def extensions(self) -> ExtensionFiles:
        raise NotImplementedError

    @property
    def files(self) -> FileBrowser:
        raise NotImplementedError

    @property
    def terminals(self) -> Terminals:
        raise NotImplementedError

    @property
    def jobs(self) -> Jobs:
        raise NotImplementedError

    @property
    def networks(self) -> Networks:
        raise NotImplementedError

    @property
    def repositories(self) -> Repositories:
        raise NotImplementedError

    @property
    def worktrees(self) -> Worktrees:
        raise NotImplementedError

    @property
    def reviews(self) -> Reviews:
        raise NotImplementedError

    @property
    def transfers(self) -> Transfers:
        raise NotImplementedError

    @property
    def checkpoints(self) -> Checkpoints:
        raise NotImplementedError

    @property
    def acceptance(self) -> Acceptance:
        raise NotImplementedError

    @property
    def rules(self) -> Rules:
        raise NotImplementedError

    @property
    def setup(self) -> Setup:
        raise NotImplementedError

    async def open(self, place: Place) -> WorkspaceHandle:
        """Once a turn. Raises `CoveyError` if the folder is gone, or its settings are broken."""
        raise NotImplementedError

    async def run_once(
        self, ticket: CallTicket, workspace: WorkspaceHandle, request: CallRequest, caller: Caller
    ) -> Output:
        """`run_tool` for a call that may have effects. A worker lets it outlast its host.

        The same ticket then joins it, or gets its result, or raises `CallLostError`.
        """
        if ticket.has_started:
            raise CallLostError
        return await workspace.run_tool(request, caller)

    async def sandbox(self) -> SandboxState:
        raise NotImplementedError

    async def close(self) -> None:
        """End all of its processes, and wait."""
