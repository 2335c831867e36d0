import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from covey.protocol.limits import JSON_DEPTH, PROMPT_BYTES, REQUEST_BYTES
from tests.http.wire import bearer, begin, envelope, log_of, rpc, send
from tests.support.web import create, wait_idle


def nested(levels):
    """A `host.describe` whose whole message is that deep."""
    message = json.dumps(envelope("host.describe", {}) | {"later": "HOLE"})
    return message.replace('"HOLE"', "[" * (levels - 1) + "]" * (levels - 1)).encode()


def test_the_status_speaks_of_the_carrier_and_the_result_of_the_method(local):
    good = envelope("host.describe", {}, "é-1")
    answer = send(local, "POST", "/api/host.describe", good)
    assert (answer.json["type"], answer.json["rpcId"]) == ("server-response", "é-1")
    assert answer.value["protocolVersion"] == 1
    as_notepad_saves_it = json.dumps(good, indent=2).replace("\n", "\r\n").encode("utf-8-sig")
    assert send(local, "POST", "/api/host.describe", as_notepad_saves_it).json == answer.json

    not_envelopes = [
        b"",
        b"[]",
        b"{",
        b"\xff\xfe",
        good | {"type": "client-response"},
        good | {"rpcId": ""},
        good | {"rpcId": 7},
        good | {"method": "session.list"},
        {"method": "host.describe", "payload": {}},
    ]
    for body in not_envelopes:
        assert send(local, "POST", "/api/host.describe", body).refusal == (400, "invalid"), body
    assert send(local, "POST", "/api/respond", good).refusal == (400, "invalid")
    assert "lone surrogate" in rpc(local, "session.search", {"query": "\ud83d"}).error["message"]
    assert rpc(local, "no.such", {}).refusal == (404, "not-found")
    assert send(local, "GET", "/api/host.describe").refusal == (405, "invalid")
    assert send(local, "GET", "/no/such/page").refusal == (404, "not-found")

    fields_at_fault = [
        ({}, "$.sessionId"),
        ({"sessionId": 1}, "$.sessionId"),
        ({"sessionId": "a", "limit": 0}, "$.limit"),
        ({"sessionId": "a", "limt": 5}, "$.limt"),
        (None, "$"),
    ]
    for payload, field in fields_at_fault:
        answer = rpc(local, "session.history", payload)
        assert (*answer.refusal, answer.error["details"]) == (200, "invalid", {"field": field})
    answer = rpc(local, "session.get", {"sessionId": "a"})
    assert answer.refusal == (200, "not-found")
    assert answer.error["details"] == {"kind": "session", "id": "a"}


def test_each_stated_limit_is_refused_by_name_and_reachable(web, project):
    announced = bearer(web.token) | {"Content-Length": str(REQUEST_BYTES + 1)}
    answer = send(web, "POST", "/api/host.describe", None, announced)  # before any of the body
    assert answer.refusal == (413, "limit")
    assert answer.error["details"] == {"limit": "request", "maximum": REQUEST_BYTES}
    chunks = (b" " * 1_000_000 for _ in range(33))
    assert send(web, "POST", "/api/host.describe", chunks).refusal == (413, "limit")
    largest = json.dumps(envelope("host.describe", {})).encode().ljust(REQUEST_BYTES)
    assert send(web, "POST", "/api/host.describe", largest).refusal == (200, None)

    assert send(web, "POST", "/api/host.describe", nested(JSON_DEPTH)).refusal == (200, None)
    assert send(web, "POST", "/api/host.describe", nested(JSON_DEPTH + 1)).refusal == (200, "limit")
    assert send(web, "POST", "/api/host.describe", nested(200_000)).refusal == (400, "limit")
    many = {"sessions": ["a"] * 10_001}
    assert send(web, "POST", "/api/events", many).refusal == (400, "limit")

    prompt = {"sessionId": create(web, project), "delivery": "inject"}
    for text in ("é" * (PROMPT_BYTES // 2), '\\"[{' * 100 + "\\"):
        assert rpc(web, "session.prompt", prompt | {"text": text}).refusal == (200, None)
    answer = rpc(web, "session.prompt", prompt | {"text": "é" * (PROMPT_BYTES // 2) + "!"})
    assert answer.error["details"] == {"limit": "prompt", "maximum": PROMPT_BYTES}

    unfinished = bearer(web.token) | {"Content-Length": "100"}
    with closing(begin(web, "POST", "/api/host.describe", b"{", unfinished)):
        web.call("host.describe")
    assert web.stop() == 0
    assert web.process.err == ""


def test_a_repeated_request_acts_once_even_across_a_crash(web, cli, model, project):
    model.respond(lambda request: "Fine.")
    creation = {"cwd": str(project), "title": "First"}
    first = rpc(web, "session.create", creation, rpc_id="create").value
    session_id = first["sessionId"]
    prompt = {"sessionId": session_id, "text": "go"}
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda _: rpc(web, "session.prompt", prompt, rpc_id="p").value, range(8))
    (input_id,) = {answer["inputId"] for answer in answers}
    keyed = web.call("session.prompt", **prompt, key="nightly")
    wait_idle(web, session_id)

    web.restart()
    assert rpc(web, "session.create", creation, rpc_id="create").value == first
    assert rpc(web, "session.prompt", prompt, rpc_id="p").value == {"inputId": input_id}
    assert web.call("session.prompt", **prompt, key="nightly") == keyed
    changed = rpc(web, "session.prompt", prompt | {"text": "stop"}, rpc_id="p")
    assert changed.refusal == (200, "conflict")
    assert len(log_of(web, session_id, "input/queued")) == 2

    other = bearer(cli("token").stdout.strip())
    assert rpc(web, "session.create", creation, rpc_id="create", headers=other).value != first
    for _ in range(2):
        deleted = rpc(web, "session.delete", {"sessionId": session_id}, rpc_id="delete")
        assert deleted.refusal == (200, None)
