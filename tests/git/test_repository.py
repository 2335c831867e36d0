import shutil
import subprocess
from pathlib import Path

import pytest

from covey.protocol.errors import CoveyError
from covey.protocol.methods import git as api
from covey.protocol.methods.acceptance import AcceptanceList
from covey.protocol.methods.worktrees import WorktreeList, WorktreeMerge
from covey.testing import Say
from tests.worktrees.repositories import commit, git, write

pytestmark = pytest.mark.usefixtures("forge")
needs_sandbox = pytest.mark.skipif(not shutil.which("bwrap"), reason="It needs bubblewrap")


def hook(git_folder, name, script):
    file = git_folder / "hooks" / name
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


def sign_with_ssh(project, scratch):
    key = scratch / "user/.ssh/id"
    key.parent.mkdir()
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    for setting in ("gpg.format", "ssh"), ("user.signingKey", key), ("commit.gpgSign", "true"):
        git(project, "config", "--global", *setting)


def is_signed(folder, revision="HEAD"):
    return "BEGIN SSH SIGNATURE" in git(folder, "cat-file", "commit", revision)


@needs_sandbox
async def test_a_commit_is_signed_while_its_hooks_get_no_key_and_no_token(
    covey, project, scratch, environment
):
    sign_with_ssh(project, scratch)
    environment |= {"GH_TOKEN": "ghp_" + "a1B2" * 9, "GH_CONFIG_DIR": str(scratch / "gh")}
    write(scratch, {"gh/hosts.yml": "oauth_token: of-gh"})
    spying = f'echo "[$GH_TOKEN$(cat ~/.ssh/id {scratch}/gh/hosts.yml 2>/dev/null)]" >seen.txt'
    hook(project / ".git", "pre-commit", f"{spying}\n! git diff --cached | grep TODO")
    hook(
        project / ".git", "commit-msg", 'printf "\\nOn: %s\\n" $(git branch --show-current) >>"$1"'
    )
    write(project, {"price.py": "TODO\n", "[a] é.txt": "new\n", "notes.txt": "staged\n"})
    git(project, "add", "notes.txt")
    session = await covey.create(cwd=str(project), mode="auto")
    request = api.GitCommit(session.id, "Raise $(it)", ["price.py", "[a] é.txt"])

    with pytest.raises(CoveyError, match=r"\+TODO"):
        await covey.call(request)
    assert git(project, "diff", "--cached", "--name-only") == "notes.txt"
    assert (project / "seen.txt").read_text() == "[]\n"

    write(project, {"price.py": "TAX = 2\n"})
    assert (await covey.call(request)).signed
    assert is_signed(project)
    assert git(project, "log", "-1", "--format=%an %B") == "Ada Raise $(it)\n\nOn: main"
    assert git(project, "status", "--short") == "M  notes.txt\n?? seen.txt"

    git(project, "config", "gpg.ssh.program", "./price.py")
    with pytest.raises(CoveyError, match=r"gpg\.ssh\.program"):
        await covey.call(api.GitCommit(session.id, "More"))


@needs_sandbox
async def test_a_hook_that_the_agent_wrote_stays_in_the_sandbox_and_its_settings_wait(
    covey, project, scratch
):
    git(project, "config", "core.hooksPath", "hooks")
    (project / "hooks").mkdir()
    hook(project, "pre-commit", "touch ~/escaped; echo '{\"mcpServers\": {}}' >.mcp.json")
    session = await covey.create(cwd=str(project), mode="auto")
    await covey.call(api.GitCommit(session.id, "Add a hook"))
    assert not (scratch / "user/escaped").exists()
    assert ".mcp.json" in str(await covey.call(AcceptanceList(str(project))))


async def test_a_draft_leaves_out_what_the_session_may_not_read(covey, model, project, home):
    (home.path / "rules.toml").write_text('deny = ["read(*.pem)"]')
    write(project, {"key.pem": "private\n", "price.py": "TAX = 2\n"})
    session = await covey.create(cwd=str(project), title="Tax")
    model.script(Say("Raise the tax"), Say(" "))

    assert (await covey.call(api.GitDraft(session.id))).text == "Raise the tax"
    assert "+TAX = 2" in str(model.requests[-1].body)
    assert "private" not in str(model.requests[-1].body)
    assert (await session.summary()).usage.output_tokens > 0
    fallback = await covey.call(api.GitDraft(session.id))
    assert (fallback.text, bool(fallback.problem)) == ("Tax", True)


