"""Running one turn: its folder, its agent, and each feature's hooks around it."""

import asyncio

from covey.agents.hooks import AllHooks
from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.host.failures import failure_of
from covey.host.feature import Features
from covey.host.places import Places
from covey.machine.configs import Configs
from covey.machine.machines import Machines
from covey.machine.secrets.own_keys import OwnKeys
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
    ) -> None:
        self._machines = machines
        self._places = places
        self._configs = configs
        self._own_keys = own_keys
        self._features = features

    async def run(self, turn: Turn) -> TurnEnd:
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
            if turn.session.turn and turn.session.turn.cancelled:  # else the turn stays open
                await hooks.after_turn(TurnEnd("cancelled"))
            raise
        except ClaimLostError:
            raise
        except Exception as error:
            end = failure_of(turn, error)
        await hooks.after_turn(end)
        return end
