"""A pool on a real Ray cluster: how a team's work scales, and how soon a session moves.

It needs root, and installs Ray at its first run. All nodes share this computer's cores, so a
command only holds its slot, by sleeping.
"""

import asyncio
import subprocess
import time

import tomlkit

from bench.rig import open_rig
from tests.real.components import Components
from tests.real.ray_cluster import RayCluster

NODES = 4
CHILDREN = 8
COMMAND_SECONDS = 30


async def measure():
    python = Components().python_with_extra("ray")
    async with open_rig() as rig:
        _make_repository(rig.project)
        with RayCluster(python, rig.home.parent / "ray", nodes=NODES) as cluster:
            every = cluster.settings() | {"idle": 0}
            pools = {"every": every, "one": every | {"labels": {"name": "node1"}}}
            with (rig.home / "config.toml").open("a") as config:
                config.write(tomlkit.dumps({"machines": pools}))
            async with rig.host() as covey:
                await covey.create(rig.project, machine="every")  # This starts the driver.
                on_four = await _team_seconds(rig, covey, "every")
                on_one = await _team_seconds(rig, covey, "one")
                moved = await _seconds_to_move(rig, covey, cluster)
    return {
        f"{CHILDREN} children with a command of {COMMAND_SECONDS} s, on one node, s": on_one,
        f"the same on {NODES} nodes, s": on_four,
        "times as fast": f"{on_one / on_four:.2f}",
        "from a node's death to the model's next request, s": moved,
    }


def _make_repository(project):
    (project / "a.txt").write_text("a\n")
    identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    for words in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Begin"]):
        subprocess.run(["git", *words], cwd=project, check=True)


async def _team_seconds(rig, covey, pool):
    started, spawned, finished = time.perf_counter(), 0, 0
    lead = await covey.create(rig.project, prompt="lead")
    while finished < CHILDREN:
        request = await rig.model.next(COMMAND_SECONDS * 4)
        if b"You work on a node" not in request.body:
            if spawned < CHILDREN:
                request.call("create_session", prompt="work", machine=pool)
                spawned += 1
            else:
                request.say("waiting")
        elif b'"tool_calls"' not in request.body:
            request.call("bash", command=f"sleep {COMMAND_SECONDS}; hostname > result")
        else:
            request.say("done")
            finished += 1
    answering = asyncio.create_task(_answer_all(rig))
    await lead.wait_idle()
    answering.cancel()
    return time.perf_counter() - started


async def _answer_all(rig):
    while True:
        (await rig.model.next()).say("done")


async def _seconds_to_move(rig, covey, cluster):
    session = await covey.create(rig.project, machine="every", prompt="work")
    (await rig.model.next()).call("bash", command="touch begun; sleep 600")
    pattern = f"home/.cache/covey-pool/*/seats/*/checkout/.covey/worktrees/{session.id}/begun"
    nodes = cluster.nodes.values()
    while not (busy := [node for node in nodes if any(node.disk.glob(pattern))]):  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    died = time.perf_counter()
    busy[0].kill()
    request = await rig.model.next(180)
    request.say("done")
    await session.wait_idle()
    return request.arrived - died
