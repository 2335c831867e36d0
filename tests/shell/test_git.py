"""In the sandbox, git works whole or does not begin, and its programs stay the person's."""

import asyncio
import sys
from pathlib import Path

import pytest

from covey.protocol.events import ToolResult
from covey.testing import Calls, Say, call
from tests.support import eventually, history

pytestmark = pytest.mark.usefixtures("sandboxed")


@pytest.fixture
def project(git, scratch):
    """A clone in the user's home, where nothing is writable unless the sandbox makes it so."""
    origin, folder = scratch / "origin", Path.home() / "code"
    git(scratch, "init", "-b", "main", origin)
    (origin / "pkg").mkdir()
    for branch, names in {"main": ("top", "pkg/a"), "inner": ("pkg/a",), "outer": ("top",)}.items():
        if branch != "main":
            git(origin, "switch", "-c", branch)
        for name in names:
            (origin / name).write_text(branch)
        git(origin, "add", ".")
        git(origin, "commit", "-m", branch)
    git(origin, "switch", "main")
    git(scratch, "clone", origin, folder)
    return folder


async def test_what_writes_harmless_settings_works_whole(bash, git, project, scratch):
    result = await bash(
        "set -e; git switch --track origin/inner; git checkout outer; git switch -c new;"
        "git push -u origin new; git branch -m renamed; git config user.name 'A B';"
        f"git remote add other {scratch}/origin; git remote rename other third"
    )
    assert result.state == "done", result.text
    assert "error" not in result.text
    upstreams = git(project, "for-each-ref", "--format=%(refname:short)>%(upstream:short)").split()
    assert {"inner>origin/inner", "outer>origin/outer", "renamed>origin/new"} <= set(upstreams)
    assert git(project, "config", "user.name") == "A B\n"
    assert git(project, "remote").split() == ["origin", "third"]


async def test_a_stop_just_before_the_start_leaves_no_copy_of_the_settings(session, model, home):
    def copies():
        return list(home.path.glob("git-settings/*.*"))

    model.script(Calls(call("bash", command="git status; sleep 600")))
    await session.prompt("go")
    while not copies():  # The shell starts only milliseconds after they are made.
        await asyncio.sleep(0.001)
    await session.cancel()
    await eventually(lambda: not copies())


async def test_settings_that_run_programs_are_not_kept(bash, git, project):
    result = await bash(
        "git config core.fsmonitor ./x; git config include.path ../x; git config user.name Kept;"
        "git config remote.origin.url 'ext::sh x'; echo ../x > .git/commondir"
    )
    assert result.state == "failed"
    assert "core.fsmonitor" in result.text
    assert "outside_sandbox" in result.text
    settings = git(project, "config", "--local", "--list")
    assert "user.name=Kept" in settings
    assert not any(word in settings for word in ("fsmonitor", "include", "ext::"))
    assert not (project / ".git/commondir").exists()


async def test_a_running_job_neither_opens_the_settings_nor_undoes_them(
    bash, use_tool, git, project
):
    waits = "until [ -e go ]; do sleep 0.01; done"
    job = await bash(f"{waits}; git config core.pager x; git config pull.ff only", background=True)
    await bash("git config user.name First; touch go")
    await use_tool("job", action="wait", id=job.text.split()[-1].strip(".]"))
    await bash("git status")
    settings = git(project, "config", "--local", "--list")
    assert ("First" in settings, "pull.ff" in settings, "pager" in settings) == (True, True, False)


async def test_a_job_cannot_write_settings_that_the_person_replaced(bash, use_tool, git, project):
    closed = "until [ -e go ] && [ ! -w .git/config ]; do sleep 0.02; done"
    job = await bash(f"{closed}; echo '[alias] x = !y' >> .git/config", background=True)
    git(project, "config", "user.name", "Me")
    (project / "go").touch()
    ended = await use_tool("job", action="wait", id=job.text.split()[-1].strip(".]"))
    assert "Read-only file system" in ended.text
    assert "alias" not in (project / ".git/config").read_text()


