"""Images are stored once, outside the events, and old ones leave the request."""

import base64
import io
import json
import random
import sqlite3
from contextlib import closing

import msgspec
import PIL.Image
import pytest

from covey import Client
from covey.protocol import events as ev
from covey.protocol.methods import sessions as api
from covey.protocol.methods.host import HostBackup
from covey.protocol.methods.tree import SessionEdit, SessionFork
from covey.store import images as stored_images
from covey.store.schema import MIGRATIONS, migrate
from covey.testing import Calls, Gate, Say, call
from tests.support import history


def png(seed, side=64):
    file = io.BytesIO()
    pixels = random.Random(seed).randbytes(side * side * 3)
    PIL.Image.frombytes("RGB", (side, side), pixels).save(file, "PNG", compress_level=0)
    return file.getvalue()


async def attach(covey, session, *images):
    attachments = [api.Attachment(f"{n}.png", image) for n, image in enumerate(images)]
    await covey.call(api.SessionPrompt(session.id, "Look.", attachments=attachments))


async def show(covey, session, *images):
    await attach(covey, session, *images)
    await session.wait_idle()


def decoded(images):
    return [base64.b64decode(image.data) for image in images]


def rows(database, query):
    with closing(sqlite3.connect(database)) as db:
        return [value for (value,) in db.execute(query)]


def stored(home):
    return rows(home.path / "covey.db", "SELECT content FROM images ORDER BY rowid")


async def log_of(covey, session_id):
    events = []
    while True:
        page = await covey.call(api.SessionLog(session_id, after=len(events)))
        events += page.events
        if not page.has_more:
            return events


async def test_an_image_is_stored_once_and_goes_with_its_last_session(
    covey, home, model, session, project, use_tool, tmp_path
):
    model.respond(lambda request: "Seen.")
    (project / "a.png").write_bytes(png(1))
    await show(covey, session, png(1))
    assert decoded((await use_tool("read", path="a.png")).images) == [png(1)]
    fork = covey.session((await covey.call(SessionFork(session.id))).session_id)
    await show(covey, session, png(2))
    assert stored(home) == [png(1), png(2)]
    bodies = rows(home.path / "covey.db", "SELECT body FROM events")
    assert not any("iVBOR" in body for body in bodies)

    await covey.call(api.SessionDelete(session.id))
    assert stored(home) == [png(1)]
    await fork.run("And now?")
    assert decoded(model.requests[-1].images) == [png(1), png(1)]
    first = next(it for it in await log_of(covey, fork.id) if it.type == ev.UserMessage.TYPE)
    await covey.call(SessionEdit(fork.id, first.seq, "Look again."))
    await fork.wait_idle()
    assert decoded(model.requests[-1].images) == [png(1)]

    await covey.call(HostBackup(str(tmp_path / "copy")))
    await covey.call(api.SessionDelete(fork.id))
    assert stored(home) == []
    async with Client.embedded(tmp_path / "copy") as restored:
        assert decoded((await history(restored, fork.id, ev.UserMessage))[0].images) == [png(1)]


async def test_the_wire_carries_the_data_in_pages_of_bounded_size(
    covey, model, session, monkeypatch
):
    monkeypatch.setattr(stored_images, "PAGE_BYTES", 1)
    start = (await covey.call(api.SessionHistory(session.id))).cursor
    gate = Gate()
    model.script(Say(gate, "One."), "Two.")
    await attach(covey, session, png(1))
    await gate.reached()
    await attach(covey, session, png(2))
    (waiting,) = (await covey.call(api.SessionHistory(session.id))).inbox
    assert decoded(waiting.images) == [png(2)]
    gate.release()
    await session.wait_idle()

    log = await log_of(covey, session.id)
    messages = [it.decode() for it in log if it.type == ev.UserMessage.TYPE]
    assert [decoded(message.images) for message in messages] == [[png(1)], [png(2)]]
    assert len((await covey.call(api.SessionLog(session.id))).events) < len(log)
    latest = await covey.call(api.SessionHistory(session.id))
    assert (latest.has_more, latest.events[0].decode()) == (True, messages[1])

    streamed = []
    async with covey.events([session.id], since=start) as frames:
        async for frame in frames:
            if frame.method == "session/event":
                streamed.append(json.loads(bytes(frame.payload))["event"])
            if len(streamed) == len(log) - 1:
                break
    assert streamed == json.loads(msgspec.json.encode(log[1:]))


