"""What a folder's own network costs: a command, a download, and what an idle folder keeps."""

import asyncio
import os
from itertools import product
from statistics import median

from bench.rig import open_rig

MEGABYTES = 1_000
DOWNLOADS = 5
STEPS = 300
ALIAS = "127.1"
"""The proxy takes this for another host's name, and it leads to loopback with no look-up."""


async def measure():
    """The two networks take turns, so that a busy moment hits both."""
    async with open_rig() as rig, await asyncio.start_server(_send, "127.0.0.1") as server:
        port, config = server.sockets[0].getsockname()[1], rig.home / "config.toml"
        base = config.read_text()
        settings = {"open": "sandbox.network = true", "own": f'sandbox.hosts = ["{ALIAS}"]'}
        gaps, speeds = {name: [] for name in settings}, {name: [] for name in settings}
        async with rig.host() as covey:
            sessions, requests = [], {}
            for name, setting in settings.items():  # A turn keeps the settings of its start.
                config.write_text(base + setting)
                (rig.project / name).mkdir()
                sessions.append(await covey.create(rig.project / name, mode="auto", prompt="go"))
                requests[name] = await rig.model.next()
            for step, name in product(range(STEPS), settings):
                ended = requests[name].call("bash", command=f"echo {step}")
                requests[name] = await rig.model.next()
                gaps[name].append((requests[name].arrived - ended) * 1000)
            for count, name in product(range(DOWNLOADS), settings):
                requests[name].call("bash", command=_download(port, count, name == "own"))
                requests[name] = await rig.model.next()
                speeds[name].append(float((rig.project / name / str(count)).read_text()) / 10**6)
            for session, request in zip(sessions, requests.values(), strict=True):
                request.say("done")
                await session.wait_idle()
            own = os.readlink("/proc/self/ns/net")
            children = rig.process.children(recursive=True)
            left = [each for each in children if os.readlink(f"/proc/{each.pid}/ns/net") != own]
    return {
        "a command with the machine's network, ms": median(gaps["open"]),
        "more with the folder's, ms": median(gaps["own"]) - median(gaps["open"]),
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


def _download(port, file, is_proxied):
    tunnel = f"-p --noproxy '' --connect-to ::{ALIAS}:" if is_proxied else ""
    return f"curl -sSf {tunnel} -o /dev/null -w '%{{speed_download}}' 127.0.0.1:{port} > {file}"
