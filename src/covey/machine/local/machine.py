"""The machine that this process runs on, put together from its parts.

The large parts that no turn needs are imported on first use, so that `covey run` starts sooner.
"""

from covey.common.presence import Presence
from covey.machine.interface import Machine
from covey.machine.interface.relay import Relay
from covey.machine.interface.repositories import Repositories
from covey.machine.interface.reviews import Reviews
from covey.machine.interface.transfers import Transfers
from covey.machine.interface.workspace import Place
from covey.machine.local.agents.launching import LocalAgents
from covey.machine.local.checkpoints.part import LocalCheckpoints
from covey.machine.local.commands.jobs import LocalJobs
from covey.machine.local.extensions import LocalExtensionFiles
from covey.machine.local.files.browser import LocalFileBrowser
from covey.machine.local.folders import LocalFolders
from covey.machine.local.mcp.servers import LocalMcp
from covey.machine.local.network.networks import LocalNetworks
from covey.machine.local.network.relay import LocalRelay
from covey.machine.local.processes import Processes
from covey.machine.local.project.acceptance import LocalAcceptance
from covey.machine.local.project.rules import LocalRules
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.scripts import LocalScripts
from covey.machine.local.setup.part import LocalSetup
from covey.machine.local.terminals import LocalTerminals
from covey.machine.local.workspaces import LocalWorkspace, Workspaces
from covey.machine.local.worktrees.manager import LocalWorktrees
from covey.protocol.methods.host import SandboxState
from covey.settings.home import Home


class LocalMachine(Machine):
    """It keeps its state in `home`: the host's own, or in a worker one with the host's settings."""

    def __init__(self, home: Home, presence: Presence) -> None:
        self._home = home
        self._presence = presence
        self.settings = LocalSettings(home)
        self.processes = Processes(home)
        self.processes.watch = self._acceptance = LocalAcceptance(self.settings, self.processes)
        self.workspaces = Workspaces(home, self.settings, self.processes)
        self._worktrees = LocalWorktrees(home, self.workspaces, self.processes)
        self._agents = LocalAgents(self.settings, self.processes)
        self._extensions = LocalExtensionFiles(self.settings, self.processes.guardian)
        self._checkpoints = LocalCheckpoints(self.settings, presence, self.processes)
        self._folders = LocalFolders(self.settings)
        self._scripts = LocalScripts(self.settings, self.workspaces)
        self._terminals = LocalTerminals(self.processes.guardian)

    @property
    def folders(self) -> LocalFolders:
        return self._folders

    @property
    def acceptance(self) -> LocalAcceptance:
        return self._acceptance

    @property
    def extensions(self) -> LocalExtensionFiles:
        return self._extensions

    @property
    def rules(self) -> LocalRules:
        return LocalRules(self.settings)

    @property
    def setup(self) -> LocalSetup:
        return LocalSetup(self.settings, self.workspaces)

    @property
    def agents(self) -> LocalAgents:
        return self._agents

    @property
    def mcp(self) -> LocalMcp:
        return LocalMcp(self.settings, self.processes.guardian)

    @property
    def scripts(self) -> LocalScripts:
        return self._scripts

    @property
    def relay(self) -> Relay:
        return LocalRelay()

    @property
    def files(self) -> LocalFileBrowser:
        return LocalFileBrowser()

    @property
    def terminals(self) -> LocalTerminals:
        return self._terminals

    @property
    def jobs(self) -> LocalJobs:
        return self.processes.jobs

    @property
    def networks(self) -> LocalNetworks:
        return self.processes.networks

    @property
    def repositories(self) -> Repositories:
        from covey.machine.local.repositories.part import LocalRepositories

        return LocalRepositories(self._home, self.workspaces, self.processes)

    @property
    def worktrees(self) -> LocalWorktrees:
        return self._worktrees

    @property
    def reviews(self) -> Reviews:
        from covey.machine.local.review.part import LocalReviews

        return LocalReviews(self.settings, self.processes, self._checkpoints)

    @property
    def transfers(self) -> Transfers:
        from covey.machine.local.transfers.part import LocalTransfers

        return LocalTransfers(self.settings, self._worktrees.confine, self._checkpoints.storage)

    @property
    def checkpoints(self) -> LocalCheckpoints:
        return self._checkpoints

    async def open(self, place: Place) -> LocalWorkspace:
        workspace = await self.workspaces.open(place)
        workspace.observers.append(self._worktrees.observer)
        return workspace

    async def sandbox(self) -> SandboxState:
        return await self.processes.sandbox()

    async def start(self) -> None:
        """End whatever dead Covey processes have left running."""
        await self.processes.start()
        self._worktrees.start()

    async def close(self) -> None:
        await self._terminals.hang_up()
        await self._worktrees.close()
        await self.processes.close()
        await self._agents.close()
