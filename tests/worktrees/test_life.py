"""Making, discarding and cleaning up worktrees."""

import asyncio
import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from covey import Client, CoveyError
from covey.machine.local.worktrees.merging import GRACE
from covey.protocol.events import StepWarning, ToolResult
from covey.protocol.methods import worktrees as api
from covey.protocol.methods.review import Comparison, ReviewList
from covey.protocol.methods.sessions import (
    SessionCommand,
    SessionCreate,
    SessionDelete,
    SessionImport,
    SessionLog,
)
from covey.protocol.methods.tree import SessionFork
from covey.testing import Calls, call
from tests.support import eventually, history, until
from tests.support.processes import is_running
from tests.support.web import Door
from tests.teams.successor import after_killing
from tests.worktrees.repositories import LINES, changed, commit, git, in_worktree, write


async def test_a_worktree_keeps_the_subfolder_and_leaves_the_checkout_alone(
    covey, repository, cast
):
    write(repository, {"a.txt": "uncommitted\n"})
    session, folder = await in_worktree(covey, repository / "lib")
    worktree = (await session.summary()).worktree
    assert (folder, worktree.origin) == (Path(worktree.path, "lib"), str(repository / "lib"))
    assert (folder.parent / "a.txt").read_text() == LINES
    assert git(folder, "status", "--porcelain", "--branch") == f"## {worktree.branch}"
    assert git(repository, "status", "--porcelain") == "M a.txt"
    assert "prunable" not in git(repository, "worktree", "list")


async def test_it_takes_a_repository_with_a_commit(covey, project):
    with pytest.raises(CoveyError, match="needs a git repository"):
        await covey.create(project, worktree=True)
    git(project, "init")
    with pytest.raises(CoveyError, match="no commit yet"):
        await covey.create(project, worktree=True)


async def test_a_linked_folder_of_worktrees_is_refused(covey, repository, tmp_path):
    (repository / ".covey").symlink_to(tmp_path)
    with pytest.raises(CoveyError, match="a link leads there"):
        await covey.create(repository, worktree=True)


async def test_a_sandboxed_agent_commits_and_searches_but_cannot_write_the_checkout(
    covey, repository, cast
):
    session = await covey.create(repository, worktree=True, mode="auto")
    command = "echo needle > new && git add new && git -c user.name=a -c user.email=a@b commit -m x"
    cast.role(
        "worker",
        Calls(call("bash", command=command)),
        Calls(call("bash", command=f"git -C {repository} rm --cached a.txt")),
        Calls(call("grep", pattern="needle")),
    )
    await session.run("worker")
    assert "needle" in cast.requests["worker"][-1].messages[-1].text
    assert (
        git(repository, "log", "-1", "--format=%s", (await session.summary()).worktree.branch)
        == "x"
    )
    assert git(repository, "status", "--porcelain") == ""


async def test_a_worktree_of_a_worktree_merges_into_it_and_keeps_the_origin(covey, repository):
    lead, outer = await in_worktree(covey, repository, mode="auto")
    commit(outer, {"lead.txt": "lead\n"})
    child, inner = await in_worktree(covey, outer, parent_id=lead.id)
    assert (await child.summary()).worktree.origin == str(repository)
    assert inner.parent == outer.parent
    write(inner, {"child.txt": "child\n"})
    await covey.call(api.WorktreeMerge(child.id))
    assert await changed(covey, lead) == {"lead.txt": "added", "child.txt": "added"}
    assert not (repository / "child.txt").exists()


async def test_a_discard_needs_force_to_drop_work_and_the_session_goes_on(covey, repository, cast):
    session, folder = await in_worktree(covey, repository)
    commit(folder, {"draft": "x"})
    with pytest.raises(CoveyError, match="unmerged work"):
        await covey.call(api.WorktreeDiscard(session.id))
    summary = await covey.call(api.WorktreeDiscard(session.id, force=True))
    assert (summary.worktree.state, summary.status) == ("discarded", "idle")
    assert list(folder.parent.iterdir()) == [folder.parent / ".gitignore"]
    assert git(repository, "branch") == "* main"
    assert await changed(covey, session) == {}

    commit(repository, {"later": "x"})
    assert (await session.run("again")).outcome == "completed"
    assert (folder / "later").exists()
    assert not (folder / "draft").exists()
    assert "discarded" in " ".join(cast.heard("idler"))


