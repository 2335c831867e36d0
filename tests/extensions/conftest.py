import textwrap

import pytest

from covey.protocol.methods.extensions import ExtensionList
from covey.protocol.methods.sessions import SessionCommand

HEADER = """\
import asyncio
from covey.extension import *
def setup(covey):
"""


@pytest.fixture
def install(home):
    """`install(body)` saves an extension whose `setup` has this body, which starts on line 4."""

    def save(body, name="sample", folder=home.path / "extensions"):
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / f"{name}.py"
        file.write_text(HEADER + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n")
        return file

    return save


@pytest.fixture
def command(covey, session):
    """`await command("name", "args")` gives the command's text."""

    async def run(name, args="", session_id=session.id):
        return (await covey.call(SessionCommand(session_id, name, args))).text

    return run


@pytest.fixture
def listing(covey, session):
    async def get(session_id=session.id):
        return await covey.call(ExtensionList(session_id))

    return get
