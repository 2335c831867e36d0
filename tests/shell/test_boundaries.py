from pathlib import Path

import pytest

from covey.machine.local.boundaries import Boundaries
from covey.settings.home import Home


@pytest.mark.parametrize("home_name", ["home", "project/data/covey"])
def test_of_the_home_only_the_sessions_outputs_show(scratch, project, home_name):
    home = Home(scratch / home_name)
    boundaries = Boundaries(project, home, "mine")
    assert boundaries.is_hidden(home.path)
    assert boundaries.is_hidden(home.database)
    assert boundaries.is_hidden(home.outputs("mine-not") / "a.log")
    assert not boundaries.is_hidden(home.outputs("mine") / "a.log")
    assert not boundaries.in_folder(home.config_file)
    assert not boundaries.is_hidden(home.path.with_name(f"{home.path.name}-notes"))


def test_a_folder_inside_the_home_shows_but_the_home_itself_does_not(scratch):
    home = Home(scratch / "home")
    inside = Boundaries(home.path / "work", home, "s")
    assert inside.in_folder(home.path / "work" / "a.py")
    assert inside.is_hidden(home.database)
    assert Boundaries(home.path, home, "s").is_hidden(home.database)


def test_credentials_are_hidden_where_they_really_are(scratch, project):
    (Path.home() / ".aws").symlink_to(project / "dotfiles")
    boundaries = Boundaries(project, Home(scratch / "home"), "s")
    for path in (Path.home() / ".ssh/id", project / "dotfiles/credentials", "/proc/1/environ"):
        assert boundaries.is_hidden(Path(path))
    assert not boundaries.is_hidden(Path("/proc/cpuinfo"))


@pytest.mark.parametrize(
    ("name", "protected"),
    [
        (".git", True),
        (".git/hooks/pre-commit", True),
        (".GIT/config", True),
        ("vendor/lib/.git/config", True),
        ("app/.mcp.json", True),
        (".claude/settings.json", True),
        (".covey/extensions/a.py", True),
        (".covey/config.toml", True),
        ("linked.json", True),
        (".covey/prompts/a.md", False),
        (".github/workflows/ci.yml", False),
        (".gitignore", False),
        ("config.toml", False),
    ],
)
def test_files_that_run_code_are_not_the_folder(scratch, name, protected):
    cwd = scratch / ".claude" / "worktrees" / "task"
    cwd.mkdir(parents=True)
    (cwd / ".mcp.json").symlink_to("linked.json")
    boundaries = Boundaries(cwd, Home(scratch / "home"), "s")
    assert boundaries.is_protected(cwd / name) == protected
    assert boundaries.in_folder(cwd / name) != protected
