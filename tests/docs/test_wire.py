"""The `curl` examples, against a host on another port than the manual's."""

import asyncio
import json
import shutil

import pytest

from covey.protocol.methods.sessions import SessionDelete, SessionList
from covey.testing import Calls, call
from tests.docs.manual import runs
from tests.docs.running import bash, masked
from tests.support import eventually

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")


@runs("api.md", url="COVEY_URL=", token="COVEY_TOKEN=", curl="/session.list", answer="server-resp")
async def test_a_new_token_calls_a_method(door, url, token, curl, answer):
    printed = await asyncio.to_thread(bash, url.replace("4680", str(door.port)), token, curl)
    assert json.loads(printed) == json.loads(answer)


@runs("api.md", curl="/api/events", stream=": beat")
async def test_the_stream_looks_as_shown(client, project, curl, stream):
    session = await client.create(project)
    cursor = (await client.call(SessionList())).cursor
    await client.call(SessionDelete(session.id))
    line = curl.replace("ID,ID", session.id).replace("CURSOR", cursor)
    process = await asyncio.create_subprocess_shell(f"exec {line}", stdout=asyncio.subprocess.PIPE)
    try:
        printed = await process.stdout.readuntil(b": beat")
    finally:
        process.kill()
        await process.communicate()
    assert masked(printed.decode()) == masked(stream)


@runs("api.md", curl="/api/respond")
async def test_an_approval_is_answered(client, model, project, curl):
    model.script(Calls(call("write", path="allowed", content="")), "Done.")
    session = await client.create(project, mode="ask", prompt="Write it")

    async def asks():
        return (await session.summary()).asks

    (ask,) = await eventually(asks)
    printed = await asyncio.to_thread(bash, curl.replace("ASK", ask.ask_id))
    assert json.loads(printed) == {"accepted": True}
    await session.wait_idle()
    assert (project / "allowed").exists()
