"""A real Gitea, and the real gh against a stand-in for GitHub."""

import os

import pytest

from covey.protocol.methods.pulls import ForgeAdd, PullOpen
from tests.git.journey import from_issue_to_merge
from tests.real.gitea import running_gitea
from tests.support.forge import StandInForge, begin_repository
from tests.support.web import Door
from tests.worktrees.repositories import commit, git, write

pytestmark = pytest.mark.real


async def test_gitea(components, home, model, project, scratch):
    begin_repository(project)
    with running_gitea(components.gitea(), scratch / "gitea", project) as gitea:
        home.configure(forges={"127.0.0.1": {"kind": "gitea", "url": gitea.url, "poll_seconds": 1}})
        async with Door.open() as door, door.connect() as covey:
            await covey.call(ForgeAdd(gitea.url, token=gitea.token))
            await from_issue_to_merge(covey, model, project, gitea)

            git(project, "remote", "rename", "origin", "upstream")
            git(project, "remote", "add", "origin", gitea.fork())
            git(project, "switch", "-c", "from-fork", "upstream/main")
            commit(project, {"fork.txt": "fork\n"})
            request = PullOpen((await covey.create(cwd=str(project))).id, "From a fork")
            assert [(await covey.call(request)).is_new for _ in range(2)] == [True, False]
            assert git(project, "ls-remote", "--heads", "upstream", "from-fork") == ""


async def test_gh(components, home, model, project, scratch, environment):
    """Its setting `http_unix_socket` leads all that gh sends to the stand-in."""
    begin_repository(project)
    socket = scratch / "github.sock"
    environment["PATH"] = f"{components.gh().parent}{os.pathsep}{environment['PATH']}"
    environment["GH_TELEMETRY"] = "false"
    with StandInForge(scratch, project, socket) as github:
        login = f"  user: ada\n  oauth_token: {github.token}\n"
        write(
            scratch / "user/.config/gh",
            {
                "config.yml": f'version: "1"\nhttp_unix_socket: {socket}\n',
                "hosts.yml": f"github.localhost:\n{login}",
            },
        )
        forge = {"kind": "github", "url": github.url, "poll_seconds": 1}
        home.configure(forges={"github.localhost": forge})
        async with Door.open() as door, door.connect() as covey:
            await covey.call(ForgeAdd(github.url, "github"))
            await from_issue_to_merge(covey, model, project, github)
