"""A lead on the host, and its child in a worktree on a named machine."""

import pytest

from covey.protocol.asks import Decision
from covey.protocol.errors import CoveyError
from covey.protocol.events import ToolResult
from covey.protocol.methods.git import GitGetStatus
from covey.protocol.methods.sessions import SessionCreate
from covey.protocol.methods.worktrees import (
    WorktreeChanges,
    WorktreeDiscard,
    WorktreeList,
    WorktreeMerge,
)
from covey.testing import Calls, call
from tests.support import history
from tests.support.cast import last_child, spawn
from tests.support.cli import UNSHARE
from tests.support.machines import Box
from tests.support.waiting import first_ask
from tests.worktrees.repositories import commit, git, write


@pytest.fixture
def project(project):
    (project / "app").mkdir()
    return project / "app"


@pytest.fixture
def box(home, project, scratch):
    """The project's folder does not exist there."""
    box = Box(home, scratch / "box")
    hide = [*UNSHARE, 'mount -t tmpfs none "$0" && exec "$@"', str(project.parent)]
    home.configure(machines={"box": {"command": [*hide, *box.command]}})
    yield box
    box.kill_workers()


async def results_of(covey, session):
    await session.wait_idle()
    return await history(covey, session.id, ToolResult)


def on_worktree(action):
    return lambda request: Calls(call("worktree", action=action, session_id=last_child(request)))


@pytest.fixture
def clone(project, scratch):
    """The machine's clone, which lacks the project's last commit."""
    git(project, "init", "-b", "main")
    commit(project, {"a": "first\n"})
    git(project, "clone", "--no-local", ".", str(scratch / "clone"))
    commit(project, {"unpushed": "u\n"})
    return scratch / "clone"


async def test_a_child_there_begins_at_its_leads_commit_and_its_work_comes_home(
    box, covey, cast, project, clone
):
    steps = [on_worktree(action) for action in ("review", "merge", "discard")]
    cast.role("lead", spawn("child", machine=f"box:{clone}", worktree=True), "Waiting.", *steps)
    cast.role("child", Calls(call("bash", command="cp unpushed new")))
    lead = await covey.create(project, mode="auto", prompt="lead")
    await covey.respond((await first_ask(lead)).ask_id, Decision("allow"))

    review, merge, discard = (it.text for it in (await results_of(covey, lead))[-3:])
    assert review.startswith("added new (+1 -0)\n\n")
    assert (merge, discard) == (f"Merged into main in {project}: new.", "Discarded.")
    assert (project / "new").read_text() == "u\n"
    assert [file.name for file in clone.glob("[!.]*")] == ["a"]
    for repository in (project, clone):
        assert git(repository, "for-each-ref", "refs/covey", "refs/heads/covey*") == ""
    assert (await covey.call(WorktreeList())).worktrees == []


async def test_a_merge_from_there_meets_the_same_checks_as_any(box, covey, model, project, clone):
    lead = await covey.create(project)
    request = SessionCreate(cwd=str(clone), machine="box", parent_id=lead.id, worktree=True)
    child = covey.session((await covey.call(request)).session_id)

    async def run(command):
        model.script(Calls(call("bash", command=command)), "Done.")
        await child.run("Go")

    await run("echo child > a")
    reviewed = await covey.call(WorktreeChanges(child.id))
    git(project, "switch", "-c", "other")
    with pytest.raises(CoveyError, match="changed since it was reviewed"):
        await covey.call(WorktreeMerge(child.id, revision=reviewed.revision))

    commit(project, {"a": "lead\n"})
    conflict = await covey.call(WorktreeMerge(child.id))
    assert conflict.outcome == "conflict"
    (target,) = (await covey.call(GitGetStatus(child.id))).sources[:1]
    assert target.behind == 1
    as_child = "git -c user.name=C -c user.email=c@example.invalid"
    merge = f"{as_child} merge {target.name}"
    await run(f"{as_child} commit -am One; {merge}; echo both > a; {as_child} commit -am Two")
    await run("echo bad > b")

    hook = project / ".git/hooks/pre-commit"
    write(project, {".git/hooks/pre-commit": "#!/bin/sh\n! git grep --cached bad"})
    hook.chmod(0o755)
    assert (await covey.call(WorktreeMerge(child.id))).outcome == "refused"
    await run("echo good > b")
    reviewed = await covey.call(WorktreeChanges(child.id))
    assert (reviewed.target, [file.path for file in reviewed.files]) == ("other", ["a", "b"])
    await covey.call(WorktreeMerge(child.id, revision=reviewed.revision, squash=True))
    assert [(project / name).read_text() for name in "ab"] == ["both\n", "good\n"]
    assert (await covey.call(WorktreeChanges(child.id))).files == []

    await covey.call(WorktreeDiscard(child.id))
    commit(project, {"later": "l\n"})
    await run("cp later again")
    assert (await covey.call(WorktreeMerge(child.id))).files == ["again"]


async def test_a_merge_from_there_takes_just_what_the_review_shows(
    box, covey, model, project, clone
):
    write(clone, {".git/info/exclude": "private\n"})
    write(project, {".git/info/exclude": "wanted\n"})
    lead = await covey.create(project)
    request = SessionCreate(cwd=str(clone), machine="box", parent_id=lead.id, worktree=True)
    child = covey.session((await covey.call(request)).session_id)

    async def run(command):
        model.script(Calls(call("bash", command=command)), "Done.")
        await child.run("Go")

    await run("echo p > private; echo w > wanted; git init -q inner; echo i > inner/file")
    reviewed = await covey.call(WorktreeChanges(child.id))
    merged = await covey.call(WorktreeMerge(child.id, revision=reviewed.revision))
    assert merged.files == [file.path for file in reviewed.files] == ["wanted"]
    assert merged.message.endswith("it stays in the worktree: inner, inner/file, private.")
    after = await covey.call(WorktreeChanges(child.id))
    assert (after.files, after.left_out) == ([], reviewed.left_out)
    assert git((await child.summary()).cwd, "status", "-s") == "?? inner/"

    commit(project, {"a": "lead\n"})
    await covey.call(WorktreeChanges(child.id))
    (target,) = (await covey.call(GitGetStatus(child.id))).sources[:1]
    as_child = "git -c user.name=C -c user.email=c@example.invalid"
    await run(f"echo child > a; {as_child} commit -am One; {as_child} rebase {target.name}")
    with pytest.raises(CoveyError, match="rebase"):
        await covey.call(WorktreeMerge(child.id))
    assert (project / "a").read_text() == "lead\n"


async def test_a_lead_is_told_that_a_merge_in_another_repository_leaves_its_own_alone(
    box, covey, cast, project, clone, scratch
):
    other = scratch / "other"
    git(scratch, "init", "-b", "main", "other")
    commit(other, {"b": "b"})

    there = f"box:{other}"
    merge = on_worktree("merge")
    cast.role("lead", spawn("child", machine=there, worktree=True), "Waiting.", merge)
    cast.role("child", Calls(call("write", path="new", content="new")))
    lead = await covey.create(project, mode="auto", prompt="lead")
    for expected in ("would work on the machine box", f"into {there}, on another machine"):
        ask = await first_ask(lead)
        assert expected in ask.request.why
        assert "null" not in ask.request.target
        await covey.respond(ask.ask_id, Decision("allow"))
    assert "Yours has not changed" in (await results_of(covey, lead))[-1].text
    assert (other / "new").exists()
    assert not (project / "new").exists()
