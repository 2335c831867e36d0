"""What a folder's own network costs: a command, a download, and what an idle folder keeps."""

import asyncio
import os
from statistics import median

from bench.rig import open_rig
from bench.steps import step_gaps

MEGABYTES = 1_000
ROUNDS = 5
ALIAS = "127.1"
"""The proxy takes this for another host's name, and it leads to loopback with no look-up."""


async def measure():
    async with open_rig() as rig, await asyncio.start_server(_send, "127.0.0.1") as server:
        port, config = server.sockets[0].getsockname()[1], rig.home / "config.toml"
        base = config.read_text()
        settings = {"open": "sandbox.network = true", "own": f'sandbox.hosts = ["{ALIAS}"]'}
        gaps, speeds = {name: [] for name in settings}, {name: [] for name in settings}
        async with rig.host() as covey:
            for _ in range(ROUNDS):  # They take turns, so that a busy moment hits both.
                for name, setting in settings.items():
                    config.write_text(base + setting)
                    gaps[name] += await step_gaps(
                        rig, covey, "auto", 40, "bash", command=": {step}"
                    )
                    speeds[name].append(await _download(rig, covey, port, name == "own"))
            own = os.readlink("/proc/self/ns/net")
            children = rig.process.children(recursive=True)
            left = [each for each in children if os.readlink(f"/proc/{each.pid}/ns/net") != own]
    return {
        "more for a command, ms": median(gaps["own"]) - median(gaps["open"]),
        "direct download, MB/s": median(speeds["open"]),
        "download through the proxy, MB/s": median(speeds["own"]),
        "processes left for an idle folder": len(left),
    }


async def _send(reader, writer):
    await reader.readuntil(b"\r\n\r\n")
    writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (MEGABYTES * 10**6))
    for _ in range(MEGABYTES):
        writer.write(bytes(10**6))
        await writer.drain()
    writer.close()


async def _download(rig, covey, port, is_proxied):
    tunnel = f"-p --noproxy '' --connect-to ::{ALIAS}:" if is_proxied else ""
    command = f"curl -sSf {tunnel} -o /dev/null -w '%{{speed_download}}' 127.0.0.1:{port} > speed"
    session = await covey.create(rig.project, mode="auto", prompt="go")
    (await rig.model.next()).call("bash", command=command)
    (await rig.model.next()).say("done")
    await session.wait_idle()
    return float((rig.project / "speed").read_text()) / 10**6
