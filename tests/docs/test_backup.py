"""The backup of a home in use, and its restoring."""

import pytest

from covey import Client
from covey.protocol.methods.sessions import SessionSearch
from tests.docs.manual import runs
from tests.docs.running import bash


@runs("storage.md", enter_home="cd ", back_up="VACUUM INTO", clear="rm -f", put_back="cp ")
async def test_a_backup_brings_back_its_moment(home, model, enter_home, back_up, clear, put_back):
    model.script("Noted.", "Noted too.", "Yes.")
    async with Client.embedded() as covey:
        session = await covey.create()
        await session.run("before")
        bash(enter_home, back_up)
        await session.run("afterwards")

    bash(enter_home, clear, put_back)
    async with Client.embedded() as covey:
        assert (await covey.call(SessionSearch("Noted"))).hits
        await covey.session(session.id).run("still there?")
    assert model.requests[-1].user_texts == ["before", "still there?"]


@runs("storage.md", back_up="VACUUM INTO")
def test_the_wrong_folder_gives_an_error_and_no_empty_backup(back_up):
    with pytest.raises(AssertionError, match="unable to open database"):
        bash(back_up)
