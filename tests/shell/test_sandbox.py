import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from covey import Client
from covey.protocol.events import ToolResult
from covey.protocol.methods.host import HostDescribe
from covey.protocol.methods.sessions import SessionUpdate
from covey.testing import Calls, Say, call
from tests.support import history

pytestmark = pytest.mark.usefixtures("sandboxed")


def write(path, text="original"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def bash_in(covey, model):
    """Runs a command in a new session in any folder."""

    async def run(folder, command, client=covey):
        model.script(Calls(call("bash", command=command)), Say("done"))
        session = await client.create(cwd=str(folder))
        await session.run("go")
        return (await history(client, session.id, ToolResult))[-1]

    return run


@pytest.fixture
def repository(git):
    """It lies in the user's home, where nothing is writable unless the sandbox makes it so."""
    folder = Path.home() / "code" / "main"
    write(folder / "src" / "a.txt")
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "first")
    return folder


async def test_the_folder_temporary_files_and_caches_are_writable(bash, project):
    with tempfile.TemporaryDirectory() as temporary:
        result = await bash(f"touch here {temporary}/there && mkdir -p ~/.cache/pip")
        assert result.state == "done"
        assert os.listdir(temporary) == ["there"]
    assert os.listdir(project) == ["here"]


async def test_a_blocked_write_names_the_path_and_the_way_out(bash):
    result = await bash("echo x > ~/notes.txt")
    note = result.text.split("\n")[-1]
    assert "blocked a write" in note
    assert f"{Path.home()}/notes.txt" in note
    assert "outside_sandbox" in note
    assert not (Path.home() / "notes.txt").exists()


async def test_coveys_data_and_credentials_cannot_be_read(bash, home):
    files = [home.path / "keys", Path.home() / ".ssh/id_ed25519", Path.home() / ".netrc"]
    names = " ".join(str(write(file, "hush")) for file in files)
    result = await bash(f"umount {home.path} ~/.ssh; cat {names}; ls {home.path}")
    assert "hush" not in result.text
    assert "covey.db" not in result.text


async def test_coveys_process_cannot_be_seen(bash):
    assert (await bash(f"test -e /proc/{os.getpid()}/environ || echo unseen")).text == "unseen"


async def test_a_home_inside_the_folder_stays_hidden_and_in_place(bash_in, home, scratch):
    result = await bash_in(scratch.parent, f"mv {scratch} {scratch}-moved; ls {home.path}")
    assert "covey.db" not in result.text
    assert home.config_file.exists()


async def test_a_folder_inside_the_home_can_be_worked_in(bash_in, home):
    folder = write(home.path / "work" / "a.txt").parent
    assert (await bash_in(folder, "cp a.txt b.txt; ls ..")).text == "work"
    assert (folder / "b.txt").exists()


async def test_the_hooks_and_settings_of_git_cannot_be_changed_or_moved(bash_in, repository):
    files = [write(repository / ".git/hooks/pre-commit"), repository / ".git/config"]
    before = [file.read_text() for file in files]
    changes = [f"echo x >> {file}; rm -f {file}" for file in files]
    moves = [f"mv {name} moved" for name in (".git", ".git/hooks")]
    await bash_in(repository, "; ".join([*changes, *moves, "touch .git/hooks/post-merge"]))
    assert [file.read_text() for file in files] == before
    assert not (repository / ".git/hooks/post-merge").exists()


async def test_a_repository_can_be_made(git, bash, project):
    assert (await bash("git init -q && git commit -q --allow-empty -m made")).state == "done"
    assert "made" in git(project, "log")


@pytest.mark.parametrize("place", ["root", "subfolder", "worktree", "submodule"])
async def test_git_commits_but_its_configuration_is_safe(git, repository, bash_in, place):
    folder = repository / "src" if place == "subfolder" else repository
    if place == "worktree":
        folder = repository.with_name("linked")
        git(repository, "worktree", "add", folder)
    elif place == "submodule":
        folder = repository / "lib"
        git(repository, "-c", "protocol.file.allow=always", "submodule", "add", repository, "lib")

    result = await bash_in(folder, "touch new && git add new && git commit -qm second")
    assert result.state == "done", result.text
    await bash_in(folder, "git config core.pager mine; test -f .git && echo x > .git")
    assert "second" in git(folder, "log")
    assert "mine" not in git(folder, "config", "--list")


async def test_a_git_file_that_points_at_a_stranger_opens_nothing(repository, bash, project):
    write(project / ".git", f"gitdir: {repository}/.git\n")
    await bash(f"touch {repository}/.git/planted")
    assert not (repository / ".git/planted").exists()


async def test_plan_mode_writes_only_to_a_private_folder(covey, session, bash, project):
    await covey.call(SessionUpdate(session_id=session.id, mode="plan"))
    result = await bash("touch here ../there; file=$(mktemp) && echo $file")
    assert "blocked a write" in result.text
    assert os.listdir(project) == []
    assert not (project.parent / "there").exists()
    (private,) = [line for line in result.text.split("\n") if line.startswith("/")]
    assert not Path(private).exists()


@pytest.mark.parametrize("network", [True, False])
async def test_the_network_can_be_turned_off(home, bash, network):
    home.configure(sandbox={"network": network})
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = await bash(f": > /dev/tcp/127.0.0.1/{server.getsockname()[1]}")
    assert (result.state == "done") == network


async def test_a_sandbox_that_cannot_start_is_explained(put_on_path):
    put_on_path("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    async with Client.embedded() as covey:
        sandbox = (await covey.call(HostDescribe())).sandbox
    assert not sandbox.available
    assert "uid map: Permission denied" in sandbox.reason
    assert "AppArmor" in sandbox.reason


async def test_a_missing_sandbox_says_what_to_install(environment, project):
    environment["PATH"] = str(project)
    async with Client.embedded() as covey:
        sandbox = (await covey.call(HostDescribe())).sandbox
    assert not sandbox.available
    assert "install bubblewrap" in sandbox.reason


@pytest.fixture
def breakable_sandbox(put_on_path, scratch):
    """Once the path exists, bubblewrap is asked for a mount that it cannot make."""
    broken = scratch / "broken"
    sabotage = f'[ -e {broken} ] && set -- --bind {scratch}/missing /mnt "$@"'
    put_on_path("bwrap", f'{sabotage}\nexec {shutil.which("bwrap")} "$@"')
    return broken


async def test_a_launcher_failure_is_not_the_commands(breakable_sandbox, bash, project):
    assert (await bash("echo 'bwrap: no'; exit 1")).text == "bwrap: no\n[Exit code 1.]"
    breakable_sandbox.touch()
    result = await bash("touch ran")
    assert result.state == "failed"
    assert "not run: the sandbox failed to start" in result.text
    assert "Exit code" not in result.text
    assert not (project / "ran").exists()
