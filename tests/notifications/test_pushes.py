"""Messages through Apprise. A process sends in order, so a later one shows that none is due."""

import asyncio
import signal
from contextlib import asynccontextmanager
from functools import partial

import aiohttp
import pytest

from covey import Client
from covey.features.notifications import outbox, viewers
from covey.features.notifications.channels import SEND_SECONDS
from covey.protocol.errors import CoveyError
from covey.protocol.methods.notifications import (
    NotificationAdd,
    NotificationList,
    NotificationOccasions,
    NotificationRemove,
    NotificationTest,
    NotificationUpdate,
)
from covey.protocol.methods.sessions import SessionCancel
from covey.testing import Calls, Gate, HttpError, Say, call
from tests.notifications.receiver import SECRET
from tests.support import eventually, until
from tests.support.cast import spawn
from tests.support.web import Door
from tests.teams.successor import after_killing

pytestmark = pytest.mark.filterwarnings("ignore:'imghdr' is deprecated")  # Apprise imports it


@asynccontextmanager
async def looking_at(server, session_id):
    headers = {"Authorization": f"Bearer {server.token}"}
    async with (
        aiohttp.ClientSession(headers=headers) as http,
        http.post(f"{server.url}/api/events", json={"looking": [session_id]}) as response,
    ):
        await response.content.readline()
        yield


async def test_a_team_is_reported_once_with_a_link_to_its_root(covey, project, cast, receiver):
    await covey.call(NotificationAdd(receiver.url))
    await covey.call(NotificationUpdate("https://covey.example/app/"))
    cast.role("lead", spawn("worker"), *[lambda r: "final" if "Reply" in r.prompt else "wait"] * 2)
    lead = await covey.create(cwd=str(project))

    await lead.run("lead")

    [message] = await eventually(lambda: receiver.messages)
    assert message["title"] == "Finished: lead"
    assert message["message"] == f"final\nhttps://covey.example/app/#/s/{lead.id}"


async def test_an_outage_is_told_once_however_many_wait(covey, project, cast, receiver, home):
    home.configure(retry={"notify_after": 0})
    await covey.call(NotificationAdd(receiver.url))
    cast.role("lead", spawn("a", "b", "c"))
    for child in "abc":
        cast.role(child, *[HttpError(503, "Down", headers={"Retry-After": "60"})] * 2)
    lead = await covey.create(cwd=str(project), prompt="lead")

    async def all_wait_after(attempts):
        children = [await covey.session(each).summary() for each in await lead.child_ids()]
        waits = [child.wait for child in children if child.wait and child.wait.is_long]
        return [wait.attempts for wait in waits] == [attempts] * 3

    for attempts in (1, 2):
        await eventually(partial(all_wait_after, attempts))
        await eventually(lambda: receiver.messages)
        await lead.retry_now()

    await eventually(lambda: "Finished: lead" in receiver.titles)
    told, _ = receiver.messages
    assert told["title"].startswith("Still waiting: ")
    assert "test/scripted is unavailable: next attempt at" in told["message"]


async def test_a_stop_by_the_person_is_no_occasion_but_a_failure_is(
    covey, session, project, model, receiver
):
    await covey.call(NotificationAdd(receiver.url))
    gate = Gate()
    model.script(Say(gate))
    await session.prompt("Stopped")
    await gate.reached()
    await covey.call(SessionCancel(session.id))
    await session.wait_idle()
    project.rmdir()

    await session.run("Again")

    [message] = await eventually(lambda: receiver.messages)
    assert message["title"] == "Stopped early: Stopped"
    assert "is gone" in message["message"]


async def test_only_the_push_that_a_kill_cut_off_is_sent_again(web, cli, project, model, receiver):
    web.call("notification.add", appriseUrl=receiver.url)
    model.script(Calls(call("bash", command="make deploy")), "Zero.", "One.", "Two.")
    receiver.holds_from = 2
    receiver.answering.clear()
    web.call("session.create", cwd=str(project), prompt="Deploy", mode="ask")
    until(lambda: receiver.messages)
    web.call("session.create", cwd=str(project), prompt="Cut off")
    until(lambda: len(receiver.messages) == 2)

    async with after_killing(web) as covey:
        await eventually(lambda: len(receiver.messages) == 3)
        receiver.answering.set()
        assert (await asyncio.to_thread(cli, "run", "Elsewhere")).stdout == "One.\n"
        await eventually(lambda: "Finished: Elsewhere" in receiver.titles)
        await covey.create(project, prompt="Last")
        await eventually(lambda: "Finished: Last" in receiver.titles)

    finished = [f"Finished: {title}" for title in ("Cut off", "Cut off", "Elsewhere", "Last")]
    assert receiver.titles == ["Needs your approval: Deploy", *finished]
    assert receiver.messages[0]["message"] == "bash: make deploy"


