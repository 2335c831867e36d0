"""Writes a home that was killed in mid-work: `python -m tests.homes.write_killed_sample NAME`.

The archive holds the home, its repository, an export of each session, and the sessions' logs.
Run it when a storage format is released. Never write an earlier one's sample again.
"""

import asyncio
import io
import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from PIL import Image

from covey.protocol.methods.sessions import Attachment, SessionPrompt
from covey.testing import Calls, Gate, Say, ScriptedModel, call
from tests.homes.contents import REPOSITORY, SAMPLES
from tests.support import Cli, ScriptedHome, eventually
from tests.support.cast import Cast, spawn
from tests.support.web import WebHost
from tests.worktrees.repositories import commit, git


def picture(colour):
    file = io.BytesIO()
    Image.new("RGB", (8, 8), colour).save(file, "PNG")
    return file.getvalue()


def write_file(path, content):
    return Calls(call("write", path=path, content=content))


async def start_work(covey, cast):
    """Leaves an ask, a running command, and a child in a worktree in the middle of a reply."""
    look = Calls(call("read", path="logo.png"), call("read", path="colour.txt"))
    cast.role("painter", look, write_file("colour.txt", "red\n"), "Painted.")
    painter = await covey.create(REPOSITORY, title="painter")
    attached = [Attachment("wish.png", picture("red"))]
    await covey.call(SessionPrompt(painter.id, "painter", attachments=attached))
    await painter.wait_idle()

    cast.role("asker", write_file("asked.txt", "allowed\n"))
    asker = await covey.create(REPOSITORY, title="asker", mode="ask", prompt="asker")

    async def asks():
        return (await asker.summary()).asks

    await eventually(asks)

    gate = Gate()
    cast.role("lead", spawn("builder", worktree=True, title="builder"), "Waiting.")
    cast.role("builder", write_file("built.txt", "built\n"), Say("Half", gate))
    lead = await covey.create(REPOSITORY, title="lead", prompt="lead")
    await gate.reached()

    async def is_waiting():
        return await lead.status() == "waiting_for_children"

    await eventually(is_waiting)

    cast.role("runner", Calls(call("bash", command="echo once >> ran.txt; sleep 600")))
    runner = await covey.create(REPOSITORY, title="runner", prompt="runner")
    await eventually((REPOSITORY / "ran.txt").exists)
    await runner.prompt("a queued input")


async def drive(web, cast):
    async with web.connect() as covey:
        await start_work(covey, cast)


def write(sample, cli, model):
    git(REPOSITORY, "init", "--template=", "--initial-branch=main")
    (REPOSITORY / "logo.png").write_bytes(picture("blue"))
    commit(REPOSITORY, {"colour.txt": "blue\n"})
    ScriptedHome(sample / "home", model.base_url, "anthropic")
    web = WebHost(cli).start()
    asyncio.run(drive(web, Cast(model)))

    (sample / "exports").mkdir()
    logs = {}
    for summary in web.call("session.list")["sessions"]:
        session_id = summary["sessionId"]
        logs[session_id] = web.call("session.log", sessionId=session_id)["events"]
        export = sample / "exports" / f"{session_id}.jsonl"
        cli("sessions", "export", session_id, "-o", export).check_returncode()
    (sample / "logs.json").write_text(json.dumps(logs))
    web.kill()


def main(name, folder):
    sample, path = folder / "sample", os.environ["PATH"]
    os.environ.clear()
    os.environ.update(PATH=path, HOME=str(folder), COVEY_HOME=str(sample / "home"))
    cli = Cli(REPOSITORY, folder / "processes")
    REPOSITORY.mkdir()
    try:
        with ScriptedModel().in_thread() as model:
            write(sample, cli, model)
        with tarfile.open(SAMPLES / f"{name}.tar.gz", "x:gz") as archive:
            archive.add(sample, ".")
            archive.add(REPOSITORY, "repository")
    finally:
        cli.close()
        shutil.rmtree(REPOSITORY)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
