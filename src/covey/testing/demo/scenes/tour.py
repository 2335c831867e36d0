"""A pinned session that says what the demo is."""

from pathlib import Path

from covey.client.client import Client
from covey.protocol.methods.sessions import SessionUpdate
from covey.testing.demo.scenes.scene import Scene


async def stage(covey: Client, project: Path) -> None:
    session = await covey.create(project, title="Start here")
    await session.run("What can I try here?")
    await covey.call(SessionUpdate(session.id, pinned=True))


SCENE = Scene(stage)