@pytest.mark.parametrize("work", ["uncommitted", "committed", "left on its branch", "repository"])
async def test_deleting_a_session_keeps_unmerged_work(covey, repository, work):
    session, folder = await in_worktree(covey, repository)
    if work == "repository":
        git(folder, "init", "inner")
    else:
        (write if work == "uncommitted" else commit)(folder, {"draft": "x"})
    if work == "left on its branch":
        git(folder, "switch", "--detach", "main")
    await covey.call(SessionDelete(session.id))
    [kept] = (await covey.call(api.WorktreeList())).worktrees
    assert (kept.path, kept.title, kept.session_ids) == (str(folder), "idler", [])
    with pytest.raises(CoveyError, match="unmerged work"):
        await covey.call(api.WorktreeRemove(kept.path))
    assert (await covey.call(api.WorktreeRemove(kept.path, force=True))).kept == kept.kept
    if work != "repository":
        assert "draft" in git(repository, "log", "--name-only", kept.kept)
    assert not folder.exists()
    assert (await covey.call(api.WorktreeList())).worktrees == []


async def test_deleting_a_copy_in_another_home_leaves_the_worktree(
    covey, repository, environment, tmp_path
):
    session, folder = await in_worktree(covey, repository)
    write(folder, {"draft": "x"})
    events = (await covey.call(SessionLog(session.id))).events
    if worker := environment.get("COVEY_WORKER"):  # A worker serves only one home.
        environment["COVEY_WORKER"] = worker.replace(environment["COVEY_HOME"], str(tmp_path))
    environment["COVEY_HOME"] = str(tmp_path)
    async with Client.embedded() as elsewhere:
        await elsewhere.call(SessionImport(session.id, events))
        await elsewhere.call(SessionDelete(session.id))
    assert (folder / "draft").exists()


async def test_kept_work_is_merged_through_a_new_session(covey, repository):
    session, folder = await in_worktree(covey, repository)
    write(folder, {"draft": "x"})
    await covey.call(SessionDelete(session.id))
    heir = await covey.create(folder)
    assert "added draft" in (await covey.call(SessionCommand(heir.id, "worktree", ""))).text
    await covey.call(SessionCommand(heir.id, "worktree", "merge"))
    await covey.call(SessionDelete(heir.id))
    assert (repository / "draft").exists()
    assert not folder.exists()


async def test_a_worktree_in_the_first_format_of_the_ledger_is_merged_and_discarded(
    covey, repository, home
):
    session, folder = await in_worktree(covey, repository)
    [file] = (home.path / "worktrees").glob("*.json")
    stored = json.loads(file.read_text())
    del stored["worktree"]["kept"]
    file.write_text(json.dumps({"worktree": stored["worktree"], "title": stored["title"]}))
    write(folder, {"draft": "x"})
    assert (await covey.call(api.WorktreeMerge(session.id))).files == ["draft"]
    assert (await covey.call(api.WorktreeRemove(str(folder)))).kept == ""
    assert not folder.exists()


async def test_a_clean_worktree_goes_with_its_last_session(covey, repository):
    session, folder = await in_worktree(covey, repository)
    fork = await covey.call(SessionFork(session.id))
    await covey.call(SessionDelete(session.id))
    assert folder.exists()
    await covey.call(SessionDelete(fork.session_id))
    assert not folder.exists()
    assert git(repository, "branch") == "* main"


@pytest.mark.parametrize("removed", [["."], [".git", "lib"]])
async def test_a_vanished_worktree_comes_back_and_all_are_told(covey, repository, cast, removed):
    session, folder = await in_worktree(covey, repository)
    commit(folder, {"lib/committed": "x"})
    write(folder, {"lib/staged": "x", "loose": "x"})
    git(folder, "add", "lib")
    for path in (folder / name for name in removed):
        (shutil.rmtree if path.is_dir() else Path.unlink)(path)
    assert (await covey.call(api.WorktreeChanges(session.id))).vanished

    await session.run("again")
    expected = {"lib/committed", "lib/staged"} | (set() if "." in removed else {"loose"})
    assert set(await changed(covey, session)) == expected
    assert "not by Covey" in " ".join(cast.heard("idler"))
    await session.run("once more")
    [warning] = await history(covey, session.id, StepWarning)
    assert "was removed" in warning.text


async def test_no_command_deletes_the_worktree_of_another_session(covey, repository, cast):
    _, folder = await in_worktree(covey, repository)
    write(folder, {"draft": "x"})
    script = f"import shutil; shutil.rmtree('{folder}')"
    neighbour, _ = await in_worktree(covey, repository, mode="auto")
    above = await covey.create(repository.parent, mode="auto")
    cast.role("idler", Calls(call("bash", command=f'{sys.executable} -c "{script}"')))
    await neighbour.run("idler")
    cast.role("above", Calls(call("bash", command=f'{sys.executable} -c "{script}"')))
    await above.run("above")
    for session in (neighbour, above):
        assert "Read-only file system" in (await history(covey, session.id, ToolResult))[0].text
    assert (folder / "draft").exists()


