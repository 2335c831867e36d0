"""The demo's home, project and model, and the sessions that it starts with."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from covey.client.client import Client
from covey.settings.home import Home
from covey.settings.settings import Settings
from covey.testing.demo import sample
from covey.testing.demo.routines import ROUTINES, improvise
from covey.testing.demo.scenes import SCENES
from covey.testing.demo.script import Script
from covey.testing.server import ScriptedModel

PROVIDER, MODEL = "demo", "scripted"
CONTEXT_WINDOW = 200_000
SECONDS_PER_WORD = 0.02


class Demo:
    def __init__(self, folder: Path) -> None:
        """Everything is kept in `folder`, which is the caller's to remove."""
        self.home = Home(folder / "home")
        self.project = folder / sample.NAME
        own_routines = [routine for scene in SCENES for routine in scene.routines]
        self._script = Script([*own_routines, *ROUTINES], improvise)

    @asynccontextmanager
    async def model_running(self) -> AsyncIterator[None]:
        """Write the project, and a home whose model answers until the block ends."""
        async with ScriptedModel(strict=False, record=False) as model:
            model.rules.models = [MODEL]
            model.respond(self._script.answer)
            sample.write(self.project)
            self._configure(model.base_url)
            yield

    async def stage(self, covey: Client) -> None:
        """Play the scenes at full speed. Afterwards the model writes at a pace that one can see."""
        for scene in SCENES:
            await scene.stage(covey, self.project)
        self._script.pace = SECONDS_PER_WORD

    def _configure(self, base_url: str) -> None:
        provider = {
            "protocol": "openai-chat",
            "base_url": base_url,
            "context_window": CONTEXT_WINDOW,
        }
        settings = Settings(self.home)
        settings.edit_config({("model",): f"{PROVIDER}/{MODEL}", ("providers", PROVIDER): provider})
        commands = [f"bash({sample.TEST_COMMAND})", f"bash({sample.SOAK_COMMAND} *)"]
        settings.rules.add("allow", commands, self.project)