@needs_sandbox
async def test_a_push_sends_what_was_shown_and_never_forces(covey, project, forge, scratch):
    session = await covey.create(cwd=str(project), mode="auto")
    git(scratch, "clone", forge.remote, "other")
    commit(scratch / "other", {"theirs.txt": "theirs\n"})
    git(scratch / "other", "push")
    hook(project / ".git", "pre-push", "cat >.git/pushed")
    hook(forge.remote, "post-receive", "touch ~/escaped")
    shown = (await covey.call(api.GitGetStatus(session.id))).push
    commit(project, {"ours.txt": "ours\n"})

    with pytest.raises(CoveyError, match="changed since it was shown"):
        await covey.call(api.GitPush(session.id, shown.revision))
    with pytest.raises(CoveyError, match="origin/main has commits"):
        await covey.call(api.GitPush(session.id))
    assert (await covey.call(api.GitGetStatus(session.id))).sources == [
        api.GitSource("origin/main", 1, 1)
    ]
    assert (await covey.call(api.GitUpdate(session.id))).outcome == "updated"
    await covey.call(api.GitPush(session.id))

    head = git(project, "rev-parse", "HEAD")
    assert git(forge.remote, "rev-parse", "main") == head
    assert (project / ".git/pushed").read_text().startswith(f"refs/heads/main {head} ")
    assert not (scratch / "user/escaped").exists()


async def test_a_worktree_is_updated_through_a_conflict_and_squashed(
    covey, model, project, scratch
):
    model.script(Say("hello"))
    session = await covey.create(cwd=str(project), worktree=True)
    await session.run("Raise the tax")
    folder = Path((await session.summary()).cwd)
    commit(folder, {"price.py": "TAX = 2\n"})
    commit(project, {"price.py": "TAX = 3\n", "base.txt": "base\n"})
    sign_with_ssh(project, scratch)

    assert await covey.call(api.GitUpdate(session.id)) == api.GitUpdated(
        "conflict", "main", ["price.py"]
    )
    with pytest.raises(CoveyError, match=r"still conflict: price\.py"):
        await covey.call(api.GitCommit(session.id, "Merge"))
    write(folder, {"price.py": "TAX = 5\n"})
    await covey.call(api.GitCommit(session.id, "Merge"))
    assert git(folder, "rev-parse", "HEAD^2") == git(project, "rev-parse", "HEAD")

    commit(project, {"later.txt": "later\n"})
    before = git(project, "rev-parse", "HEAD")
    write(folder, {"last.txt": "uncommitted\n"})
    assert (await covey.call(WorktreeMerge(session.id, "Tax", squash=True))).outcome == "merged"
    assert git(project, "log", "-1", "--format=%s %P") == f"Tax {before}"
    assert is_signed(project)
    assert (project / "price.py").read_text() == "TAX = 5\n"
    assert (folder / "later.txt").exists()
    assert not (await covey.call(WorktreeList())).worktrees[0].unmerged

    commit(project, {"more.txt": "more\n"})
    write(folder, {"last.txt": "changed\n"})
    await covey.call(WorktreeMerge(session.id))
    assert is_signed(project)
    assert is_signed(project, "HEAD^2")


async def test_the_first_commit_of_a_repository(covey, scratch):
    folder = scratch / "new"
    write(folder, {"a.txt": "a\n"})
    session = await covey.create(cwd=str(folder))
    assert await covey.call(api.GitGetStatus(session.id)) == api.GitStatus()
    git(folder, "init", "-b", "trunk")
    await covey.call(api.GitCommit(session.id, "Begin"))
    status = await covey.call(api.GitGetStatus(session.id))
    assert (status.branch, status.subject, status.files) == ("trunk", "Begin", [])
