"""Deleting a session with Undo."""

from covey.protocol.methods.sessions import (
    SessionCreate,
    SessionList,
    SessionPrompt,
    SessionTrash,
    SessionUpdate,
)
from tests.support.waiting import eventually


async def test_a_session_that_is_taken_up_again_is_not_deleted(door, model, project, monkeypatch):
    monkeypatch.setattr("covey.features.trash.GRACE_SECONDS", 2)
    model.script("Still here.")
    request = door.host.request

    async def trashed(title):
        session_id = (await request(SessionCreate(cwd=str(project), title=title))).session_id
        await request(SessionTrash(session_id))
        return session_id

    async def titles():
        return {session.title for session in (await request(SessionList(archived=None))).sessions}

    async def is_deleted():
        return "left alone" not in await titles()

    await request(SessionUpdate(await trashed("unarchived"), archived=False))
    await request(SessionPrompt(await trashed("prompted"), "Go on"))
    await trashed("left alone")
    await eventually(is_deleted)
    assert await titles() == {"unarchived", "prompted"}
