"""A question that was asked in two ways, so that there are versions to flip between."""

from pathlib import Path

from covey.client.client import Client
from covey.protocol.methods.sessions import SessionUpdate
from covey.protocol.methods.tree import SessionEdit, SessionLabel, SessionTree
from covey.testing.demo.scenes.scene import Scene


async def stage(covey: Client, project: Path) -> None:
    session = await covey.create(project, title="Who pays for dinner? (two branches)")
    await session.run("Lunch was $48.00 among 4.")
    await session.run("Dinner was $100.00 among 3.")
    *_, question, answer = (await covey.call(SessionTree(session.id))).nodes
    await covey.call(SessionLabel(session.id, answer.end, "three of us"))
    await covey.call(SessionEdit(session.id, question.entry, "Dinner was $100.00 among 4."))
    await session.wait_idle()
    await covey.call(SessionUpdate(session.id, unread=False))


SCENE = Scene(stage)
