"""Writes a sample home in today's format: `python -m tests.homes.write_sample NAME`.

Run it when a storage format is released. Never write an earlier one's sample again.
"""

import asyncio
import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from covey import Client
from covey.protocol.methods import goals, sessions, settings, tree
from covey.testing import Calls, Gate, Say, ScriptedModel, Think, call
from tests.homes.contents import PROJECT, SAMPLES, contents
from tests.support import ScriptedHome
from tests.support.cast import Cast, spawn

EXTENSION = """
def setup(covey):
    notes = covey.state("sample.note.v1", str)

    @covey.command("note")
    async def note(ctx, args: str) -> str:
        if args:
            await notes.append(ctx, args)
        return await notes.latest(ctx)
"""


async def live_a_little(covey, cast):
    write = call("write", path="greeting.txt", content="你好\n")
    todo = call("todo", todos=[{"text": "Greet", "state": "done"}])
    cast.role("greeting", Calls(Think("Hm."), write, todo), "Written.", "Written again.")
    brancher = await covey.create(PROJECT, key="sample")
    await brancher.run("write a greeting")
    await covey.call(tree.SessionRetry(brancher.id))
    await brancher.wait_idle()
    await covey.call(sessions.SessionCommand(brancher.id, "note", "remember me"))
    await covey.call(sessions.SessionUpdate(brancher.id, pinned=True))
    await covey.call(tree.SessionFork(brancher.id))

    cast.role("lead", spawn("worker"))
    lead = await covey.create(PROJECT)
    await covey.call(goals.GoalSet(lead.id, "lead", check="true"))
    await lead.wait_idle()

    gate = Gate()
    cast.role("slowly", Say("Half", gate))
    stopped = await covey.create(PROJECT, prompt="go slowly")
    await gate.reached()
    await stopped.prompt("a held input")
    await stopped.cancel()
    await covey.call(settings.RuleAdd("deny", "bash(rm *)"))


async def write(name, folder):
    async with ScriptedModel() as model:
        home = ScriptedHome(folder / "home", model.base_url, "anthropic")
        (home.path / "extensions").mkdir()
        (home.path / "extensions/notes.py").write_text(EXTENSION)
        async with Client.embedded(home.path) as covey:
            await live_a_little(covey, Cast(model))
            expected = await contents(covey)
    (home.path / "expected.json").write_text(json.dumps(expected))
    with tarfile.open(SAMPLES / f"{name}.tar.gz", "x:gz") as archive:
        archive.add(home.path, ".")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=temporary)
        PROJECT.mkdir()
        try:
            asyncio.run(write(sys.argv[1], Path(temporary)))
        finally:
            shutil.rmtree(PROJECT)
