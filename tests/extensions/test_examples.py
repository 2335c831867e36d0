"""The shipped examples, through the authors' kit."""

from pathlib import Path

import pytest

from covey.protocol.errors import CoveyError
from covey.testing import Say
from covey.testing.extensions import trial

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "extensions"


async def test_notes_reach_the_prompt_and_follow_the_branch():
    async with trial(EXAMPLES / "notes.py") as session:
        await session.tool("remember", note="Use tabs")
        with_one = await session.head()
        await session.tool("remember", note="Port 80")
        assert "Your notes:\n- Use tabs" in "".join(session.model.requests[-1].user_texts)
        assert await session.command("notes") == "- Use tabs\n- Port 80"
        await session.branch(with_one)
        assert await session.command("notes") == "- Use tabs"
        assert "no notes" in await session.command("notes", "clear")


async def test_careful_asks_before_a_push_and_hides_tokens():
    token = "ghp_" + "a" * 36
    async with trial(EXAMPLES / "careful.py") as session:
        session.answer("Do not push", "Push")
        assert "has not agreed" in await session.tool("bash", command="echo git push > a")
        assert not (session.cwd / "a").exists()
        await session.tool("bash", command="echo git push > a")
        assert (session.cwd / "a").exists()
        assert session.questions == ["Run `echo git push > a`?"] * 2

        (session.cwd / "env").write_text(token)
        assert "[token hidden]" in await session.tool("read", path="env")
        assert await session.notices() == ["A token in the result of read was hidden."]
        with pytest.raises(CoveyError, match="seems to hold a token"):
            await session.prompt(f"Use {token}")


async def test_bookmarks_go_back_and_forth():
    async with trial(EXAMPLES / "bookmarks.py") as session:
        await session.prompt("first")
        await session.command("mark", "early")
        await session.prompt("second")
        await session.command("mark", "late")
        assert await session.command("back", "early") == "Back at early."
        await session.prompt("other")
        assert session.model.requests[-1].user_texts == ["first", "other"]
        session.answer("late")
        assert await session.command("back") == "Back at late."
        await session.prompt("third")
        assert session.model.requests[-1].user_texts == ["first", "second", "third"]


async def test_the_worklog_gets_a_line_for_each_turn():
    async with trial(EXAMPLES / "worklog.py") as session:
        await session.prompt("one", Say("Fixed the parser.\nDetails."))
        await session.prompt("two", Say("Added a test."))
        lines = (session.cwd / "WORKLOG.md").read_text().splitlines()
        assert [line.partition(": ")[2] for line in lines] == ["Fixed the parser.", "Added a test."]
        assert await session.diagnostics() == []


async def test_the_kit_names_the_line_that_does_not_load(tmp_path):
    (tmp_path / "sizes.py").write_text("\noops")
    with pytest.raises(AssertionError, match=r"sizes\.py:2: NameError"):
        async with trial(tmp_path / "sizes.py"):
            pass
