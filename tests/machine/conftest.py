import pytest

from tests.support.pool import SmallPool
from tests.worktrees.repositories import commit, git


@pytest.fixture
async def pool(home, scratch, project):
    git(project, "init", "-b", "main")
    commit(project, {"a.txt": "a\n", "lib/b.txt": "b\n", ".gitignore": "*.log\n.env\n"})
    async with SmallPool.start(home, scratch / "nodes") as started:
        yield started
