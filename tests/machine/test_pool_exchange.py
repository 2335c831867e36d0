"""A worktree at home and its copy on a node, while both change and exchanges break off."""

import os
from subprocess import CalledProcessError

import pytest

from covey.features.pools.exchange import Exchange
from covey.machine.local.transfers import snapshots
from covey.machine.local.transfers.part import LocalTransfers
from covey.protocol.errors import CoveyError
from covey.protocol.events import StepWarning
from covey.protocol.methods.git import GitGetStatus
from covey.protocol.methods.sessions import SessionPrompt
from covey.protocol.methods.tree import SessionBranch
from tests.machine.test_pool import HELD, at_home, bash, finish, on_node
from tests.support import history
from tests.worktrees.repositories import changed, commit, git, write


@pytest.fixture
async def worked(pool, covey, cast, project):
    """An idle session that has written `made`, with its worktree and the node's copy of that."""
    cast.role("work", bash("echo agent > made"))
    session = await covey.create(project, machine="pool", prompt="work")
    await finish(covey, session)
    return session, await at_home(session), (await on_node(pool, "node1", "made")).parent


def git_folder(worktree):
    return worktree.parents[2] / ".git/worktrees" / worktree.name


def index_lock(worktree):
    return git_folder(worktree) / "index.lock"


def git_on_node(copy, *arguments):
    """The copy's own `.git` names a path that holds only inside the node's mounts."""
    places = (f"--git-dir={git_folder(copy)}", f"--work-tree={copy}")
    return git(copy, *places, *arguments)


def before_next_apply(monkeypatch, act):
    """Calls `act` once, when home has taken its snapshot and is about to change its worktree."""
    apply = snapshots.apply

    async def act_first(*arguments):
        monkeypatch.setattr(snapshots, "apply", apply)
        act()
        await apply(*arguments)

    monkeypatch.setattr(snapshots, "apply", act_first)


async def test_changes_on_both_sides_are_joined_or_kept(pool, covey, cast, project):
    cast.role("work", bash(f"{HELD}; echo node | tee a.txt made"))
    session = await covey.create(project, machine="pool", prompt="work")
    runs = await on_node(pool, "node1", "runs")
    folder = await at_home(session)
    write(folder, {"a.txt": "person\n", "notes": "person\n", "made/by hand": "person\n"})
    (runs.parent / "go").touch()
    await finish(covey, session)
    (warning,) = await history(covey, session.id, StepWarning)
    assert (folder / "a.txt").read_text() == (folder / "made").read_text() == "node\n"
    assert (folder / "notes").read_text() == "person\n"
    assert git(project, "show", f"{warning.text.split()[-1]}:made/by hand") == "person"
    assert git(project, "show", f"{warning.text.split()[-1]}:a.txt") == "person"

    write(folder, {"mine": "person\n"})
    write(runs.parent, {"theirs": "job\n"})
    assert {"mine", "theirs"} <= set(await changed(covey, session))
    assert (runs.parent / "mine").exists()

    git(folder, "commit", "-am", "Node")
    commit(project, {"a.txt": "main\n", "lib/b.txt": "main\n"})
    with pytest.raises(CalledProcessError):
        git(folder, "merge", "main")
    resolve = "git status -suno; echo both > a.txt; git add a.txt; git commit -qm Both"
    cast.role("work", bash(resolve))
    await covey.call(SessionPrompt(session.id, "Resolve it"))
    assert (await finish(covey, session))[-1].text == "UU a.txt\nM  lib/b.txt"
    assert git(folder, "rev-parse", "HEAD^2") == git(project, "rev-parse", "main")
    assert not git(folder, "status", "-suno")


async def test_what_both_sides_have_staged_is_joined_or_kept(covey, worked, project):
    session, folder, copy = worked
    write(folder, {"notes": "staged\n"})
    git(folder, "add", "notes")
    write(folder, {"notes": "later\n"})
    git_on_node(copy, "add", "made")
    await changed(covey, session)
    assert git(folder, "status", "-s") == git_on_node(copy, "status", "-s") == "A  made\nAM notes"
    assert not await history(covey, session.id, StepWarning)

    write(folder, {"a.txt": "only staged\n"})
    git(folder, "add", "a.txt")
    write(folder, {"a.txt": "a\n"})
    write(copy, {"a.txt": "job\n"})
    git_on_node(copy, "add", "a.txt")
    await changed(covey, session)
    (warning,) = await history(covey, session.id, StepWarning)
    assert git(folder, "show", ":a.txt") == "job"
    assert git(project, "show", f"{warning.text.split()[-1]}^2:a.txt") == "only staged"


