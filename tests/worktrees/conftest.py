import pytest

from tests.support.cast import Cast
from tests.worktrees.repositories import LINES, commit, git


@pytest.fixture(autouse=True)
def cast(model):
    return Cast(model)


@pytest.fixture
def repository(project):
    """`project`, with one commit and no identity configured."""
    git(project, "init", "-b", "main")
    commit(project, {"a.txt": LINES, "lib/b.txt": "b\n", ".gitignore": "*.log\n"})
    return project
