import asyncio
import socket

import pytest
from aiohttp.web import json_response

from covey import Client, CoveyError
from covey.client import http
from covey.client.client import client_over
from covey.protocol.asks import Decision
from covey.protocol.methods.sessions import SessionList
from covey.protocol.sse import EventDecoder
from covey.testing import Calls, Gate, Say, call
from tests.http.proxy import Proxy, serve
from tests.support import eventually


async def test_a_program_finds_the_host_runs_by_key_and_answers_asks(
    door, model, project, environment
):
    environment.update(COVEY_URL=door.url, COVEY_TOKEN=door.token)
    model.script(Calls(call("write", path="a", content="b")), "Wrote it. ✓")
    async with Client.connect() as covey, covey.events() as frames:
        session = await covey.create(project, mode="ask", key="job")
        running = asyncio.create_task(session.run("write", key="step"))
        async for frame in frames:
            if frame.method == "approval/requested":
                assert await covey.respond(frame.rpc_id, Decision("allow"))
                break
        reply = await running
        assert (reply.outcome, reply.text) == ("completed", "Wrote it. ✓")
        same = await covey.create(project, mode="ask", key="job")
        assert (same.id, await same.run("write", key="step")) == (session.id, reply)
        child = await covey.create(project, parent_id=session.id)
        assert (await session.child_ids(), await child.status()) == ([child.id], "idle")
        with pytest.raises(CoveyError, match="over the limit of 32,000,000"):
            await session.prompt("x" * 32_000_000)
        with pytest.raises(CoveyError, match="not from this home"):
            async with covey.events(since="999999"):
                pass
    assert len(model.requests) == 2


async def test_idle_fires_once_for_each_move_however_the_host_comes_and_goes(
    web, cli, model, project
):
    gate = Gate()
    model.script(Say(gate))
    model.respond(lambda request: "Fine.")
    async with web.connect() as covey:
        session, fired = await covey.create(project), []
        await session.on("idle", fired.append)
        running = asyncio.create_task(session.run("across a crash"))
        await gate.reached()
        await asyncio.to_thread(web.restart)
        assert (await running).text == "Fine."
        await eventually(lambda: fired)

        web.kill()
        async with Client.embedded() as meanwhile:
            for _ in range(2):
                await meanwhile.session(session.id).run("while the host is away")
        await asyncio.to_thread(web.start)
        await session.run("afterwards")
        await eventually(lambda: len(fired) >= 4)
    assert [(event.previous_status, event.status) for event in fired] == [("running", "idle")] * 4
    assert len({event.occurred_at for event in fired}) == 4


async def test_a_host_that_stays_away_ends_the_block(web, project):
    async def program():
        async with (
            http.HttpTransport.open(web.url, web.token, patience=0.2) as transport,
            client_over(transport) as covey,
        ):
            await (await covey.create(project)).on("idle", print)
            web.kill()
            await asyncio.Event().wait()

    with pytest.raises(CoveyError, match="Cannot reach Covey") as failure:
        await program()
    assert failure.value.code == "unavailable"


async def test_a_lost_answer_is_asked_for_again_and_waiting_never_polls(door, model, project):
    model.script(Say("one two three four", pace=0.05))
    async with Proxy.open() as proxy:
        proxy.upstream = door.url
        async with Client.connect(proxy.url, door.token) as covey:
            proxy.lose_answers = 2
            session = await covey.create(project)
            assert proxy.paths.count("/api/session.create") == 3
            assert len((await covey.call(SessionList())).sessions) == 1
            proxy.paths.clear()
            await session.run("go")
    assert len(proxy.paths) == len(set(proxy.paths))


async def test_connecting_names_what_is_wrong_and_never_the_token(door):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{unused.getsockname()[1]}"
        mistakes = [
            (door.url, None, "forbidden", "covey token"),
            (door.url, "s3cret", "forbidden", "token is wrong"),
            (f"127.0.0.1:{door.port}", "s3cret", "invalid", "must have the form"),
            (f"{nowhere}/?token=s3cret", "a", "unavailable", "covey web"),
        ]
        for url, token, code, cause in mistakes:
            with pytest.raises(CoveyError, match=cause) as refusal:
                async with Client.connect(url, token):
                    pass
            assert refusal.value.code == code
            assert "s3cret" not in refusal.value.message


async def test_a_slow_method_of_a_later_release_may_refuse_with_a_new_code(monkeypatch):
    monkeypatch.setattr(http, "ANSWER_SECONDS", 0.05)
    rpc_ids, third_try = [], asyncio.Event()

    async def later_host(request):
        message, result = await request.json(), {"ok": True, "value": {}}
        if message["method"] == "slow":
            rpc_ids.append(message["rpcId"])
            if len(rpc_ids) == 3:
                third_try.set()
            await third_try.wait()
            result = {"ok": False, "error": {"code": "new", "message": "No.", "details": {"a": 1}}}
        return json_response({"type": "server-response", "rpcId": "", "result": result, "b": 2})

    async with (
        serve(later_host) as url,
        http.HttpTransport.open(url, "token", patience=0) as transport,
    ):
        result = await transport.call("slow", b"{}")
    assert (result.error.code, result.error.message) == ("new", "No.")
    assert len(set(rpc_ids)) == 1


def test_events_and_their_ids_are_the_same_wherever_the_bytes_are_split():
    data = '{"type":"server-request","rpcId":"r","method":"later/frame","payload":"é"}'
    sent = f": covey\nid: 1\n\n: beat\n\nid: 2\r\ndata: {data}\r\n\r\nid: 3\ndata: {{".encode()
    for cut in range(len(sent)):
        decoder = EventDecoder()
        assert decoder.feed(sent[:cut]) + decoder.feed(sent[cut:]) == [(data, "2")]
        assert decoder.last_id == "2"