async def test_a_silent_service_does_not_hold_up_a_stop(web, project, model, receiver):
    receiver.answering.clear()
    web.call("notification.add", appriseUrl=f"{receiver.url}?rto=600")
    model.script("One.", "Two.")
    web.call("session.create", cwd=str(project), prompt="On its way")
    until(lambda: receiver.messages)
    queued = web.call("session.create", cwd=str(project), prompt="Queued")["sessionId"]
    until(lambda: web.call("notification.occasions", sessionId=queued)["occasions"])

    web.process.send_signal(signal.SIGTERM)
    assert web.process.wait(SEND_SECONDS / 2) == 0

    receiver.answering.set()
    async with Door.open():
        await eventually(lambda: len(receiver.messages) > 2)
    assert receiver.titles == ["Finished: On its way", "Finished: On its way", "Finished: Queued"]


async def test_a_failed_push_is_tried_again_unless_its_occasion_has_passed(
    covey, session, model, receiver, monkeypatch
):
    monkeypatch.setattr(outbox, "RETRY_MILLISECONDS", (0, 100))
    await covey.call(NotificationAdd(receiver.url))
    receiver.status = 503
    receiver.answering.clear()
    model.script("Outdated.", "Current.")
    await session.run("One")
    await eventually(lambda: receiver.messages)
    await session.run("Two")
    receiver.answering.set()

    await eventually(lambda: len(receiver.messages) >= 4)
    assert [message["message"] for message in receiver.messages] == ["Outdated."] + ["Current."] * 3


async def test_a_look_silences_other_hosts_until_its_stream_ends(door, project, model, receiver):
    async with door.connect() as covey:
        await covey.call(NotificationAdd(receiver.url))
        session = await covey.create(cwd=str(project))
        model.script("Seen.", "Missed.")

        async def occasions():
            return (await covey.call(NotificationOccasions(session.id))).occasions

        async with looking_at(door, session.id):
            async with Client.embedded() as other:
                await other.session(session.id).run("One")
            assert await occasions() == []
        await eventually(occasions)
        await session.run("Two")

        await eventually(lambda: receiver.messages)
        assert [message["message"] for message in receiver.messages] == ["Missed."]


async def test_a_look_lapses_though_its_stream_stays(door, project, model, receiver, monkeypatch):
    monkeypatch.setattr(viewers, "VIEW_MILLISECONDS", 0)
    async with door.connect() as covey:
        await covey.call(NotificationAdd(receiver.url))
        session = await covey.create(cwd=str(project))
        model.script("Done.")
        async with looking_at(door, session.id):
            await session.run("Work")
            assert await eventually(lambda: receiver.titles) == ["Finished: Work"]


async def test_a_failure_is_kept_and_the_url_never_shows(
    covey, home, session, model, receiver, caplog
):
    [channel] = (await covey.call(NotificationAdd(receiver.url, "Phone"))).channels
    receiver.status = 500
    model.script("Done.")
    await session.run("Work")

    await eventually(lambda: "through JSON failed" in caplog.text)
    settings = await covey.call(NotificationList())
    assert "500" in settings.channels[0].failure.cause
    assert SECRET not in f"{settings} {caplog.text}"
    files = [file for file in home.path.iterdir() if file.is_file()]
    assert [file.name for file in files if SECRET.encode() in file.read_bytes()] == ["secrets.json"]

    receiver.status = 200
    assert (await covey.call(NotificationTest(channel.channel_id))).failure is None
    assert (await covey.call(NotificationRemove(channel.channel_id))).channels == []
    assert SECRET not in (home.path / "secrets.json").read_text()


async def test_wrong_addresses_are_refused_without_being_quoted(covey, receiver, caplog):
    await covey.call(NotificationAdd(receiver.url))
    for request, cause in [
        (NotificationAdd(f"nonsense://{SECRET}"), "cannot use this URL"),
        (NotificationAdd(""), "cannot use this URL"),
        (NotificationAdd(f"{receiver.url} {receiver.url}2"), "Give one"),
        (NotificationAdd(receiver.url), "saved already"),
        (NotificationUpdate(f"https://covey.example/?token={SECRET}"), "must start with"),
    ]:
        with pytest.raises(CoveyError, match=cause) as refusal:
            await covey.call(request)
        assert SECRET not in refusal.value.message + caplog.text
    assert len((await covey.call(NotificationList())).channels) == 1
