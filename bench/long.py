"""Does a turn cost only what its live context does? Many images, and many compacted turns."""

import asyncio
import io
import os

import PIL.Image

from bench.rig import open_rig
from covey.protocol.methods.sessions import Attachment, SessionPrompt

IMAGES = 100
IMAGE_SIDE = 483
"""Of noise, which makes a PNG of 0.7 MB."""

MARKS = (50, 5_000)
TURNS_MEASURED = 100
"""From each mark on. That is several rounds of filling the window and compacting it."""
WINDOW = 32_000
REPLY = "A sentence of the reply, which has a hundred like it. " * 100


STEP_MARKS = (100, 2_000)


async def measure():
    return await _images() | await _turns() | await _one_long_turn()


async def _images():
    """The window is so large that no compaction takes the images away."""
    attached = largest = 0
    async with open_rig() as rig, rig.host() as covey:
        session = await covey.create(rig.project)
        for _ in range(IMAGES):
            image = _noise()
            attached += len(image)
            attachments = [Attachment("noise.png", image)]
            await covey.call(SessionPrompt(session.id, "Look.", attachments=attachments))
            request = await rig.model.next()
            largest = max(largest, len(request.body))
            request.say("Seen.")
            await session.wait_idle()
        on_disk = sum(file.stat().st_size for file in rig.home.rglob("*") if file.is_file())
        label = f"{IMAGES} images of {attached / IMAGES / 1e6:.1f} MB"
        return {
            f"{label}, peak MiB": rig.peak_mebibytes,
            f"{label}, times their size on disk": f"{on_disk / attached:.2f}",
            f"{label}, largest request, MB": largest / 1e6,
        }


def _noise():
    file = io.BytesIO()
    pixels = os.urandom(IMAGE_SIDE * IMAGE_SIDE * 3)
    PIL.Image.frombytes("RGB", (IMAGE_SIDE, IMAGE_SIDE), pixels).save(file, "PNG")
    return file.getvalue()


async def _turns():
    """The time is the host's processor time, which other work on the machine hardly changes."""
    figures = {}
    async with open_rig(WINDOW) as rig, rig.host() as covey:
        session = await covey.create(rig.project)
        answering = asyncio.create_task(_answer(rig.model))
        turns = 0
        for mark in MARKS:
            await _run(session, mark - turns)
            before = rig.cpu_seconds
            await _run(session, TURNS_MEASURED)
            turns = mark + TURNS_MEASURED
            figures[f"turn {mark:,}, ms of CPU"] = (
                (rig.cpu_seconds - before) * 1000 / TURNS_MEASURED
            )
            figures[f"turn {mark:,}, peak MiB"] = rig.peak_mebibytes
        answering.cancel()
    return figures


async def _one_long_turn():
    figures = {}
    async with open_rig(WINDOW * 4) as rig, rig.host() as covey:
        session = await covey.create(rig.project)
        await session.prompt("Read on.")
        for step in range(1, STEP_MARKS[-1] + 1):
            while b'"tools":' not in (request := await rig.model.next()).body:
                request.say("A summary.")
            (rig.project / "a.txt").write_text(f"A line that is read in step {step}.\n" * 600)
            request.call("read", path="a.txt")
            if step in STEP_MARKS:
                figures[f"step {step:,} of one turn, peak MiB"] = rig.peak_mebibytes
        await session.cancel()
    return figures


async def _run(session, turns):
    for _ in range(turns):
        reply = await session.run("Go on.")
        assert reply.outcome == "completed", reply


async def _answer(model):
    while True:
        request = await model.next()
        request.say(REPLY if b'"tools":' in request.body else "A summary.")
