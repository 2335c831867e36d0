"""The web app in a stock Firefox. It has no route out, since it would call its maker's services."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.real import firefox_scenarios

pytestmark = pytest.mark.real

SET_UP = 'ip link set lo up && exec "$@"'


def test_the_short_set(components, pytestconfig, tmp_path):
    if not any(map(shutil.which, firefox_scenarios.PROGRAMS)):
        pytest.fail("Install Firefox, such as Debian's firefox-esr.", pytrace=False)
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", SET_UP, "sh"]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "--show-capture=no",
        f"--basetemp={tmp_path}/inner",
    ]

    done = subprocess.run(
        [*isolated, *command, firefox_scenarios.__file__],
        cwd=pytestconfig.rootpath,
        env={
            "PATH": f"{components.geckodriver().parent}:{os.environ['PATH']}:/usr/sbin",
            "HOME": str(tmp_path),
        },
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )

    assert done.returncode == 0, done.stdout