async def test_an_imported_image_comes_out_as_it_went_in(covey, model, session):
    model.script("Seen.")
    await show(covey, session, png(1))
    events = json.loads(msgspec.json.encode(await log_of(covey, session.id)))
    message = next(event for event in events if event["type"] == ev.UserMessage.TYPE)
    message["data"]["images"] += [
        {"mediaType": "image/png", "data": data, "future": 1} for data in ("no base64 é", "QQ", "")
    ]
    await covey.call(
        api.SessionImport("copy", msgspec.json.decode(json.dumps(events), type=list[ev.Event]))
    )
    assert json.loads(msgspec.json.encode(await log_of(covey, "copy")))[: len(events)] == events


@pytest.mark.parametrize("way", ["opened", "recovered"])
async def test_a_home_with_images_in_its_events_keeps_them(
    way, home, model, project, cli, tmp_path
):
    model.respond(lambda request: "Seen.")
    images = [png(seed, 200) for seed in range(4)]
    async with Client.embedded() as covey:
        session = await covey.create(project)
        for image in images:
            await show(covey, session, image)
        log = await log_of(covey, session.id)
    database, old = home.path / "covey.db", tmp_path / "old.db"
    with closing(sqlite3.connect(old, isolation_level=None)) as db:
        migrate(db, MIGRATIONS[:1])
        db.execute("ATTACH ? AS new", [str(database)])
        for table in ("sessions", "events", "search"):
            db.execute(f"INSERT INTO {table} SELECT * FROM new.{table}")
        bodies = [(msgspec.json.encode(event).decode(), event.seq) for event in log]
        db.executemany("UPDATE main.events SET body = ? WHERE seq = ?", bodies)
    database.unlink()

    if way == "opened":
        old.rename(database)
    else:
        assert cli("recover", str(old)).stdout == "Sessions recovered: 1.\n"
    async with Client.embedded() as covey:
        assert await log_of(covey, session.id) == log
        await covey.session(session.id).run("Still there?")
    assert decoded(model.requests[-1].images) == stored(home) == images
    assert database.stat().st_size < 2 * sum(map(len, images))


async def test_a_damaged_image_costs_only_itself(home, model, project, cli):
    model.respond(lambda request: "Seen.")
    async with Client.embedded() as covey:
        session = await covey.create(project)
        await show(covey, session, png(1), png(2), png(3))
    database = home.path / "covey.db"
    data = bytearray(database.read_bytes())
    page = data.index(png(2)[6000:6016]) // 4096 * 4096
    data[page : page + 4096] = bytes(4096)
    database.write_bytes(data)

    assert cli("recover").stderr.endswith(f"Session {session.id} has lost 1 of its images.\n")
    async with Client.embedded() as covey:
        await covey.session(session.id).run("Still there?")
    assert decoded(model.requests[-1].images) == [png(1), png(3)]


@pytest.mark.parametrize(("side", "most"), [(8, 5), (500, 3)], ids=["count", "size"])
async def test_old_images_leave_before_the_providers_limit(
    side, most, home, model, project, environment
):
    environment["GROQ_API_KEY"] = "dummy"
    home.provider("groq", base_url=model.base_url)
    model.respond(lambda request: "Seen.")
    images = [png(seed, side) for seed in range(most + 2)]
    async with Client.embedded() as covey:
        session = await covey.create(project, model="groq/scripted")
        for image in images:
            await show(covey, session, image)
            assert decoded(model.requests[-1].images)[-1] == image
        assert len((await history(covey, session.id, ev.UserMessage))[0].images) == 1

    counts = [len(request.images) for request in model.requests]
    assert counts == [*range(1, most + 1), most // 2, most // 2 + 1]
    assert max(len(request.raw) for request in model.requests) < 4_000_000
    assert "'0.png' was here" in model.requests[-1].user_texts[0]


async def test_images_that_the_model_has_not_seen_are_the_last_to_leave(
    protocol, covey, model, session, project
):
    for seed in range(170):
        (project / f"{seed}.png").write_bytes(png(seed, 4))
    reads = [call("read", path=f"{seed}.png") for seed in range(170)]
    model.script(Calls(*reads[:95]), Calls(*reads[95:]), "Done.")
    assert (await session.run("Look at them all.")).text == "Done."
    sent = decoded(model.requests[-1].images)
    assert sent[-75:] == [png(seed, 4) for seed in range(95, 170)]
    assert len(sent) <= 100
