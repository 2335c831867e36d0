"""A pool on a real Ray cluster of three nodes, whose disks are apart from the host's."""

import asyncio
import subprocess
from functools import partial
from pathlib import Path

import pytest

from covey.protocol.errors import CoveyError
from covey.protocol.events import ToolResult
from covey.protocol.methods.machines import MachineList, MachineTest
from covey.protocol.methods.sessions import SessionPrompt
from covey.protocol.methods.worktrees import WorktreeMerge
from covey.testing import Calls, call
from tests.real.ray_cluster import RayCluster
from tests.support import eventually, history
from tests.support.web import WebHost
from tests.worktrees.repositories import commit, git

pytestmark = pytest.mark.real

HELD = "hostname >> runs; until [ -e go ]; do sleep 0.1; done; echo done"
soon = partial(eventually, timeout=180)


@pytest.fixture(scope="module")
def python(components):
    return components.python_with_extra("ray")


@pytest.fixture(scope="module")
def running(python, tmp_path_factory):
    with RayCluster(python, tmp_path_factory.mktemp("ray")) as cluster:
        yield cluster


@pytest.fixture
def cluster(running, home, project):
    git(project, "init", "-b", "main")
    commit(project, {"a.txt": "a\n", ".gitignore": "*.log\n"})
    settings = running.settings() | {"idle": 0}
    home.configure(machines={"pool": settings}, worktree={"setup": "hostname > made.log"})
    return running


def bash(command):
    return Calls(call("bash", command=command))


async def finish(covey, session):
    async def is_idle():
        return await session.status() == "idle"

    await soon(is_idle)
    assert (await session.summary()).last_outcome == "completed", await history(covey, session.id)
    return await history(covey, session.id, ToolResult)


async def held_on(cluster, session, but=None):
    """The node on which a session's `HELD` runs, and its worktree on that node's disk."""
    pattern = f"home/.cache/covey-pool/*/seats/*/checkout/.covey/worktrees/{session.id}/runs"

    def found():
        nodes = (node for node in cluster.nodes.values() if node is not but)
        return next(((node, it.parent) for node in nodes for it in node.disk.glob(pattern)), None)

    return await soon(found)


async def pool_of(covey):
    return (await covey.call(MachineList(connect=True))).machines[0].pool


async def all_is_given_back(covey, cluster):
    async def are_free():
        return sum(node.free.cpus for node in (await pool_of(covey)).nodes) == len(cluster.nodes)

    await soon(are_free)
    await soon(lambda: not any(node.workers() for node in cluster.nodes.values()))


async def test_ray_places_and_queues_through_a_restart(cluster, cli, cast, project, home):
    home.configure(machines={"second": cluster.settings() | {"labels": {"name": "node2"}}})
    look = "hostname; env | grep -c ^RAY_; cat a.txt"
    for name in ("one", "two"):
        cast.role(name, bash(HELD))
    cast.role("three", bash(f"echo new > new; {look}"))
    web = WebHost(cli).start()
    async with web.connect() as covey:
        two = await covey.create(project, machine="second", prompt="two")
        node, twos = await held_on(cluster, two)
        assert node.name == "node2"
        one = await covey.create(project, machine="pool", prompt="one")
        _, ones = await held_on(cluster, one)
        three = await covey.create(project, machine="pool", prompt="three")

        async def in_line():
            return (await pool_of(covey)).in_line

        assert await soon(in_line) == [three.id]

    web.restart()
    (ones / "go").touch()
    async with web.connect() as covey:
        one, two, three = (covey.session(it.id) for it in (one, two, three))
        assert [result.text for result in await finish(covey, one)] == ["done"]
        assert (await finish(covey, three))[0].text.split() == ["node1", "0", "a"]
        await covey.call(WorktreeMerge(three.id))
        assert (project / "new").read_text() == "new\n"
        (twos / "go").touch()
        await finish(covey, two)
        assert (Path((await two.summary()).cwd) / "runs").read_text() == "node2\n"
    web.stop()
    await soon(lambda: not any(node.workers() for node in cluster.nodes.values()))


async def test_a_session_outlives_a_death_and_a_return(cluster, covey, cast, project):
    show = bash("cat made.log kept; git log -1 --format=%s")
    cast.role("work", bash("echo kept > kept; git add kept; git commit -qm Kept"), bash(HELD), show)
    session = await covey.create(project, machine="pool", prompt="work")
    first, _ = await held_on(cluster, session)
    await asyncio.to_thread(first.kill)
    _, cut, shown = await finish(covey, session)
    (second,) = set(cluster.nodes.values()) - {first}
    assert cut.state == "unknown"
    assert shown.text.split() == [second.name, "kept", "Kept"]
    assert any(f"Lost with the old copy on {first.name}" in it for it in cast.heard("work"))

    # The second node is only cut off, so its command goes on, and changes its stale copy.
    await asyncio.to_thread(first.start)
    cast.role("work", bash(f"{HELD}; touch late"), bash("hostname; ls"))
    await covey.call(SessionPrompt(session.id, "Again"))
    _, stale = await held_on(cluster, session, but=first)
    second.cut()
    (stale / "go").touch()
    await soon((stale / "late").exists)
    listed = (await finish(covey, session))[-1].text.split()
    assert listed == [first.name, "a.txt", "kept", "made.log"]
    second.mend()
    await soon(lambda: not second.workers())
    assert not (Path((await session.summary()).cwd) / "late").exists()

    await asyncio.to_thread(second.kill)
    await asyncio.to_thread(second.start)
    await all_is_given_back(covey, cluster)


async def test_what_cannot_work_is_refused(cluster, covey, home, project):
    stranger = cluster.settings(RAY_AUTH_TOKEN="0" * 64)
    home.configure(machines={"stranger": stranger, "large": cluster.settings() | {"gpus": 1}})
    with pytest.raises(CoveyError, match="token is missing or wrong"):
        await covey.call(MachineTest("stranger"))
    with pytest.raises(CoveyError, match="No node of the pool large has 1 CPU, 1 GPU"):
        await covey.create(project, machine="large")


def test_a_host_on_the_head_needs_no_command(cluster):
    command = cluster.head.command(cluster.python, "-m", "covey", "machine", "add-pool", "pool")
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "node1  1 of 1 CPUs free" in done.stdout


async def test_a_cluster_without_a_token_is_refused(python, covey, home, tmp_path):
    with RayCluster(python, tmp_path, nodes=0, has_token=False) as cluster:
        home.configure(machines={"pool": cluster.settings()})
        with pytest.raises(CoveyError, match="asks for no token"):
            await covey.call(MachineTest("pool"))


async def test_ray_adds_a_node_or_says_that_it_cannot(python, covey, cast, home, project, tmp_path):
    git(project, "init", "-b", "main")
    commit(project, {"a.txt": "a\n"})
    with RayCluster(python, tmp_path, nodes=0, addable=1) as cluster:
        large = cluster.settings() | {"cpus": 4, "memory": 0.5, "labels": {"disk": "fast"}}
        home.configure(machines={"pool": cluster.settings(), "large": large})
        refused = await (await covey.create(project, machine="large")).run("work")
        assert "Ray's autoscaler can add none" in refused.error.message

        for name in ("one", "two"):
            cast.role(name, bash("cat a.txt"))
        sessions = [await covey.create(project, machine="pool", prompt=it) for it in ("one", "two")]
        for session in sessions:
            assert [result.text for result in await finish(covey, session)] == ["a"]
