"""Every process that one Covey process starts for its sessions."""

from functools import partial

from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.children.guardian import Guardian
from covey.machine.local.commands.jobs import LocalJobs
from covey.machine.local.language_servers.pool import ServerPool
from covey.machine.local.network.egress import NetworkTerms
from covey.machine.local.network.networks import LocalNetworks
from covey.machine.local.sandbox.bubblewrap import Sandbox
from covey.machine.local.sandbox.git_access import GitAccesses
from covey.machine.local.sandbox.masks import Masks
from covey.machine.local.secrets.known import KnownSecrets
from covey.machine.local.secrets.variables import Variables
from covey.machine.local.shell import FindMasks, Shell
from covey.machine.local.watch import ChangeWatch
from covey.protocol.methods.host import SandboxState
from covey.settings.home import Home


class Processes:
    def __init__(self, home: Home) -> None:
        self.guardian = Guardian(home.path / "children")
        """Start any other long-lived child through this, and it too will end with Covey."""
        self.watch = ChangeWatch()
        self._sandbox = Sandbox(self.guardian, home.path / "git-settings")
        self._git_accesses = GitAccesses(home.path / "git-settings", self.guardian)
        self.jobs = LocalJobs(home, self.guardian)
        self.networks = LocalNetworks(self.guardian)
        self.language_servers = ServerPool()

    async def start(self) -> None:
        """End whatever dead Covey processes have left running."""
        await self.guardian.sweep_dead()
        await self._git_accesses.finish_abandoned()

    async def sandbox(self) -> SandboxState:
        """Found out once, by starting one."""
        state = await self._sandbox.state()
        if not state.available:
            return state
        return replace(state, network_problem=await self.networks.problem())

    async def launcher(self, boundaries: Boundaries) -> list[str] | None:
        """What confines a program that git starts, with no network. None if there is no sandbox."""
        if not (await self._sandbox.state()).available:
            return None
        return await in_thread(
            self._sandbox.launcher, boundaries, Masks(), writable=True, network=False
        )

    async def masking_launcher(self, masks: Masks) -> list[str]:
        """What goes before a program to keep it from these files. It needs the sandbox."""
        if not masks:
            return []
        return [*await in_thread(self._sandbox.masking_launcher, masks), "--"]

    def shell(
        self,
        session_id: str,
        boundaries: Boundaries,
        *,
        variables: Variables,
        secrets: KnownSecrets,
        network: bool | NetworkTerms,
        find_masks: FindMasks,
    ) -> Shell:
        return Shell(
            session_id,
            boundaries,
            variables,
            secrets,
            network,
            find_masks,
            partial(self.jobs.report, session_id),
            self.guardian,
            self._sandbox,
            self._git_accesses,
            self.watch,
            self.jobs,
            self.networks,
        )

    async def close(self) -> None:
        """End everything, and wait. Jobs are reported as `lost`."""
        await self.jobs.close()
        await self.language_servers.close()
        await self.networks.close()
        await self.guardian.close()
        await self._git_accesses.close()
        await self.watch.finish()
