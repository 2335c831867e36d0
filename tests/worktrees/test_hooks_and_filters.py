"""The programs of a repository that have a part in a merge."""

import os
import shutil
from pathlib import Path

import pytest

from covey.protocol.methods import worktrees as api
from tests.policy.conftest import no_sandbox  # noqa: F401
from tests.shell.conftest import put_on_path, sandboxed  # noqa: F401
from tests.worktrees.repositories import LINES, changed, commit, git, in_worktree, write


def install(folder, name, script):
    write(folder, {name: f"#!/bin/sh\n{script}\n"})
    (folder / name).chmod(0o755)


@pytest.fixture
def outside():
    """A place that the sandbox does not let a program write to."""
    return Path.home() / "escaped"


def set_up_filter(repository, first=":"):
    """A filter that does harm if it runs twice, as that of git-crypt does."""
    git(repository, "config", "filter.lock.clean", f"{first}; : %f; sed 's/^/locked /'")
    git(repository, "config", "filter.lock.smudge", "sed 's/^locked //'")
    commit(repository, {".gitattributes": "*.key filter=lock\n", "old.key": "old\n"})


async def test_hooks_run_in_the_sandbox_and_a_rejection_stops_the_merge(covey, repository, outside):
    check = "git diff --cached | grep '^+.*DEBUG' && echo 'No debugging, please' && exit 1"
    install(repository, ".hooks/pre-commit", f"touch {outside}; {check}; touch hook.out")
    install(repository, ".hooks/commit-msg", 'printf "\\nChecked: yes\\n" >>"$1"')
    commit(repository, {".gitignore": ""})
    outside.unlink(missing_ok=True)
    session, folder = await in_worktree(covey, repository)
    commit(folder, {"code": "DEBUG\n", ".hooks/pre-commit": "#!/bin/sh\n"})
    git(repository, "config", "core.hooksPath", ".hooks")
    head = git(repository, "rev-parse", "HEAD")
    result = await covey.call(api.WorktreeMerge(session.id))
    assert result.outcome == "refused"
    assert "No debugging, please" in result.message
    assert git(repository, "rev-parse", "HEAD") == head

    write(folder, {"code": "fine\n"})
    result = await covey.call(api.WorktreeMerge(session.id, "Add code"))
    assert result.files == [".hooks/pre-commit", "code"]
    assert git(repository, "log", "-1", "--format=%B") == "Add code\n\nChecked: yes"
    assert not outside.exists()


async def test_what_a_hook_stages_is_merged(covey, repository):
    session, folder = await in_worktree(covey, repository)
    commit(repository, {"elsewhere": "x"})
    install(repository, ".git/hooks/pre-commit", "echo tidy >code; git add code")
    write(folder, {"code": "untidy\n"})
    assert (await covey.call(api.WorktreeMerge(session.id))).outcome == "merged"
    assert (repository / "code").read_text() == "tidy\n"
    assert git(folder, "status", "--porcelain") == ""


async def test_the_repositorys_filter_and_merge_driver_run_in_the_sandbox(
    covey, repository, outside
):
    set_up_filter(repository, f"touch {outside}")
    git(repository, "config", "merge.both.driver", f"touch {outside}; cat '%B' >>'%A'")
    commit(repository, {".gitattributes": "*.key filter=lock\na.txt merge=both\n"})
    session, folder = await in_worktree(covey, repository)
    assert (folder / "old.key").read_text() == "old\n"
    commit(repository, {"a.txt": "mine\n"})
    outside.unlink()
    write(folder, {"it's $(new).key": "secret\n", "a.txt": LINES + "theirs\n"})
    assert (await covey.call(api.WorktreeMerge(session.id))).outcome == "merged"
    assert not outside.exists()
    assert git(repository, "cat-file", "blob", "HEAD:it's $(new).key") == "locked secret"
    assert (repository / "it's $(new).key").read_text() == "secret\n"
    assert (repository / "a.txt").read_text() == f"mine\n{LINES}theirs\n"

    write(folder, {"old.key": "locked old\n"})  # as an earlier Covey checked it out
    assert await changed(covey, session) == {}


async def test_where_a_folder_can_have_no_network_a_hook_gets_none(
    sandboxed,  # noqa: F811
    put_on_path,  # noqa: F811
    covey,
    repository,
):
    put_on_path("nsenter", "exit 1")
    session, folder = await in_worktree(covey, repository, mode="auto")
    machines = os.readlink("/proc/self/ns/net")
    install(repository, ".git/hooks/pre-commit", "readlink /proc/self/ns/net; exit 1")
    write(folder, {"code": "x"})
    message = (await covey.call(api.WorktreeMerge(session.id))).message
    assert "net:[" in message
    assert machines not in message


async def test_without_a_sandbox_what_needs_a_hook_or_a_filter_is_refused(
    no_sandbox,  # noqa: F811
    covey,
    repository,
    scratch,
):
    (scratch / "programs/sed").symlink_to(shutil.which("sed", path=os.defpath))
    set_up_filter(repository)
    session, folder = await in_worktree(covey, repository, mode="auto")
    install(repository, ".git/hooks/pre-commit", f"touch {scratch / 'ran'}")
    write(folder, {"new.key": "secret\n", "code": "x"})
    result = await covey.call(api.WorktreeMerge(session.id))
    assert (result.outcome, result.files) == ("refused", ["new.key"])
    (folder / "new.key").unlink()
    assert "commit its work" in (await covey.call(api.WorktreeMerge(session.id))).message
    git(folder, "add", "code")
    git(folder, "commit", "--no-verify", "-m", "Add code")
    assert (await covey.call(api.WorktreeMerge(session.id))).files == ["code"]
    assert not (scratch / "ran").exists()
