"""31 children of three requests each under one limit, and a person who asks in the middle."""

import asyncio
import math
import tempfile
import time
from pathlib import Path

from bench.rig import Rig, milliseconds
from covey.protocol.methods.sessions import SessionList
from covey.testing import Calls, HttpError, Say, ScriptedModel, call

CHILDREN, STEPS = 31, 3
PER_SECOND = 2
PERSON_ASKS_AFTER = 15
STAGGER = 20
"""Runs mostly wait, so they overlap. But their starts would compete for the processor."""


class Bucket:
    """Refills steadily, and holds `size` requests."""

    def __init__(self, size):
        self._size = self._room = size
        self._counted_at = time.monotonic()

    def wait(self):
        """None if a request is served now, else the seconds until one would be."""
        now = time.monotonic()
        self._room = min(self._size, self._room + (now - self._counted_at) * PER_SECOND)
        self._counted_at = now
        if self._room < 1:
            return (1 - self._room) / PER_SECOND
        self._room -= 1
        return None


class Window:
    """Serves a fixed number of requests in any stretch of `seconds`."""

    def __init__(self, seconds):
        self._seconds = seconds
        self._served = []

    def wait(self):
        now = time.monotonic()
        self._served = [at for at in self._served if at > now - self._seconds]
        if len(self._served) >= self._seconds * PER_SECOND:
            return self._served[0] + self._seconds - now
        self._served.append(now)
        return None


async def measure():
    limits = {"bucket of 2": (Bucket, 2), "bucket of 1": (Bucket, 1), "window of 5 s": (Window, 5)}
    runs = {}
    for name, (kind, size) in limits.items():
        for tells in (True, False):
            label = f"{name}, {'with' if tells else 'no'} Retry-After"
            runs[label] = asyncio.create_task(_run(kind(size), tells))
            await asyncio.sleep(STAGGER)
    return dict(zip(runs, await asyncio.gather(*runs.values()), strict=True))


async def _run(limit, tells):
    served, refused = [], []

    def answer(request):
        if (wait := limit.wait()) is not None:
            refused.append(time.monotonic())
            return HttpError(429, headers={"Retry-After": str(math.ceil(wait))} if tells else {})
        served.append(time.monotonic())
        if request.user_texts[0] == "lead":
            children = [call("create_session", prompt=f"task {n}") for n in range(CHILDREN)]
            return Calls(*children) if len(request.messages) == 1 else Say("Noted.")
        step = 1 + sum(message.role == "tool" for message in request.messages)
        is_done = step == STEPS or request.user_texts[0] == "person"
        return Say("Done.") if is_done else Calls(call("glob", pattern=f"*.{step}"))

    with tempfile.TemporaryDirectory() as folder:
        async with ScriptedModel() as model:
            model.respond(answer)
            rig = Rig(Path(folder).resolve(), model)
            async with rig.host() as covey:
                lead = await covey.create(rig.project, prompt="lead")
                await asyncio.sleep(PERSON_ASKS_AFTER)
                person = await covey.create(rig.project)
                answered = await milliseconds(person.run("person"))
                await lead.wait_idle()
                children = (await covey.call(SessionList(parent_id=lead.id))).sessions
    assert [child.last_outcome for child in children] == ["completed"] * CHILDREN
    ratio = (served[-1] - served[0]) / (len(served) / PER_SECOND)
    return (
        f"{ratio:.2f} times what the limit allows, {len(refused)} refused and {len(served)} "
        f"served, the person answered in {answered / 1000:.1f} s"
    )
