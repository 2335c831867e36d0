import json
from pathlib import Path

import pytest

from covey.protocol.methods.folders import FolderTrust
from covey.protocol.methods.sessions import SessionCommand


@pytest.fixture
def write(project):
    """Names start in the project, or with `~/` in the user's home. A dict is saved as JSON."""

    def write(files):
        for name, content in files.items():
            path = project / Path(name).expanduser()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))

    return write


@pytest.fixture
def trust(covey, project):
    return lambda: covey.call(FolderTrust(str(project)))


@pytest.fixture
def command(covey, session):
    async def run(name, args=""):
        return (await covey.call(SessionCommand(session.id, name, args))).text

    return run