async def test_a_save_that_reached_the_node_in_a_broken_exchange_does_not_come_back(covey, worked):
    session, folder, copy = worked
    # The exchange then breaks off between the files and the index, as it may at a kill.
    index_lock(copy).touch()
    write(folder, {"notes": "first\n"})
    git(folder, "add", "notes")
    with pytest.raises(CoveyError, match=r"index\.lock"):
        await changed(covey, session)
    assert (copy / "notes").read_text() == "first\n"

    index_lock(copy).unlink()
    write(folder, {"notes": "second\n"})
    write(copy, {"theirs": "job\n"})
    assert {"notes", "theirs"} <= set(await changed(covey, session))
    assert (folder / "notes").read_text() == (copy / "notes").read_text() == "second\n"
    assert not await history(covey, session.id, StepWarning)


async def test_work_that_reached_home_in_a_broken_exchange_undoes_nothing(
    covey, worked, monkeypatch
):
    session, folder, copy = worked
    take_in = LocalTransfers.take_in

    async def break_off(*arguments):
        await take_in(*arguments)
        raise CoveyError("unavailable", "The link is cut.")

    write(copy, {"scratch": "job\n", "a.txt": "job\n"})
    with monkeypatch.context() as patch:
        patch.setattr(LocalTransfers, "take_in", break_off)
        with pytest.raises(CoveyError, match="The link is cut"):
            await changed(covey, session)
    assert (folder / "scratch").exists()

    (copy / "scratch").unlink()
    write(folder, {"a.txt": "person\n"})
    assert set(await changed(covey, session)) == {"a.txt", "made"}
    assert (folder / "a.txt").read_text() == (copy / "a.txt").read_text() == "person\n"
    assert not await history(covey, session.id, StepWarning)


async def test_an_exchange_that_breaks_off_at_home_undoes_no_later_work(covey, worked):
    session, folder, copy = worked
    write(copy, {"scratch": "job\n", "a.txt": "job\n", "lib/b.txt": "first\n"})
    git_on_node(copy, "add", "made")
    index_lock(folder).touch()
    with pytest.raises(CoveyError, match=r"index\.lock"):
        await changed(covey, session)
    assert (folder / "scratch").exists()

    index_lock(folder).unlink()
    (copy / "scratch").unlink()
    write(copy, {"a.txt": "a\n", "lib/b.txt": "second\n"})
    assert set(await changed(covey, session)) == {"lib/b.txt", "made"}
    assert (folder / "lib/b.txt").read_text() == "second\n"
    assert not await history(covey, session.id, StepWarning)


async def test_a_conflict_is_told_once_though_its_exchange_breaks_off(covey, worked, project):
    session, folder, copy = worked
    write(copy, {"a.txt": "job\n"})
    git_on_node(copy, "add", "a.txt")
    write(folder, {"a.txt": "person\n"})
    git(folder, "add", "a.txt")
    index_lock(folder).touch()
    with pytest.raises(CoveyError, match=r"index\.lock"):
        await changed(covey, session)
    (warning,) = await history(covey, session.id, StepWarning)
    assert git(project, "show", f"{warning.text.split()[-1]}:a.txt") == "person"

    index_lock(folder).unlink()
    await changed(covey, session)
    assert await history(covey, session.id, StepWarning) == [warning]


async def test_work_comes_home_after_git_has_pruned_on_both_sides(pool, covey, cast, project):
    prune = "git gc -q --prune=now"
    cast.role(
        "work",
        bash("echo 1 > a.txt; echo new > new; touch -d 2020-01-01 new"),
        bash(f"echo 2 > a.txt; {prune}"),
    )
    session = await covey.create(project, machine="pool", prompt="work")
    await finish(covey, session)
    folder = await at_home(session)
    assert (folder / "a.txt").read_text() == "2\n"

    git(project, *prune.split()[1:])
    write(folder, {"notes": "person\n"})
    write((await on_node(pool, "node1", "new")).parent, {"theirs": "job\n"})
    assert set(await changed(covey, session)) == {"a.txt", "new", "notes", "theirs"}
    assert not await history(covey, session.id, StepWarning)


