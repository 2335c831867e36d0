"""A fix that waits for the visitor to approve its edit."""

from pathlib import Path

from covey.client.client import Client
from covey.testing.demo.scenes.scene import Scene


async def stage(covey: Client, project: Path) -> None:
    async with covey.events() as frames:
        session = await covey.create(project, mode="ask", prompt="Fix the failing test")
        async for _ in frames:
            summary = await session.summary()
            if summary.asks or summary.status == "idle":
                return


SCENE = Scene(stage)
