import os
from pathlib import Path

import pytest

from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.setup import instructions
from covey.machine.local.setup.skills import find_skills
from covey.settings.home import Home


def find_instructions(cwd, readable):
    return instructions.find_instructions(LocalSettings(Home.locate()), cwd, readable)


def anything(path):
    return True


def add_skill(folder, name, text):
    path = folder / ".agents" / "skills" / name / "SKILL.md"
    path.parent.mkdir(parents=True)
    path.write_bytes(text.encode())
    return path


def test_instructions_run_from_the_repository_root_down(project):
    cwd = project / "a" / "b"
    cwd.mkdir(parents=True)
    (project / ".git").mkdir()
    (project.parent / "AGENTS.md").write_text("above the repository")
    (project / "AGENTS.md").write_text("root")
    (project / "CLAUDE.md").write_text("passed over")
    (cwd / "CLAUDE.md").write_bytes("近\r\nnear\r\n".encode("utf-16"))
    found = find_instructions(cwd, anything)
    assert [(item.path.parent, item.text) for item in found.items] == [
        (project, "root"),
        (cwd, "近\nnear"),
    ]
    assert found.problems == []


def test_a_link_cannot_bring_in_a_hidden_file(project):
    secret = project / "secret"
    secret.write_text("---\ndescription: key\n---\n")
    (project / "AGENTS.md").symlink_to(secret)
    skill = add_skill(project, "a", "")
    skill.unlink()
    skill.symlink_to(secret)
    for find in (find_instructions, find_skills):
        found = find(project, lambda path: path != secret)
        assert found.items == []
        assert "may not read" in str(found.problems[0])


def test_long_or_unreadable_instructions_are_reported(project):
    os.mkfifo(project / "AGENTS.md")
    (project / "CLAUDE.md").write_text("x" * 50_000)
    found = find_instructions(project, anything)
    assert found.items[0].text.startswith("x" * 40_000 + "\n[Cut at 40000 bytes. Read ")
    assert [problem.path.name for problem in found.problems] == ["AGENTS.md", "CLAUDE.md"]


def test_the_nearest_skill_of_a_name_wins(project):
    add_skill(Path.home(), "review", "---\ndescription: mine\n---\n")
    add_skill(Path.home(), "x", "---\nname: 2048\ndescription: a game\n---\n")
    add_skill(project, "review", "\ufeff---\r\ndescription: >\r\n  the\r\n  project's\r\n---\r\n")
    found = find_skills(project, anything)
    assert [(skill.name, skill.description) for skill in found.items] == [
        ("2048", "a game"),
        ("review", "the project's"),
    ]


@pytest.mark.parametrize(
    "front_matter",
    [
        "---\ndescription: Use when: asked\n---\n",
        "---\nargument-hint: [file] [line]\ndescription: >\n  Use when:\n  asked\n---\n",
        "\ufeff---\r\ndescription:\tUse when: asked\t\r\n---\r\n",
        "---\ndescription: Use\n  when: asked\nmetadata:\n  description: no\n---\n",
        "---\n# A comment\nDescription:\xa0Use when: asked\nlicense: 'open\n---\n",
        "---\ndescription: Use\nwhen_to_use: 'when: asked' # why\n---\n",
        "---\rdescription: 'Use when: asked'\r---\r",
    ],
)
def test_a_skill_is_taken_as_people_write_it(project, front_matter):
    add_skill(project, "a", front_matter)
    found = find_skills(project, anything)
    assert [skill.description for skill in found.items] == ["Use when: asked"]


def test_a_file_in_a_legacy_encoding_is_used_with_a_warning_that_names_the_line(project):
    text = "\r\n---\r\ndescription: café\r\n---\r\n".encode("cp1252")
    (project / "AGENTS.md").write_bytes(text)
    add_skill(project, "a", "").write_bytes(text)
    instructions, skills = find_instructions(project, anything), find_skills(project, anything)
    assert instructions.items[0].text == "---\ndescription: caf\ufffd\n---"
    assert skills.items[0].description == "caf\ufffd"
    for found in (instructions, skills):
        (problem,) = found.problems
        assert (problem.line, "Save the file as UTF-8" in problem.cause) == (3, True)


def test_a_broken_skill_is_reported_and_spares_the_others(project):
    empty = add_skill(project, "a", "---\nname: a\n---\n")
    add_skill(project, "b", "# No front matter")
    found = find_skills(project, anything)
    assert [(skill.name, skill.description) for skill in found.items] == [("b", "No front matter")]
    assert list(map(str, found.problems)) == [f"{empty}: Left out, because it is empty."]


async def test_the_model_sees_a_skill_by_name_and_loads_it_on_demand(use_tool, model, project):
    path = add_skill(project, "ship", "---\ndescription: Makes a release\n---\nRun ./tag.sh\n")
    result = await use_tool("skill", name="ship")
    assert result.text == f"[This skill's files are in {path.parent}]\nRun ./tag.sh"
    assert "Makes a release" in repr(model.requests[0].body)
    assert "tag.sh" not in repr(model.requests[0].body)
    assert "The skills are: ship." in (await use_tool("skill", name="../ship")).text