async def test_a_save_during_an_exchange_is_kept_and_fails_no_turn(
    covey, worked, cast, project, monkeypatch
):
    session, folder, _ = worked
    before_next_apply(monkeypatch, lambda: write(folder, {"a.txt": "person\n"}))
    cast.role("work", bash("echo node > a.txt"))
    await session.prompt("Again")
    assert (await finish(covey, session))[-1].state == "done"
    (warning,) = await history(covey, session.id, StepWarning)
    assert git(project, "show", f"{warning.text.split()[-1]}:a.txt") == "person"


async def test_a_commit_during_an_exchange_is_kept(covey, worked, project, monkeypatch):
    session, folder, copy = worked
    before_next_apply(monkeypatch, lambda: commit(folder, {"notes": "person\n"}))
    git_on_node(copy, "commit", "--allow-empty", "-m", "Node")
    await changed(covey, session)
    (warning,) = await history(covey, session.id, StepWarning)
    assert git(folder, "log", "-1", "--format=%s") == "Node"
    assert git(project, "show", f"{warning.text.split()[-1]}^:notes") == "person"


async def test_what_is_staged_during_an_exchange_stays(covey, worked, monkeypatch):
    session, folder, copy = worked
    write(folder, {"notes": "person\n"})
    before_next_apply(monkeypatch, lambda: git(folder, "add", "notes"))
    git_on_node(copy, "add", "made")
    await changed(covey, session)
    assert git(folder, "status", "-s") == "A  made\nA  notes"


async def test_a_conflict_of_a_cherry_pick_stays_at_home_and_deletes_nothing(
    covey, worked, project
):
    session, folder, copy = worked
    commit(folder, {"a.txt": "branch\n"})
    commit(project, {"a.txt": "main\n"})
    with pytest.raises(CalledProcessError):
        git(folder, "cherry-pick", "main")
    await changed(covey, session)
    write(copy, {"new": "job\n"})
    git_on_node(copy, "add", "new")
    git_on_node(copy, "commit", "-m", "Node")
    await changed(covey, session)
    assert git(folder, "show", "--name-status", "--format=") == "A\tnew"
    assert git(folder, "status", "-s") == "UU a.txt"


async def test_both_sides_can_work_on_one_merge(covey, worked, project):
    session, folder, copy = worked
    commit(folder, {"a.txt": "branch\n", "lib/b.txt": "branch\n"})
    await changed(covey, session)
    commit(project, {"a.txt": "main\n", "lib/b.txt": "main\n"})
    with pytest.raises(CalledProcessError):
        git(folder, "merge", "main")
    write(copy, {"new": "job\n"})
    git_on_node(copy, "add", "new")
    await changed(covey, session)
    assert git_on_node(copy, "status", "-s") == "UU a.txt\nUU lib/b.txt\nA  new"

    write(folder, {"a.txt": "person\n"})
    git(folder, "add", "a.txt")
    git_on_node(copy, "rm", "lib/b.txt")
    await changed(covey, session)
    resolved = "M  a.txt\nD  lib/b.txt\nA  new"
    assert git(folder, "status", "-s") == git_on_node(copy, "status", "-s") == resolved
    assert not await history(covey, session.id, StepWarning)


async def test_a_committed_version_is_no_conflict_with_a_staged_one(covey, worked):
    session, folder, copy = worked
    commit(folder, {})
    write(copy, {"made": "newer\n"})
    git_on_node(copy, "add", "made")
    await changed(covey, session)
    assert git(folder, "status", "-s") == "M  made"
    assert not await history(covey, session.id, StepWarning)


