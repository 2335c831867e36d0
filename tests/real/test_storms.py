"""The storm of `tests/chaos`, with a real sshd and a real Ray cluster."""

import os
import tempfile
import time
from pathlib import Path

import pytest

from covey.machine.link import SILENCE_SECONDS
from tests.chaos.sites import PoolSite, Site, kill_all
from tests.chaos.weather import FAULTS, check, weather  # noqa: F401
from tests.real.ray_cluster import RayCluster
from tests.real.ssh_machine import SshMachine

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(os.geteuid() != 0, reason="Only root can make the machines' networks."),
    pytest.mark.timeout(900 + 60 * FAULTS),
]

ONE_OF_EACH = 6
RAY_GIVES_UP_SECONDS = 35


class SshSite(Site):
    machine = "box"
    lease = 20

    def __init__(self, project, home, box):
        super().__init__(project)
        self._box = box
        self.disks["box"] = box.disk
        home.configure(machines={"box": {"command": box.command(), "lease": self.lease}})

    def faults(self, web):
        return {
            "dropped logins": lambda dice: kill_all(self._box.logins()),
            "cut links": lambda dice: self._cut(lambda: time.sleep(self._some_seconds(dice))),
            "killed workers": lambda dice: kill_all(self.workers()),
            "killed nodes": lambda dice: (self._box.kill(), self._box.start()),
            "hosts killed in a cut": lambda dice: self._cut(web.restart),
        }

    def workers(self):
        return self._box.workers()

    def _some_seconds(self, dice):
        """TCP rides out the first, Covey notices the second, and the third outlasts the lease."""
        return dice.choice([1, SILENCE_SECONDS + 1, SILENCE_SECONDS + 1, self.lease + 3])

    def _cut(self, meanwhile):
        self._box.cut()
        meanwhile()
        self._box.mend()


class RaySite(PoolSite):
    lease = 20
    patience = 90

    def __init__(self, project, home, cluster, witness):
        super().__init__(project, witness)
        self._nodes = list(cluster.nodes.values())
        home.configure(machines={"pool": cluster.settings() | {"lease": self.lease, "idle": 1}})

    def faults(self, web):
        return {
            "cut links": self._cut,
            "killed workers": lambda dice: kill_all(self._busy_node(dice).workers()),
            "killed nodes": self._kill_node,
            "nodes that return": self._cut_until_dead,
        }

    def workers(self):
        return [worker for node in self._nodes for worker in node.workers()]

    def _busy_node(self, dice):
        return dice.choice([node for node in self._nodes if node.workers()] or self._nodes)

    def _cut(self, dice):
        node = self._busy_node(dice)
        node.cut()
        time.sleep(dice.uniform(1, 4))
        node.mend()

    def _kill_node(self, dice):
        _reboot(self._busy_node(dice), wipe=dice.random() < 0.5)

    def _cut_until_dead(self, dice):
        """Ray gives the node up, and does not take it back. So in the end it is started anew."""
        node = self._busy_node(dice)
        node.cut()
        time.sleep(RAY_GIVES_UP_SECONDS)
        node.mend()
        time.sleep(5)
        _reboot(node)


def _reboot(node, wipe=False, attempts=4):
    """On a busy computer a raylet can give up, since it waits only briefly for Ray's own agents."""
    node.kill(wipe=wipe)
    try:
        node.start()
    except AssertionError:
        if attempts == 1:
            raise
        _reboot(node, attempts=attempts - 1)


async def test_over_ssh(weather, project, home, scratch):  # noqa: F811
    with SshMachine(scratch / "box", project, hidden=home.path) as box:
        site = SshSite(project, home, box)
        check(await weather(site, max(FAULTS, ONE_OF_EACH)), site)


async def test_on_ray(weather, components, project, home, scratch):  # noqa: F811
    cluster = RayCluster(components.python_with_extra("ray"), scratch / "cluster", nodes=2, cpus=2)
    cluster.environment["RAY_raylet_start_wait_time_s"] = "40"  # So a failed start soon says so.
    # The witness cannot be in /tmp, where each node has its own disk.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as outside, cluster:
        site = RaySite(project, home, cluster, Path(outside, "ledger.txt"))
        check(await weather(site, max(FAULTS, ONE_OF_EACH)), site)
