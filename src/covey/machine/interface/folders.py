"""The folders of a machine, and the settings that their projects hold."""

from pathlib import Path

from covey.machine.rpc import Interface
from covey.settings.settings import ConfigLayer


class Folders(Interface):
    """A `Path` here is a real path."""

    async def config_layers(self, cwd: Path) -> list[ConfigLayer]:
        """The accepted config files of the trusted folders around `cwd`, outermost first."""
        raise NotImplementedError
