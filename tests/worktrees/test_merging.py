"""Reviewing and merging, as a person."""

import asyncio
import os
import shutil

import pytest

from covey import Client, CoveyError
from covey.protocol.methods import worktrees as api
from covey.protocol.methods.sessions import SessionCommand
from covey.testing import Gate, Say
from tests.worktrees.repositories import (
    LINES,
    changed,
    commit,
    every_byte,
    git,
    in_worktree,
    write,
)


async def test_a_review_shows_all_work_and_changes_nothing(covey, repository):
    session, folder = await in_worktree(covey, repository)
    commit(folder, {"a.txt": LINES + "more\n"})
    write(folder, {"né *.txt": "new\r\n", "image": "\0", "x.log": "", os.fsdecode(b"\xe9"): "e"})
    (folder / "lib/b.txt").unlink()
    commit(repository, {"unrelated": "x"})
    before = every_byte(repository)
    assert await changed(covey, session) == {
        "a.txt": "modified",
        "image": "added",
        "lib/b.txt": "deleted",
        "né *.txt": "added",
        "\\xe9": "added",
    }
    assert (await covey.call(api.WorktreeDiff(session.id, "né *.txt"))).diff.endswith("+new\r\n")
    assert "+e" in (await covey.call(api.WorktreeDiff(session.id, "\\xe9"))).diff
    assert "+more" in (await covey.call(api.WorktreeDiff(session.id))).diff
    with pytest.raises(CoveyError, match="no changed file"):
        await covey.call(api.WorktreeDiff(session.id, "../a.txt"))
    assert every_byte(repository) == before


async def test_a_merge_keeps_both_sides_and_the_users_uncommitted_changes(covey, repository):
    session, folder = await in_worktree(covey, repository)
    write(folder, {"a.txt": LINES + "last\n"})
    commit(repository, {"a.txt": "first\n" + LINES})
    write(repository, {"lib/b.txt": "mine\n", "staged": "x"})
    git(repository, "add", "staged")
    result = await covey.call(api.WorktreeMerge(session.id))
    assert (result.outcome, result.files) == ("merged", ["a.txt"])
    assert (repository / "a.txt").read_text() == f"first\n{LINES}last\n"
    assert git(repository, "status", "--porcelain") == "M lib/b.txt\nA  staged"
    assert git(repository, "log", "-1", "--format=%an %H") == f"Covey {result.commit}"
    assert git(folder, "status", "--porcelain") == ""
    assert (await session.summary()).worktree.state == "merged"
    assert (await covey.call(api.WorktreeMerge(session.id))).outcome == "nothing"

    await session.run("again")
    write(folder, {"second": "x"})
    assert (await session.summary()).worktree.state == "open"
    assert (await covey.call(api.WorktreeMerge(session.id))).files == ["second"]


async def test_a_merge_leaves_out_an_unfinished_save(covey, repository):
    session, folder = await in_worktree(covey, repository)
    write(folder, {"new": "x", "lib/.covey-0123456789ab.tmp": "half"})
    assert (await covey.call(api.WorktreeMerge(session.id))).files == ["new"]


async def test_a_folder_and_a_file_can_swap_places(covey, repository):
    session, folder = await in_worktree(covey, repository)
    (folder / "lib/b.txt").unlink()
    (folder / "lib").rmdir()
    (folder / "a.txt").unlink()
    write(folder, {"lib": "file", "a.txt/inner": "x"})
    assert (await covey.call(api.WorktreeMerge(session.id))).outcome == "merged"
    assert (repository / "lib").read_text() == "file"
    assert (repository / "a.txt/inner").exists()


@pytest.mark.parametrize(
    ("save", "name", "outcome"),
    [
        (commit, "a.txt", "conflict"),
        (write, "a.txt", "overlap"),
        (write, "new", "overlap"),
        (write, "ignored.log", "overlap"),
    ],
)
async def test_a_clash_is_reported_and_no_byte_changes(covey, repository, save, name, outcome):
    session, folder = await in_worktree(covey, repository)
    write(folder, {"a.txt": "theirs\n", "new/file": "x", "ignored.log": "x"})
    git(folder, "add", "--force", "ignored.log")
    save(repository, {name: "mine\n"})
    before = every_byte(repository)
    result = await covey.call(api.WorktreeMerge(session.id))
    assert (result.outcome, result.files) == (outcome, [name])
    assert every_byte(repository) == before


async def test_merges_from_two_hosts_at_once_all_land_once(covey, repository):
    sessions = []
    for name in "xyz":
        session, folder = await in_worktree(covey, repository)
        write(folder, {name: name})
        sessions.append(session)
    async with Client.embedded() as other:
        merges = [each.call(api.WorktreeMerge(s.id)) for s in sessions for each in (covey, other)]
        results = await asyncio.gather(*merges)
    assert sorted(result.outcome for result in results) == ["merged"] * 3 + ["nothing"] * 3
    assert {"x", "y", "z"} <= set(git(repository, "ls-files").split())
    assert git(repository, "status", "--porcelain") == ""


