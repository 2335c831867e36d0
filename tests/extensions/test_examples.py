"""The shipped examples, and those in the docs, through the authors' kit."""

import re
from pathlib import Path

import pytest

from covey.protocol.errors import CoveyError
from covey.testing import Say
from covey.testing.extensions import trial

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "extensions"
DOCS = (ROOT / "docs" / "extensions.md").read_text()
SIZES, HOUSE_RULES, SIZES_V2, RELEASE, AUTHORS_TEST = re.findall(r"```python\n(.*?)```", DOCS, re.S)


def saved(folder, code, name="sizes.py"):
    (folder / name).write_text(code)
    return folder / name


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


async def test_the_documented_test_passes_on_the_documented_extension(tmp_path, monkeypatch):
    saved(tmp_path, SIZES)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(AUTHORS_TEST, names)
    await names["test_a_report_stays_on_its_branch"]()


async def test_the_documented_hook_blocks_and_rewrites(tmp_path):
    async with trial(saved(tmp_path, HOUSE_RULES)) as session:
        assert "are generated" in await session.tool("write", path="uv.lock", content="")
        assert "ci=1" in await session.tool("bash", command="echo ci=$CI")


async def test_the_documented_migration_reads_the_older_version(tmp_path):
    file = saved(tmp_path, SIZES)
    async with trial(file) as session:
        (session.cwd / "a").write_text("x" * 1500)
        await session.tool("measure", path="a")
        file.write_text(SIZES_V2)
        await session.command("reload")
        assert await session.command("last") == "Report(path='a', kilobytes=1.5)"


async def test_the_documented_release_is_published_once(tmp_path):
    async with trial(saved(tmp_path, RELEASE)) as session:
        saved(session.cwd, '#!/bin/sh\necho "$1" >> published\n', "publish").chmod(0o755)
        for _ in range(2):
            assert await session.command("release", "1.0") == "It ended with 0."
        assert (session.cwd / "published").read_text() == "1.0\n"


def test_the_documented_template_is_a_prompt_of_covey_run(cli, model, project):
    (project / ".covey/prompts").mkdir(parents=True)
    saved(
        project / ".covey/prompts", re.search(r"```markdown\n(.*?)```", DOCS, re.S)[1], "review.md"
    )
    model.script(Say("Fine."))
    assert cli("run", '/review app.py "error handling"').stdout == "Fine.\n"
    assert model.requests[0].prompt == "Review app.py, and look hardest at error handling."


async def test_the_kit_names_the_line_that_does_not_load(tmp_path):
    with pytest.raises(AssertionError, match=r"sizes\.py:2: NameError"):
        async with trial(saved(tmp_path, "\noops")):
            pass
