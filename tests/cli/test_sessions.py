"""`covey sessions`."""

import json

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


def test_a_session_is_listed_shown_found_and_deleted(cli, finished):
    listed = cli("sessions", "list").stdout
    assert listed.startswith(finished.id)
    assert "completed" in listed

    shown = cli("sessions", "show", finished.id[:6]).stdout
    for part in ("## You\n\nMigrate the database", "> Hm.", "````diff", "数据库迁移已经完成。"):
        assert part in shown
    assert cli("sessions", "export", finished.id, "--format", "markdown").stdout == shown

    [hit] = json.loads(cli("sessions", "search", "迁移", "--json").stdout)
    assert (hit["sessionId"], hit["type"]) == (finished.id, "assistant/message")

    assert cli("sessions", "delete", finished.id, "unknown").returncode == 2
    assert "迁移" in cli("sessions", "search", "迁移").stdout
    assert cli("sessions", "delete", finished.id).returncode == 0
    assert cli("sessions", "search", "迁移").stdout == ""


def test_an_export_comes_back_whole_and_can_be_continued(cli, finished, home, model, tmp_path):
    file = tmp_path / "会话.jsonl"
    cli("sessions", "export", finished.id, "-o", file)
    exported = file.read_text(encoding="utf-8")
    file.write_text(exported, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "config.toml").write_bytes(home.config_file.read_bytes())
    other_home = {"COVEY_HOME": str(tmp_path)}

    assert cli("sessions", "import", file, env=other_home).stdout == f"{finished.id}\n"

    assert cli("sessions", "export", finished.id, env=other_home).stdout == exported
    assert "here already" in cli("sessions", "import", "-", input=exported, env=other_home).stderr
    model.script("Yes.")
    assert cli("run", "-c", "Sure?", env=other_home).stdout == "Yes.\n"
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
async def test_a_damaged_export_is_refused_with_its_cause(cli, covey, finished, damage, cause):
    lines = await export_lines(covey, await finished.summary())

    done = cli("sessions", "import", "-", input="\n".join(damage(lines)))

    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
