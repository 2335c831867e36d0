"""Run by `test_ssh.py`, in namespaces in which the only account is `me`."""

import os
import pwd
import shutil
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from covey.protocol.events import ToolResult
from covey.protocol.methods.sessions import SessionCommand
from covey.testing import Calls, call
from tests.machine.test_named import HELD, results_of, wait_of
from tests.support import eventually, history
from tests.support.waiting import until
from tests.support.web import WebHost

PORT = 2222


class Sshd:
    """`ssh box` leads to it. SSH finds its settings by the account's home, and not by $HOME."""

    def __init__(self, account):
        self.folder = account / ".ssh"
        self.folder.mkdir()
        for name in ("host_key", "id_ed25519"):
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name]
            subprocess.run(keygen, check=True)
        (self.folder / "config").write_text(f"Host box\nHostName 127.0.0.1\nPort {PORT}\n")
        (self.folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{PORT}\nHostKey {self.folder}/host_key\n"
            "PidFile none\nStrictModes no\nPasswordAuthentication no\n"
            "KbdInteractiveAuthentication no\n"
        )
        (self.folder / "rc").write_text("echo Welcome to the box.\n")

    def start(self):
        self.process = subprocess.Popen(
            [shutil.which("sshd"), "-D", "-f", self.folder / "sshd_config"]
        )
        until(psutil.Process(self.process.pid).net_connections)

    def processes(self):
        listener = psutil.Process(self.process.pid)
        found = [listener]
        for each in listener.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                found += [each] if each.name().startswith("sshd") else []
        return found

    def kill(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


@pytest.fixture
def account():
    return Path(pwd.getpwuid(os.getuid()).pw_dir)


@pytest.fixture
def sshd(account):
    sshd = Sshd(account)
    sshd.start()
    yield sshd
    sshd.kill()
    for worker in workers_of(account):
        worker.kill()


def workers_of(account):
    commands = ((it, it.info["cmdline"] or [""]) for it in psutil.process_iter(["cmdline"]))
    return [it for it, words in commands if str(account) in words[0] and "--listener" in words]


async def test_from_the_first_login_to_a_silent_link_and_a_restart(
    sshd, account, cli, home, model, project
):
    add = ("machine", "add", "box", "--ssh", "box", "--python", os.path.realpath(sys.executable))
    assert "does not know its host key" in cli(*add).stderr
    host_key = (sshd.folder / "host_key.pub").read_text()
    (sshd.folder / "known_hosts").write_text(f"[127.0.0.1]:{PORT} {host_key}")
    assert "The login was refused" in cli(*add).stderr
    shutil.copy(sshd.folder / "id_ed25519.pub", sshd.folder / "authorized_keys")
    assert "It has no `python0`" in cli(*add, "--python", "python0").stderr
    assert "`--yes` allows it" in cli(*add).stderr
    assert not (account / ".local").exists()
    added = cli(*add, "--yes", timeout=600)
    assert "box works" in added.stdout, added.stderr
    assert "box works" in cli(*add).stdout  # With the worker there, it has nothing to ask.

    home.configure(**tomllib.loads(home.config_file.read_text()) | {"mode": "auto"})
    model.script(Calls(call("bash", command=HELD)), "Done.")
    web = WebHost(cli).start()
    async with web.connect() as covey:
        session = await covey.create(project, machine="box", prompt="Go")
        await eventually((project / "runs").exists)
        for process in sshd.processes():
            process.suspend()
        assert (await wait_of(session)).cause == "It does not answer."
    sshd.kill()
    web.restart()
    async with web.connect() as covey:
        session = covey.session(session.id)

        async def is_refused():
            return "Connection refused" in (await wait_of(session)).cause

        await eventually(is_refused)
        (project / "go").touch()
        await eventually((project / "made").exists)
        sshd.start()
        (result,) = await results_of(covey, session.id)
        assert result.text == "first\nlast\n[Exit code 3.]"
        assert (project / "runs").read_text() == "ran\n"
        await covey.call(SessionCommand(session.id, "undo"))
        assert not (project / "made").exists()

        model.script(Calls(call("bash", command="touch ~/outside")), "Done.")
        await session.run("Go")
        assert "Read-only file system" in (await history(covey, session.id, ToolResult))[-1].text
    web.stop()
    await eventually(lambda: not workers_of(account))