async def test_nothing_is_merged_or_discarded_while_the_session_works(covey, repository, cast):
    gate = Gate()
    cast.role("worker", Say("half", gate, " done"))
    session = await covey.create(repository, worktree=True, prompt="worker")
    await gate.reached()
    for request in (api.WorktreeMerge(session.id), api.WorktreeDiscard(session.id, force=True)):
        with pytest.raises(CoveyError, match="at work") as refusal:
            await covey.call(request)
        assert refusal.value.code == "busy"
    gate.release()


async def test_only_the_reviewed_revision_is_merged(covey, repository):
    session, folder = await in_worktree(covey, repository)
    review = await covey.call(api.WorktreeChanges(session.id))
    write(folder, {"late": "x"})
    with pytest.raises(CoveyError, match="since it was reviewed"):
        await covey.call(api.WorktreeMerge(session.id, revision=review.revision))


async def test_a_merge_goes_only_to_the_branch_that_was_reviewed(covey, repository):
    git(repository, "branch", "release")
    commit(repository, {"unreleased": "x"})
    session, folder = await in_worktree(covey, repository)
    write(folder, {"fix": "x"})
    review = await covey.call(api.WorktreeChanges(session.id))
    assert review.target == "main"

    git(repository, "switch", "-c", "twin")
    with pytest.raises(CoveyError, match="would now merge into twin"):
        await covey.call(api.WorktreeMerge(session.id, revision=review.revision))
    git(repository, "switch", "release")
    unreviewed = await covey.call(api.WorktreeMerge(session.id))
    assert (unreviewed.outcome, (repository / "fix").exists()) == ("refused", False)
    answer = await covey.call(SessionCommand(session.id, "worktree", "merge --force"))
    assert answer.text == f"Merged into release in {repository}: fix, unreleased."


async def test_a_git_without_merge_tree_merges_and_finds_conflicts(covey, repository, scratch):
    refusal = 'case "$*" in *"merge-tree --write-tree"*) echo usage >&2; exit 129;; esac'
    write(scratch, {"old/git": f'#!/bin/sh\n{refusal}\nexec {shutil.which("git")} "$@"\n'})
    (scratch / "old/git").chmod(0o755)
    os.environ["PATH"] = f"{scratch / 'old'}:{os.environ['PATH']}"
    session, folder = await in_worktree(covey, repository)
    write(folder, {"a.txt": LINES + "last\n", "lib/b.txt": "theirs\n"})
    commit(repository, {"a.txt": "first\n" + LINES, "lib/b.txt": "mine\n"})
    before = every_byte(repository)
    result = await covey.call(api.WorktreeMerge(session.id))
    assert (result.outcome, result.files) == ("conflict", ["lib/b.txt"])
    assert every_byte(repository) == before

    write(folder, {"lib/b.txt": "mine\n"})
    assert (await covey.call(api.WorktreeMerge(session.id))).outcome == "merged"
    assert (repository / "a.txt").read_text() == f"first\n{LINES}last\n"
    assert git(repository, "status", "--porcelain") == ""


async def test_no_other_hook_or_program_of_the_repository_runs(covey, repository, scratch):
    ran = scratch / "ran"
    program = f"touch {ran}"
    commit(repository, {".gitattributes": "* diff=x\n"})
    commit(repository, {"lib/b.txt": "second\n"})
    for hook in ("post-checkout", "post-merge", "reference-transaction", "post-index-change"):
        write(repository, {f".git/hooks/{hook}": f"#!/bin/sh\n{program}\n"})
        (repository / ".git/hooks" / hook).chmod(0o755)
    for key in ("diff.x.textconv", "core.fsmonitor", "gpg.program"):
        git(repository, "config", key, program)
    git(repository, "config", "commit.gpgSign", "true")
    session, folder = await in_worktree(covey, repository)
    write(folder, {"signed.txt": ""})
    with pytest.raises(CoveyError, match=r"gpg\.program"):
        await covey.call(api.WorktreeMerge(session.id))
    git(repository, "config", "commit.gpgSign", "false")

    for text in ("first\n" + LINES, LINES + "last\n"):
        _, folder = await in_worktree(covey, repository)
        write(folder, {"a.txt": text})
    for listed in (await covey.call(api.WorktreeList())).worktrees:
        await covey.call(api.WorktreeDiff(*listed.session_ids))
        await covey.call(api.WorktreeMerge(*listed.session_ids))
        await covey.call(api.WorktreeDiscard(*listed.session_ids))
    assert (repository / "a.txt").read_text() == f"first\n{LINES}last\n"
    assert not ran.exists()


async def test_no_program_of_a_repository_inside_the_worktree_runs(covey, repository, scratch):
    session, folder = await in_worktree(covey, repository)
    git(folder, "init", "inner")
    commit(folder / "inner", {".gitattributes": "* filter=x\n", "file": "one"})
    commit(folder, {})
    git(folder / "inner", "config", "filter.x.clean", f"touch {scratch / 'ran'}")
    write(folder, {"inner/file": "two", "outer": "x"})
    result = await covey.call(api.WorktreeMerge(session.id))
    assert (result.outcome, result.files) == ("refused", ["inner/file"])
    write(folder, {"inner/file": "one"})
    result = await covey.call(api.WorktreeMerge(session.id))
    assert "exists only in the worktree" in result.message
    with pytest.raises(CoveyError, match="unmerged work"):
        await covey.call(api.WorktreeDiscard(session.id))
    assert not (scratch / "ran").exists()
