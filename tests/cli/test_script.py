"""`covey script run` of a file that an agent has written."""

import subprocess

import pytest

from covey.protocol.methods.sessions import SessionList

QUESTION = "Run it?"


@pytest.fixture(autouse=True)
async def agents_script(use_tool):
    await use_tool("write", path="a.py", content='open("ran", "w").close()')


async def test_ctrl_c_at_the_question_ends_it_and_leaves_no_session(terminal, covey, session):
    screen = terminal("script", "run", "--mode", "ask", "a.py")
    screen.expect(QUESTION)

    screen.press("\x03")

    assert screen.exit_code() == 130
    assert [each.session_id for each in (await covey.call(SessionList())).sessions] == [session.id]


def test_the_person_answers_and_not_what_is_piped_in(terminal, project):
    screen = terminal("script", "run", "a.py", stdin=subprocess.PIPE)
    screen.process.stdin.write(b"no\n")
    screen.process.stdin.close()

    screen.answer(QUESTION, "y")

    assert screen.exit_code() == 0
    assert (project / "ran").exists()