async def test_a_nested_repository_is_guarded_like_the_outer_one(bash, git, project, scratch):
    git(project, "clone", scratch / "origin", "inner")
    inner = project / "inner"
    result = await bash("cd inner; touch .git/hooks/pre-commit; git config core.pager x")
    assert ("Read-only file system" in result.text, "not saved" in result.text) == (True, True)
    assert (await bash("git -C inner switch -q outer")).state == "done"
    git(inner, "commit", "--allow-empty", "-m", "only here")
    (project / "tidy.py").write_text("import shutil; shutil.rmtree('inner', ignore_errors=True)")
    assert "put them back" in (await bash(f"{sys.executable} -IS tidy.py")).text
    assert "only here" in git(inner, "log", "-1")
    git(inner, "push", "-q", "origin", "outer")
    assert (await bash("rm -rf inner")).state == "done"


@pytest.mark.parametrize("push", ["git push -f", "/usr/bin/git push origin +main", "git pf"])
async def test_a_program_makes_no_forced_push_unasked(bash, git, project, scratch, push):
    git(scratch / "origin", "switch", "outer")
    git(project, "config", "alias.pf", "push --force")
    git(project, "commit", "--amend", "-m", "rewritten")
    (project / "release.py").write_text(f"import os; os.system({push!r})")
    assert "has not been asked" in (await bash(f"{sys.executable} -IS release.py")).text
    assert "rewritten" not in git(scratch / "origin", "log", "main")


async def test_a_patch_is_applied_whole_or_not_at_all(covey, model, git, project):
    for branch in ("outer", "inner"):
        patch = git(project, "format-patch", "-1", "--stdout", f"origin/{branch}")
        (project / "pkg" / f"{branch}.patch").write_text(patch)
    commands = ["/usr/bin/git am outer.patch", "git am inner.patch"]
    model.script(*(Calls(call("bash", command=each)) for each in commands), Say("done"))
    session = await covey.create(cwd=str(project / "pkg"))
    await session.run("go")
    refused, applied = await history(covey, session.id, ToolResult)
    assert ("git am was not run" in refused.text, applied.state) == (True, "done")


async def test_submodules_and_worktrees_can_be_added_and_used(bash, git, project, scratch):
    git(project, "worktree", "add", Path.home() / "own", "-b", "own")
    local = "git -c protocol.file.allow=always"
    for command in (
        f"{local} submodule add -q {scratch}/origin lib && git commit -qm lib",
        f"git submodule deinit -q lib && {local} submodule update -q --init",
        "git worktree add -q side -b side",
        "cd side && git commit -q --allow-empty -m aside",
        "git worktree remove side",
    ):
        result = await bash(command)
        assert (result.state, result.text) == ("done", "[No output.]"), command
    assert (project / "lib/top").exists()
    assert git(project, "config", "submodule.lib.active") == "true\n"
    assert "aside" in git(project, "log", "side")

    result = await bash("git worktree add ../beside; rm -r .git/worktrees/own")
    assert "was not run" in result.text
    assert git(project, "branch", "--list", "beside") == ""
    assert git(Path.home() / "own", "status", "--short") == ""


async def test_from_a_subfolder_git_changes_all_or_nothing(covey, model, git, project):
    script = project / "pkg/switch.sh"
    script.write_text("git switch outer\n")
    commands = ["sh switch.sh", "git pull -q origin outer", "git switch inner"]
    model.script(*(Calls(call("bash", command=each)) for each in commands), Say("done"))
    session = await covey.create(cwd=str(project / "pkg"))
    await session.run("go")

    results = await history(covey, session.id, ToolResult)
    assert [result.state for result in results] == ["failed", "failed", "done"]
    assert f"{project}/top" in results[0].text
    assert "outside_sandbox" in results[1].text
    assert git(project, "status", "--short", "--branch", "-uno") == "## inner...origin/inner\n"