async def test_a_kill_in_mid_checkout_leaves_a_whole_worktree(web, repository, scratch, cast):
    """The user's own filter holds the first checkout up, beyond the kill and the next attempt."""
    held, go = scratch / "held", scratch / "go"
    hold = f"mkdir {held} && until test -e {go}; do sleep 0.05; done; cat"
    commit(repository, {".gitattributes": "b.txt filter=slow\n"})
    git(repository, "config", "--global", "filter.slow.smudge", hold)
    try:
        made = web.call("session.create", cwd=str(repository), worktree=True, prompt="idler")
        until(held.exists)
        async with after_killing(web) as covey:
            session = covey.session(made["sessionId"])
            await session.wait_idle()
            assert (await session.summary()).last_outcome == "completed"
    finally:
        go.touch()
    assert Path(made["cwd"], "lib/b.txt").read_text() == "b\n"
    assert git(made["cwd"], "status", "--porcelain") == ""
    assert len(git(repository, "worktree", "list").splitlines()) == 2


async def test_a_merge_that_has_begun_ends_whole_after_a_kill(web, repository, scratch):
    held, go = scratch / "held", scratch / "go"
    made = web.call("session.create", cwd=str(repository), worktree=True)
    folder = Path(made["cwd"])
    until(folder.exists)
    write(folder, {".gitattributes": "slow filter=slow\n", "a.txt": "new", "slow": "x"})
    hold = f"touch {held}; until test -e {go}; do sleep 0.05; done; cat"
    git(repository, "config", "--global", "filter.slow.smudge", hold)
    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(web.call, "worktree.merge", sessionId=made["sessionId"])
            until(held.exists)
            web.kill()
        finally:
            go.touch()
    until(lambda: git(repository, "rev-list", "--count", "HEAD") == "2")
    async with Door.open() as door:
        assert (await door.host.request(api.WorktreeMerge(made["sessionId"]))).outcome == "nothing"
    assert git(repository, "status", "--porcelain") == ""
    assert (repository / "slow").read_text() == "x"


async def test_git_ends_after_a_kill_and_the_next_host_finishes_the_merge(web, repository, scratch):
    held, go = scratch / "held", scratch / "go"
    made = web.call("session.create", cwd=str(repository), worktree=True)
    folder = Path(made["cwd"])
    until(folder.exists)
    write(folder, {".gitattributes": "slow filter=slow\n", "a.txt": "new", "slow": "x"})
    hold = f"test -e {go} || {{ echo $$ >{held}.new; mv {held}.new {held}; exec sleep 600; }}; cat"
    git(repository, "config", "--global", "filter.slow.smudge", hold)
    with ThreadPoolExecutor() as pool:
        pool.submit(web.call, "worktree.merge", sessionId=made["sessionId"])
        until(held.exists)
        the_filter = psutil.Process(int(held.read_text()))
        processes = [the_filter.pid, the_filter.ppid()]
        web.kill()
    until(lambda: not any(map(is_running, processes)))
    assert git(repository, "rev-list", "--count", "HEAD") == "1"

    go.touch()
    async with Door.open() as door:
        await door.host.request(api.WorktreeList())  # A worker is reached only when it is needed.
        await eventually(lambda: git(repository, "rev-list", "--count", "HEAD") == "2")
    assert git(repository, "status", "--porcelain") == ""


async def test_a_host_that_stops_waits_for_a_merge_that_has_begun(home, repository, scratch):
    held = scratch / "held"
    async with Door.open() as door:
        made = await door.host.request(SessionCreate(cwd=str(repository), worktree=True))
        await door.host.request(api.WorktreeMerge(made.session_id))  # It waits for the folder.
        write(Path(made.cwd), {".gitattributes": "slow filter=slow\n", "slow": "x"})
        outlast_grace = f"touch {held}; sleep {GRACE + 1}; cat"
        git(repository, "config", "--global", "filter.slow.smudge", outlast_grace)
        merging = asyncio.create_task(door.host.request(api.WorktreeMerge(made.session_id)))
        await asyncio.to_thread(until, held.exists)
    await asyncio.wait([merging])
    assert merging.cancelled()
    assert git(repository, "rev-list", "--count", "HEAD") == "2"
    assert git(repository, "status", "--porcelain") == ""


async def test_a_branch_is_reviewed_after_the_worktree_it_began_from_is_gone(covey, repository):
    outer, outer_folder = await in_worktree(covey, repository)
    inner, folder = await in_worktree(covey, outer_folder)
    commit(folder, {"new": "x"})
    await covey.call(api.WorktreeDiscard(outer.id))
    review = await covey.call(ReviewList(inner.id, Comparison("branch")))
    assert [file.path for file in review.files] == ["new"]
