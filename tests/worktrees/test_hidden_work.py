"""Work that no commit of the repository holds: ignored files, and submodules."""

import pytest

from covey import CoveyError
from covey.protocol.methods import worktrees as api
from covey.protocol.methods.sessions import SessionCommand
from covey.testing import Calls, call
from tests.worktrees.repositories import commit, git, in_worktree, write


@pytest.fixture
def submodule(repository, scratch):
    git(repository, "config", "--global", "protocol.file.allow", "always")
    git(scratch, "init", "upstream")
    commit(scratch / "upstream", {"l.txt": "1\n"})
    git(repository, "submodule", "add", scratch / "upstream", "sub")
    commit(repository, {})
    return repository / "sub"


async def discard_by_force(covey, session):
    """The ref that is left."""
    with pytest.raises(CoveyError, match="unmerged work"):
        await covey.call(api.WorktreeDiscard(session.id))
    answer = await covey.call(SessionCommand(session.id, "worktree", "discard --force"))
    kept = (await session.summary()).worktree.kept
    assert f"git branch recovered {kept}" in answer.text
    return kept


async def test_ignored_files_are_work_unless_a_build_made_them(covey, repository, cast):
    commit(repository, {".gitignore": "data/\nbuild/\nnode_modules/\n*.pyc\n"})
    session, folder = await in_worktree(covey, repository, mode="auto")
    generated = {"build/out": "x", "node_modules/m/i.js": "x", "lib/b.pyc": "x"}
    write(folder, generated)
    assert not (await covey.call(api.WorktreeList())).worktrees[0].unmerged

    cast.role("idler", Calls(call("write", path="build/notes.md", content="notes")))
    await session.run("idler")
    write(folder, {"data/results.csv": "1,2"})
    review = await covey.call(api.WorktreeChanges(session.id))
    assert review.left_out == ["build/notes.md", "data"]
    assert "stays in the worktree" in (await covey.call(api.WorktreeMerge(session.id))).message
    first = await discard_by_force(covey, session)
    kept_files = git(repository, "diff", "--name-only", "main", first).split()
    assert kept_files == ["build/notes.md", "data/results.csv"]

    await session.run("again")
    write(folder, {"second": "x"})
    assert await discard_by_force(covey, session) == f"{first}-2"
    assert git(repository, "show", f"{first}:data/results.csv") == "1,2"


async def test_files_in_an_empty_submodule_stop_a_merge_and_are_kept(covey, repository, submodule):
    session, folder = await in_worktree(covey, repository)
    write(folder, {"sub/patch.txt": "an hour of work"})
    result = await covey.call(api.WorktreeMerge(session.id))
    assert (result.outcome, result.files) == ("refused", ["sub/patch.txt"])
    kept = await discard_by_force(covey, session)
    assert git(repository, "show", f"{kept}:sub/patch.txt") == "an hour of work"


async def test_a_submodules_commits_are_merged_along_or_else_kept(
    covey, repository, submodule, scratch
):
    session, folder = await in_worktree(covey, repository)
    git(folder, "submodule", "update", "--init")
    assert not (await covey.call(api.WorktreeList())).worktrees[0].unmerged
    commit(folder / "sub", {"l.txt": "2\n"})
    assert (await covey.call(api.WorktreeMerge(session.id))).files == ["sub"]
    git(repository, "submodule", "update")
    assert (submodule / "l.txt").read_text() == "2\n"
    assert not (await covey.call(api.WorktreeList())).worktrees[0].unmerged

    git(folder / "sub", "switch", "-c", "side")
    commit(folder / "sub", {"side.txt": "side"})
    git(folder, "submodule", "update")
    kept = await discard_by_force(covey, session)
    git(repository, "worktree", "add", "--detach", scratch / "rescue", kept)
    git(submodule, "fetch", scratch / "rescue/sub.unpushed.bundle", "side:side")
    assert git(submodule, "show", "side:side.txt") == "side"