async def test_a_merge_can_be_aborted_or_committed_on_the_other_side(covey, worked, project):
    session, folder, copy = worked
    commit(folder, {"a.txt": "branch\n"})
    commit(project, {"a.txt": "main\n", "lib/b.txt": "main\n"})

    async def merge_at_home():
        with pytest.raises(CalledProcessError):
            git(folder, "merge", "main")
        await changed(covey, session)

    await merge_at_home()
    git_on_node(copy, "merge", "--abort")
    await changed(covey, session)
    assert not git(folder, "status", "-s")

    await merge_at_home()
    write(copy, {"a.txt": "both\n"})
    git_on_node(copy, "commit", "-a", "--no-edit")
    await changed(covey, session)
    assert git(folder, "rev-parse", "HEAD^2") == git(project, "rev-parse", "main")


async def test_unstaging_what_the_other_side_commits_stages_no_revert(covey, worked):
    session, folder, copy = worked
    git(folder, "add", "made")
    await changed(covey, session)
    git(folder, "commit", "-m", "Person")
    git_on_node(copy, "reset")
    await changed(covey, session)
    assert git(folder, "status", "-s") == git_on_node(copy, "status", "-s") == ""


async def test_what_no_snapshot_holds_is_not_overwritten(covey, worked, project, monkeypatch):
    session, folder, copy = worked
    before_next_apply(monkeypatch, lambda: write(folder, {".env": "person\n"}))
    write(copy, {".env": "job\n"})
    await changed(covey, session)
    (warning,) = await history(covey, session.id, StepWarning)
    assert git(project, "show", f"{warning.text.split()[-1]}:.env") == "person"

    write(folder, {"large.log": ""})
    os.truncate(folder / "large.log", snapshots.IGNORED_BYTES + 1)
    write(copy, {"large.log": "job\n"})
    with pytest.raises(CoveyError, match=r"would destroy large\.log"):
        await changed(covey, session)
    assert (folder / "large.log").stat().st_size > snapshots.IGNORED_BYTES

    (folder / "large.log").unlink()
    git(folder, "clone", str(project), "clone")
    await changed(covey, session)
    assert (folder / "large.log").read_text() == "job\n"
    (copy / "clone").rename(copy / "real")
    (copy / "clone").symlink_to("real")
    with pytest.raises(CoveyError, match=r"would destroy clone/\.git"):
        await changed(covey, session)


async def test_a_detached_head_and_its_commits_come_home(covey, worked):
    session, folder, copy = worked
    git_on_node(copy, "checkout", "--detach")
    for subject in ("First", "Second"):
        git_on_node(copy, "commit", "--allow-empty", "-m", subject)
        await covey.call(GitGetStatus(session.id))
        assert git(folder, "log", "-1", "--format=%s%d") == f"{subject} (HEAD)"


async def test_a_folder_can_become_a_link(covey, worked):
    session, folder, copy = worked
    write(copy, {"logs/x.log": "job\n"})
    git_on_node(copy, "add", "-f", "logs/x.log")
    await changed(covey, session)
    (copy / "logs").rename(copy / "real")
    (copy / "logs").symlink_to("real")
    await changed(covey, session)
    assert (folder / "logs").is_symlink()
    assert (folder / "real/x.log").read_text() == "job\n"


async def test_a_restore_keeps_what_the_person_saved_at_home(pool, covey, cast, project):
    cast.role("work", bash("echo agent > mine; echo agent > theirs"))
    session = await covey.create(project, machine="pool", prompt="work")
    await finish(covey, session)
    folder = await at_home(session)
    (folder / "mine").write_text("person\n")
    await covey.call(SessionBranch(session.id, 1, restore_files=True))
    assert (folder / "mine").read_text() == "person\n"
    assert not (folder / "theirs").exists()


async def test_a_restore_that_dies_with_its_node_is_not_reported_as_done(
    pool, covey, worked, monkeypatch
):
    session, folder, copy = worked
    exchange = Exchange.run

    async def die_once_restored(self):
        if not (copy / "made").exists():
            await pool.kill("node1")
        await exchange(self)

    monkeypatch.setattr(Exchange, "run", die_once_restored)
    restored = (await covey.call(SessionBranch(session.id, 1, restore_files=True))).restored
    assert not restored.files
    assert "The files were not put back" in restored.warnings[0]
    assert (folder / "made").exists()
