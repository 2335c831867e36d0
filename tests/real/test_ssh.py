"""A machine behind a real sshd, as a user who is not root, in a network with no route out."""

import os
import shutil
import subprocess
import sys

import pytest

from covey.machine.installer import worker_requirements
from tests.real import ssh_scenario

pytestmark = pytest.mark.real

SET_UP = """
ip link set lo up && mount --bind "$0" /etc/passwd && mount --bind /dev/null /etc/ssh/ssh_config &&
exec unshare --map-user=1000 --map-group=1000 "$@"
"""


def test_in_isolation(components, pytestconfig, tmp_path):
    path = f"{os.environ['PATH']}:/usr/sbin"
    if not shutil.which("sshd", path=path):
        pytest.fail("Install OpenSSH's server: it is needed for this test.", pytrace=False)
    account = tmp_path / "account"
    account.mkdir()
    (tmp_path / "passwd").write_text(f"me:x:1000:1000::{account}:/bin/sh\n")
    wheels = components.wheels(*worker_requirements())
    isolated = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-c", SET_UP]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", f"--basetemp={tmp_path}/inner"]
    (account / ".config/pip").mkdir(parents=True)
    (account / ".config/pip/pip.conf").write_text(f"[global]\nno-index=true\nfind-links={wheels}")

    done = subprocess.run(
        [*isolated, tmp_path / "passwd", *command, "--timeout=900", ssh_scenario.__file__],
        cwd=pytestconfig.rootpath,
        env={"PATH": path, "HOME": os.environ["HOME"]},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )

    assert done.returncode == 0, done.stdout
