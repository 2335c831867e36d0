"""`covey sessions`."""

import json
from functools import partial

import pytest

from covey.cli.archive import export_lines
from covey.testing import Calls, Think, call


@pytest.fixture
async def finished(session, model):
    model.script(
        Calls(Think("Hm."), call("write", path="a.md", content="```\ncode\n```\n")),
        "数据库迁移已经完成。",
    )
    await session.run("Migrate the database")
    return session


@pytest.fixture
def sessions(inline):
    return partial(inline, "sessions")


async def test_a_session_is_listed_shown_found_and_deleted(sessions, finished):
    listed = (await sessions("list")).stdout
    assert listed.startswith(finished.id)
    assert "completed" in listed

    shown = (await sessions("show", finished.id[:6])).stdout
    for part in ("## You\n\nMigrate the database", "> Hm.", "````diff", "数据库迁移已经完成。"):
        assert part in shown
    assert (await sessions("export", finished.id, "--format", "markdown")).stdout == shown

    [hit] = json.loads((await sessions("search", "迁移", "--json")).stdout)
    assert (hit["sessionId"], hit["type"]) == (finished.id, "assistant/message")

    assert (await sessions("delete", finished.id, "unknown")).returncode == 2
    assert "迁移" in (await sessions("search", "迁移")).stdout
    assert (await sessions("delete", finished.id)).returncode == 0
    assert (await sessions("search", "迁移")).stdout == ""


async def test_an_export_comes_back_whole_and_can_be_continued(
    cli, sessions, finished, home, model, environment, tmp_path
):
    file = tmp_path / "会话.jsonl"
    await sessions("export", finished.id, "-o", file)
    exported = file.read_text(encoding="utf-8")
    file.write_text(exported, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "config.toml").write_bytes(home.config_file.read_bytes())
    environment["COVEY_HOME"] = str(tmp_path)

    assert (await sessions("import", file)).stdout == f"{finished.id}\n"

    assert (await sessions("export", finished.id)).stdout == exported
    assert "here already" in cli("sessions", "import", "-", input=exported).stderr
    model.script("Yes.")
    assert cli("run", "-c", "Sure?").stdout == "Yes.\n"
    assert model.requests[-1].user_texts[0] == "Migrate the database"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-1], "is cut short"),
        (lambda lines: [*lines[:2], "{oops", *lines[3:]], "line 3"),
        (lambda lines: [*lines[:3], lines[4], lines[3], *lines[5:]], "line 4"),
        (lambda lines: [lines[0].replace('"version":1', '"version":99')], "newer Covey"),
        (lambda lines: ["# Notes"], "is not a"),
    ],
)
async def test_a_damaged_export_is_refused_with_its_cause(sessions, covey, finished, damage, cause):
    lines = await export_lines(covey, await finished.summary())

    done = await sessions("import", "-", piped="\n".join(damage(lines)))

    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
