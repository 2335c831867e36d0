"""A real Ray cluster on this computer, with token authentication. It needs root.

Each node has namespaces of its own for its network, its processes, its name and its mounts. The
nodes meet on a bridge in one more namespace, and none has a route out. A node's disk is a folder of
its own, which it sees as `/tmp`, with its user's home in it. So it cannot see a test's project.
"""

import json
import os
import secrets
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.support.waiting import until

SOURCE = Path(__file__).parents[2] / "src"
ADDRESS = "10.77.0.1:6379"
DRIVER = "covey.machine.pool.ray_driver"
START_SECONDS = 180
START_ATTEMPTS = 4
BOOT = 'mount --bind "$0" /tmp && hostname "$1" && touch /tmp/booted && exec sh -c "$2"'
INIT = "while :; do sleep 3600 & wait; done"
"""The first process of a node. As a shell, it reaps orphans."""


class Node:
    def __init__(self, cluster, name, number, options):
        self.name, self.disk = name, cluster.folder / name
        self.is_alive = False
        self._cluster = cluster
        self._address = f"10.77.0.{number}"
        self._options = options
        self._port = None

    def command(self, *words, **variables):
        """A command line that runs `words` on this node, with the cluster's token."""
        settings = (f"{k}={v}" for k, v in (self._cluster.environment | variables).items())
        enter = ["nsenter", "--target", str(self._init.pid), "--net", "--mount", "--pid", "--uts"]
        return [*enter, "--", "env", "-i", *settings, *map(str, words)]

    def processes(self):
        """The `psutil.Process` of all that runs there."""
        own = _namespace_of(self._init) if self.is_alive else None
        return [it for it in psutil.process_iter() if own and _namespace_of(it) == own]

    def workers(self):
        """Those that are Covey's workers."""
        return self._running_with("--listener")

    def drivers(self):
        return self._running_with(DRIVER)

    def is_in_cluster(self):
        """A raylet ends once it learns that Ray has given its node up."""
        return bool(self._running_with("/raylet"))

    def start(self):
        """Also brings a dead node back, with its disk as it was.

        On a busy computer a raylet can give up, since it waits only briefly for Ray's own agents.
        """
        for _ in range(START_ATTEMPTS):
            self._boot()
            if self._start_ray():
                return
            self.kill()
        raise AssertionError((self.disk / "ray.log").read_text())

    def kill(self, wipe=False):
        """As a power cut: its neighbours hear nothing. With `wipe`, its disk is lost too."""
        if self.is_alive:
            self._cluster.ip(f"link delete {self._port}")
            self.is_alive = False
            self._init.kill()
            self._holder.wait()
        if wipe:
            shutil.rmtree(self.disk)

    def cut(self):
        """Pull its cable. Its processes go on."""
        self._cluster.ip(f"link set {self._port} down")

    def mend(self):
        self._cluster.ip(f"link set {self._port} up")

    def _boot(self):
        (self.disk / "home").mkdir(parents=True, exist_ok=True)
        (self.disk / "booted").unlink(missing_ok=True)
        spaces = ["--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
        self._holder = _hold([*spaces, "sh", "-c", BOOT, self.disk, self.name, INIT])
        until((self.disk / "booted").exists)
        (self._init,) = psutil.Process(self._holder.pid).children()
        self.is_alive = True
        self._port = f"port{secrets.token_hex(4)}"
        peer = f"peer name eth0 netns {self._init.pid}"
        self._cluster.ip(f"link add name {self._port} master switch up type veth {peer}")
        for line in ("link set lo up", f"addr add {self._address}/24 dev eth0", "link set eth0 up"):
            _run(self.command("ip", *line.split()))

    def _start_ray(self):
        ray = self._cluster.python.with_name("ray")
        own = [f"--node-ip-address={self._address}", f"--object-store-memory={80 * 2**20}"]
        own.append("--include-log-monitor=false")
        with (self.disk / "ray.log").open("wb") as log:
            started = subprocess.run(
                self.command(ray, "start", "--disable-usage-stats", *own, *self._options),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=START_SECONDS,
                start_new_session=True,  # Linux shares out the CPUs by session.
            )
        return started.returncode == 0

    def _running_with(self, ending):
        """The processes that have a word with this ending in their command."""
        return [it for it in self.processes() if _has_word(it, ending)]


class RayCluster:
    """A head that takes no work, and nodes `node1`, `node2`... with the label `name=NAME`.

    with RayCluster(components.python_with_extra("ray"), folder, nodes=2) as cluster:
        home.configure(machines={"pool": cluster.settings()})
        cluster.nodes["node1"].kill()       also .start(), .cut(), .mend(), .workers(), .disk

    The host stays outside, and runs its driver on the head.
    """

    def __init__(self, python, folder, nodes=2, cpus=1, has_token=True, addable=0):
        """With `addable`, Ray's autoscaler starts up to so many more nodes, on the head."""
        self.python, self.folder = python, folder
        self.environment = {
            "PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": "/tmp/home",
            "PYTHONPATH": SOURCE,
            "RAY_USAGE_STATS_ENABLED": "0",
            # Nobody reads these reports, and they cost much of two cores.
            "RAY_enable_metrics_collection": "0",
            "RAY_task_events_report_interval_ms": "0",
            "RAY_worker_niceness": "0",  # Or whatever else this computer does would starve them.
            "RAY_raylet_start_wait_time_s": str(START_SECONDS),
            "RAY_AUTH_MODE": "token" if has_token else "disabled",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        as_head = ["--head", "--port=6379", "--num-cpus=0", "--include-dashboard=false"]
        if addable:
            as_head.append(f"--autoscaling-config={self._prepare_autoscaler(addable)}")
        self.head = Node(self, "head", 1, as_head)
        self.nodes = {}
        for number in range(1, nodes + 1):
            name = f"node{number}"
            options = [f"--address={ADDRESS}", f"--num-cpus={cpus}", f"--labels=name={name}"]
            self.nodes[name] = Node(self, name, number + 1, options)

    def settings(self, **variables):
        """The table of a pool in this cluster. `variables` change the driver's environment."""
        driver = (self.python, "-m", DRIVER)
        return {"ray": "auto", "command": self.head.command(*driver, **variables)}

    def ip(self, line):
        _run(["nsenter", "--target", str(self._switch.pid), "--net", "ip", *line.split()])

    def _prepare_autoscaler(self, addable):
        """Ray's provider for its own tests takes the place of a cloud. Gives the file's path."""
        head = "ray.head.default"  # The provider expects this name and this id.
        head_id = "fffffffffffffffffffffffffffffffffffffffffffffffffff00000"
        self.environment |= {
            "RAY_FAKE_CLUSTER": "1",
            "RAY_enable_autoscaler_v2": "1",
            "RAY_NODE_TYPE_NAME": head,
            "RAY_CLOUD_INSTANCE_ID": head_id,
            "RAY_OVERRIDE_NODE_ID_FOR_TESTING": head_id,
            "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        }
        added = {"CPU": 1, "object_store_memory": 80 * 2**20}
        provider = {"type": "fake_multinode", "use_node_id_as_ip": True, "head_node_id": head_id}
        config = {
            "cluster_name": "test",
            "max_workers": addable,
            "provider": provider
            | {"disable_node_updaters": True, "disable_launch_config_check": True},
            "head_node_type": head,
            "available_node_types": {
                head: {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
                "added": {"resources": added, "node_config": {}, "max_workers": addable},
            },
        }
        # The provider needs a file of defaults, which Ray's wheel leaves out.
        lists = ("initialization", "setup", "head_setup", "worker_setup")
        defaults = {
            f"{name}_commands": [] for name in (*lists, "head_start_ray", "worker_start_ray")
        }
        defaults |= {"file_mounts": {}, "cluster_synced_files": [], "idle_timeout_minutes": 5}
        (package,) = self.python.parents[1].glob("lib/*/site-packages/ray")
        (package / "autoscaler/_private/fake_multi_node/example.yaml").write_text(
            json.dumps(defaults)
        )
        (self.folder / "head").mkdir(parents=True)
        (self.folder / "head/autoscaler.json").write_text(json.dumps(config))
        return "/tmp/autoscaler.json"

    def __enter__(self):
        self._switch = _hold(["--net", "sleep", "infinity"])
        try:
            # Until it has become `sleep`, it may still be in this computer's own network.
            until(lambda: psutil.Process(self._switch.pid).name() == "sleep")
            self.ip("link add name switch up type bridge")
            self.head.start()
            with ThreadPoolExecutor() as threads:
                list(threads.map(Node.start, self.nodes.values()))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in (*self.nodes.values(), self.head):
            node.kill()
        self._switch.kill()
        self._switch.wait()


def _hold(arguments):
    quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(["unshare", *arguments], env=_TOOLS, **quiet)


def _run(command):
    subprocess.run(command, check=True, env=_TOOLS)


def _namespace_of(process):
    try:
        return os.readlink(f"/proc/{process.pid}/ns/uts")
    except OSError:
        return None


def _has_word(process, ending):
    try:
        return any(it.endswith(ending) for it in process.cmdline()) and process.name() != "bwrap"
    except psutil.Error:
        return False


_TOOLS = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}
