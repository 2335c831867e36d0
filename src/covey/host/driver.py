"""Running one turn: its folder, its agent, and each feature's hooks around it."""

import asyncio
from collections.abc import Callable

from covey.agents.hooks import AllHooks
from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.host.feature import Features
from covey.host.machine_waits import waiting_for
from covey.host.places import Places
from covey.host.turn import failure_of
from covey.machine.configs import Configs
from covey.machine.machines import Machines
from covey.machine.secrets.own_keys import OwnKeys
from covey.models.retries import RetryPolicy
from covey.protocol.events import TurnEnd
from covey.store.claims import ClaimLostError


class TurnDriver:
    def __init__(
        self,
        machines: Machines,
        places: Places,
        configs: Configs,
        own_keys: OwnKeys,
        features: Features,
        retry_policy: Callable[[], RetryPolicy],
    ) -> None:
        self._retry_policy = retry_policy
        self._machines = machines
        self._places = places
        self._configs = configs
        self._own_keys = own_keys
        self._features = features

    async def run(self, turn: Turn) -> TurnEnd:
        """Raises `WorkerLostError` if the turn is to be carried on with a new worker."""
        remote = self._machines.remote_of(turn.session)
        if remote is None:
            return await self._run(turn)
        async with waiting_for(remote, turn, self._retry_policy()):
            return await self._run(turn)

    async def _run(self, turn: Turn) -> TurnEnd:
        for feature in self._features:
            await feature.prepare_folder(turn)
        place = await self._places.of(turn.session)
        machine = self._machines.of(turn.session)
        handle = await machine.open(place)
        workspace = Workspace(machine, place, handle, self._own_keys.for_folder(place.cwd))
        agent = self._features.agent(turn.session.agent, await self._configs.of(turn.session))
        parts = (feature.hooks(turn, workspace) for feature in self._features)
        hooks = AllHooks([part for part in parts if part])
        try:
            await hooks.before_turn()
            end = await agent.run(turn, workspace, hooks)
            await hooks.before_end(end)
        except asyncio.CancelledError:
            # Any other cancel, such as a shutdown, leaves the turn open.
            if turn.session.turn and turn.session.turn.cancelled:
                await hooks.after_turn(TurnEnd("cancelled"))
            raise
        except ClaimLostError:
            raise
        except Exception as error:
            end = failure_of(turn, error)
        await hooks.after_turn(end)
        return end
