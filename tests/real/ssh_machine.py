"""A machine behind a real sshd, with its own network, processes and disk. It needs root.

The `ssh` client runs in one more network namespace, at the other end of a virtual cable. Neither
has a route out. The machine's only account is `me`, which is not root there.
"""

import shutil
import subprocess
from contextlib import suppress

import psutil

from tests.support.cli import EXECUTABLE
from tests.support.waiting import until

TOOLS = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}
CLIENT, SERVER, PORT = "10.78.0.1", "10.78.0.2", 2222
BOOT = """
mount --bind "$0/disk" "$1" && mount -t tmpfs none "$2" &&
mount --bind "$0/passwd" /etc/passwd || exit
unshare --map-user=1000 --map-group=1000 "$3" -D -f "$0/sshd_config" -E "$0/sshd.log" &
while :; do sleep 3600 & wait; done
"""
"""The machine's first process. As a shell, it reaps orphans."""


class SshMachine:
    """It has `disk` at the path `project`, and cannot see the folder `hidden`."""

    def __init__(self, folder, project, hidden):
        self.disk = folder / "disk"
        self._folder = folder
        self._boot = [
            "sh",
            "-c",
            BOOT,
            folder,
            project,
            hidden,
            shutil.which("sshd", path=TOOLS["PATH"]),
        ]
        self.disk.mkdir(parents=True)
        self._write_settings()

    def __enter__(self):
        self._client = _hold("--net", "sleep", "infinity")
        # Until it has become `sleep`, it may still be in this computer's own network.
        until(lambda: psutil.Process(self._client.pid).name() == "sleep")
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._client.kill()
        self._client.wait()

    def command(self):
        ssh = ["ssh", "-F", self._folder / "ssh_config", "box", EXECUTABLE, "worker"]
        return _in_network_of(self._client, *ssh)

    def start(self):
        """Also brings it back after `kill`, with its disk as it was."""
        log = self._folder / "sshd.log"
        log.write_text("")
        spaces = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        self._holder = _hold(*spaces, *self._boot)
        until(lambda: "Server listening" in log.read_text())
        (self._init,) = psutil.Process(self._holder.pid).children()
        _ip(self._client, f"link add name cable up type veth peer name eth0 netns {self._init.pid}")
        _ip(self._client, f"addr add {CLIENT}/24 dev cable")
        for line in ("link set lo up", f"addr add {SERVER}/24 dev eth0", "link set eth0 up"):
            _ip(self._init, line)

    def kill(self):
        """As a power cut: the other end hears nothing."""
        _ip(self._client, "link delete cable")
        self._init.kill()
        self._holder.wait()

    def cut(self):
        """Pull the cable at its end. Its processes go on, and the other end hears nothing."""
        _ip(self._init, "link set eth0 down")

    def mend(self):
        _ip(self._init, "link set eth0 up")

    def logins(self):
        """The `psutil.Process` of each connection to sshd."""
        return self._processes(lambda line: line.startswith("sshd") and "me@" in line)

    def workers(self):
        return self._processes(lambda line: "--listener" in line)

    def _processes(self, is_wanted):
        found = []
        for process in self._init.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                found += [process] if is_wanted(" ".join(process.cmdline())) else []
        return found

    def _write_settings(self):
        folder = self._folder
        (folder / "me").mkdir()
        (folder / "passwd").write_text(f"me:x:1000:1000::{folder}/me:/bin/sh\n")
        for name in ("host_key", "key"):
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name]
            subprocess.run(keygen, check=True, env=TOOLS)
        host_key = (folder / "host_key.pub").read_text()
        (folder / "known_hosts").write_text(f"[{SERVER}]:{PORT} {host_key}")
        (folder / "sshd_config").write_text(
            f"Port {PORT}\nHostKey {folder}/host_key\nAuthorizedKeysFile {folder}/key.pub\n"
            "PidFile none\nStrictModes no\nPasswordAuthentication no\n"
        )
        (folder / "ssh_config").write_text(
            f"Host box\nHostName {SERVER}\nPort {PORT}\nUser me\nBatchMode yes\n"
            f"IdentityFile {folder}/key\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"UserKnownHostsFile {folder}/known_hosts\n"
        )


def _hold(*arguments):
    return subprocess.Popen(
        ["unshare", *arguments],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=TOOLS,
        cwd="/",
    )


def _in_network_of(process, *words):
    return ["nsenter", "--target", str(process.pid), "--net", *map(str, words)]


def _ip(process, line):
    subprocess.run(_in_network_of(process, "ip", *line.split()), check=True, env=TOOLS)
