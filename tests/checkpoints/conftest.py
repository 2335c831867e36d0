import os
import stat
import subprocess

import pytest

from covey.protocol.methods.changes import (
    ChangesDiff,
    ChangesList,
    ChangesPreviewRestore,
    ChangesUndoRestore,
)
from covey.protocol.methods.sessions import SessionCommand
from covey.protocol.methods.tree import SessionBranch
from covey.testing import Calls, Say, call
from tests.shell.conftest import sandboxed  # noqa: F401

START = 1


class Chat:
    """A session, with short ways to make it change files and to put them back."""

    def __init__(self, covey, model, session):
        self.covey, self.model, self.session, self.id = covey, model, session, session.id

    async def turn(self, *steps):
        """A string is a command. Returns the head after the turn."""
        calls = [call("bash", command=step) if isinstance(step, str) else step for step in steps]
        self.model.script(*map(Calls, calls), Say("done"))
        assert (await self.session.run("go")).outcome == "completed"
        return (await self.session.summary()).head

    async def changes(self, turn=None):
        return await self.covey.call(ChangesList(self.id, turn))

    async def changed(self, turn=None):
        return {file.path: file.status for file in (await self.changes(turn)).files}

    async def diff(self, path, turn=None):
        return await self.covey.call(ChangesDiff(self.id, path, turn))

    async def preview(self, entry=START):
        return await self.covey.call(ChangesPreviewRestore(self.id, entry))

    async def go(self, entry=START, **paths):
        moved = await self.covey.call(SessionBranch(self.id, entry, restore_files=True, **paths))
        return moved.restored

    async def command(self, line):
        name, _, args = line.partition(" ")
        return (await self.covey.call(SessionCommand(self.id, name, args))).text

    async def undo(self):
        return await self.covey.call(ChangesUndoRestore(self.id))


@pytest.fixture
def chat_in(model, project):
    async def open_chat(covey, session_id=None, cwd=project):
        session = covey.session(session_id) if session_id else await covey.create(cwd=str(cwd))
        return Chat(covey, model, session)

    return open_chat


@pytest.fixture
async def chat(covey, chat_in):
    return await chat_in(covey)


@pytest.fixture
def picture(project):
    """Everything under the project, `.git` included: each path's mode and content."""

    def take():
        found = {}
        for path in project.rglob("*"):
            mode = path.lstat().st_mode
            if stat.S_ISLNK(mode):
                found[path] = os.readlink(path)
            else:
                found[path] = (mode, path.is_file() and path.read_bytes())
        return found

    return take


@pytest.fixture
def shell(project):
    """The person's own shell, in the project."""
    return lambda script: subprocess.run(["bash", "-ec", script], cwd=project, check=True)
