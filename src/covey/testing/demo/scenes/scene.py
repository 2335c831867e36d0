"""What a scene is."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from covey.client.client import Client
from covey.testing.demo.script import Routine


@dataclass(frozen=True)
class Scene:
    stage: Callable[[Client, Path], Awaitable[None]]
    """Makes the scene's sessions in the sample project, and returns once they are fit to show."""
    routines: Sequence[Routine] = ()
    """What the model must know for it. These come before the common routines."""
