"""What the host tells a machine of a session."""

from pathlib import Path

from covey.host.environments import Environments
from covey.host.keys import key_variables
from covey.machine.interface.workspace import Place
from covey.protocol.state import SessionState
from covey.settings.settings import Settings


class Places:
    def __init__(self, settings: Settings, environments: Environments) -> None:
        self._settings = settings
        self.environments = environments

    async def of(self, session: SessionState) -> Place:
        return Place(
            session.session_id,
            Path(session.cwd),
            tuple(session.add_dirs),
            key_variables(self._settings.config()),
            # A shell's paths mean nothing on another machine, and its credentials stay here.
            None if session.machine else await self.environments.of(session),
        )
