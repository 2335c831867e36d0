"""What the sandbox hides of credentials, and what a person can open. Every secret is made up."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from covey.protocol.events import ToolResult
from covey.testing import Calls, Say, call
from tests.support import history, until
from tests.support.waiting import first_ask

pytestmark = pytest.mark.usefixtures("sandboxed")


def write(path, text="original"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def ssh_agent(environment):
    """Its socket, where ssh-agent puts one by itself. It holds the key `~/.ssh/k`."""
    key = Path.home() / ".ssh/k"
    key.parent.mkdir()
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    with tempfile.TemporaryDirectory(prefix="ssh-") as folder:
        socket = Path(folder, "agent.1")
        environment["SSH_AUTH_SOCK"] = str(socket)
        with subprocess.Popen(["ssh-agent", "-Da", socket], stdout=subprocess.DEVNULL) as agent:
            until(socket.exists)
            subprocess.run(["ssh-add", "-q", key], check=True)
            yield socket
            agent.terminate()


async def test_an_ssh_agent_signs_only_once_it_is_passed(
    ssh_agent, bash, home, environment, git, project
):
    git(project, "init")
    git(project, "config", "gpg.format", "ssh")
    git(project, "config", "user.signingkey", str(Path.home() / ".ssh/k.pub"))
    commit, by_path = "git commit -qS --allow-empty -m x", f"SSH_AUTH_SOCK={ssh_agent} ssh-add -l"

    refused = await bash(commit)
    assert refused.state == "failed"
    assert "The sandbox hides" in refused.text
    assert "withheld from this command: SSH_AUTH_SOCK." in refused.text
    assert (await bash(by_path)).state == "failed"
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SSH_AUTH_SOCK")
        assert (await bash(by_path)).state == "failed"

    home.configure(sandbox={"pass_env": ["SSH_AUTH_SOCK"]})
    assert (await bash(f"{commit} && ls ~/.ssh")).text == "k.pub"


async def test_a_hidden_file_of_settings_loses_only_its_credentials(bash, home):
    registry = "@shop:registry=https://registry.invalid/"
    tokens = "//registry.invalid/:_authToken=hush\n//other.invalid/:_authToken=${NPM_TOKEN}"
    write(Path.home() / ".npmrc", f"\ufeff{registry}\r\n{tokens}\nproxy=http://a:hush@p.invalid\n")
    write(Path.home() / ".aws/config", "[default]\nregion = eu-north-1\naws_session_token = hush")
    write(Path.home() / ".aws/credentials", "hush")
    write(Path.home() / ".docker/config.json", '{"auths": {"a": "hush"}, "psFormat": "table"}')

    shown = (await bash("cat ~/.npmrc ~/.aws/* ~/.docker/config.json; echo >> ~/.npmrc")).text
    for setting in (registry, "proxy=http://p.invalid", "eu-north-1", "psFormat", "Read-only"):
        assert setting in shown
    assert "hush" not in shown
    assert "Token" not in shown

    home.configure(sandbox={"readable": ["~/.npmrc"]})
    assert (await bash("grep -c hush ~/.npmrc")).text == "2"


async def test_the_lists_open_paths_to_commands_and_file_tools(use_tool, bash, home, git, project):
    user = Path.home()
    git(write(user / "library/a").parent, "init")
    write(user / ".kube/config", "cluster")
    write(user / ".ssh/key")
    writable = ["~/scratch", "~/library", "link", str(home.path)]
    home.configure(sandbox={"writable": writable, "readable": ["~/.kube", "~", str(home.path)]})
    (project / "link").symlink_to(user)

    assert (await bash("touch ~/scratch/a ~/library/b && cat ~/.kube/config")).text == "cluster"
    closed = f"~/a ~/.kube/a ~/library/.git/hooks/a {home.path}/a"
    assert (await bash(f"touch {closed} 2>&1 | wc -l; ls ~/.ssh")).text == "4"
    assert (await use_tool("write", path="~/scratch/b", content="b")).state == "done"
    assert (await use_tool("read", path="~/.kube/config")).text == "1|cluster"
    assert (await use_tool("read", path=str(home.config_file))).state == "denied"


async def test_an_untrusted_project_opens_nothing(bash, project, environment):
    environment["SHOP_TOKEN"] = "made-up-1234"
    lists = 'writable = ["~"]\nreadable = ["~/.ssh"]\npass_env = ["*"]'
    write(project / ".covey/config.toml", f"[sandbox]\n{lists}")
    write(Path.home() / ".ssh/key")
    result = await bash('test -z "$SHOP_TOKEN" && ! test -w ~ && ! test -e ~/.ssh/key')
    assert result.state == "done"


async def test_file_tools_use_temporary_folders_but_not_a_home_in_one(covey, session, model):
    with tempfile.TemporaryDirectory() as temporary:
        paths = [f"{temporary}/notes", "~/notes"]
        model.script(Calls(*(call("write", path=it, content="a") for it in paths)), Say("done"))
        await session.prompt("go")
        assert (await first_ask(session)).request.target == str(Path.home() / "notes")
        assert [it.state for it in await history(covey, session.id, ToolResult)] == ["done"]
        assert Path(temporary, "notes").read_text() == "a"


async def test_uv_can_lock_its_tools_but_not_change_them(bash):
    tool = write(Path.home() / ".local/share/uv/tools/ruff/receipt")
    result = await bash(f"cd {tool.parents[1]} && touch .lock && cat {tool} && ! test -w {tool}")
    assert (result.state, result.text) == ("done", "original")
    assert [path.name for path in tool.parents[1].iterdir()] == ["ruff"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
async def test_headless_chromium_runs(bash, project):
    write(project / "page.html", "<script>document.write(6 * 7)</script>")
    result = await bash("chromium --headless --no-sandbox --dump-dom page.html 2>/dev/null")
    assert "<body>42" in result.text
