"""The storm of `tests/chaos`, with a real sshd and a real Ray cluster."""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from covey.machine.link import SILENCE_SECONDS
from tests.chaos.sites import PoolSite, Site, kill_all
from tests.chaos.weather import FAULTS, check, weather  # noqa: F401
from tests.real.ray_cluster import START_SECONDS, RayCluster
from tests.real.ssh_machine import SshMachine
from tests.support import until

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(os.geteuid() != 0, reason="Only root can make the machines' networks."),
    pytest.mark.timeout(900 + 60 * FAULTS),
]

ONE_OF_EACH = 6
ONE_ROUND_ON_RAY = 10
RAY_SETTINGS = {
    "RAY_health_check_period_ms": 1000,
    "RAY_health_check_timeout_ms": 3000,
    "RAY_health_check_failure_threshold": 4,
    "RAY_raylet_start_wait_time_s": 40,  # So a failed start soon says so.
}
RAY_GIVES_UP_SECONDS = 20
"""By those settings. With its own, Ray takes over a minute, which `test_ray.py` covers."""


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
    """The storm goes on while a node is out, so faults overlap. One node is always left."""

    lease = 20
    patience = 90
    longest_life = 16
    """Each session costs a Ray actor and a worker, so less work is done between two faults."""
    shares = (("cut links", 3), ("killed workers", 3))

    def __init__(self, project, home, cluster, witness):
        super().__init__(project, witness)
        self._head = cluster.head
        self._nodes = list(cluster.nodes.values())
        self._threads = ThreadPoolExecutor()
        self._outages = {}
        home.configure(machines={"pool": cluster.settings() | {"lease": self.lease, "idle": 1}})

    def faults(self, web):
        return {
            "cut links": lambda dice: self._take_out(dice, _cut, dice.uniform(1, 4)),
            "killed drivers": lambda dice: kill_all(until(self._head.drivers, self.patience)),
            "killed workers": lambda dice: kill_all(self._busy_node(dice).workers()),
            "killed nodes": lambda dice: self._take_out(dice, _reboot, dice.random() < 0.5),
            "nodes that return": lambda dice: self._take_out(dice, _cut_until_dead),
        }

    def workers(self):
        return [worker for node in self._nodes for worker in node.workers()]

    def close(self):
        self._threads.shutdown()
        super().close()

    def _take_out(self, dice, outage, *arguments):
        until(lambda: len(self._nodes_in_service()) > 1, START_SECONDS)
        node = self._busy_node(dice)
        self._outages[node] = self._threads.submit(outage, node, *arguments)

    def _busy_node(self, dice):
        """A fault counts only if it hits a worker."""

        def busy():
            return [node for node in self._nodes_in_service() if node.workers()]

        return dice.choice(until(busy, 4 * self.patience))

    def _nodes_in_service(self):
        """It also restarts a node that Ray has given up unasked, as it may on a busy computer."""
        for node in self._nodes:
            if node in self._outages and self._outages[node].done():
                self._outages.pop(node).result()
            if node not in self._outages and not node.is_in_cluster():
                self._outages[node] = self._threads.submit(_reboot, node)
        return [node for node in self._nodes if node not in self._outages]


def _cut(node, seconds):
    node.cut()
    time.sleep(seconds)
    node.mend()


def _cut_until_dead(node):
    """Ray gives the node up, and does not take it back. So in the end it is started anew."""
    _cut(node, RAY_GIVES_UP_SECONDS)
    time.sleep(5)
    _reboot(node)


def _reboot(node, wipe=False):
    node.kill(wipe=wipe)
    node.start()


async def test_over_ssh(weather, project, home, scratch):  # noqa: F811
    with SshMachine(scratch / "box", project, hidden=home.path) as box:
        site = SshSite(project, home, box)
        check(await weather(site, max(FAULTS, ONE_OF_EACH)), site)


async def test_on_ray(weather, components, project, home, scratch):  # noqa: F811
    cluster = RayCluster(components.python_with_extra("ray"), scratch / "cluster", nodes=3, cpus=2)
    cluster.environment |= RAY_SETTINGS
    # The witness cannot be in /tmp, where each node has its own disk.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as outside, cluster:
        site = RaySite(project, home, cluster, Path(outside, "ledger.txt"))
        check(await weather(site, max(FAULTS, ONE_ROUND_ON_RAY)), site)
