"""Every method of the table gets payloads that are nearly right, made from its declaration."""

import copy
import json
import random

from msgspec import inspect

from covey.protocol.methods import METHODS
from covey.testing import Calls, call
from tests.http.wire import log_of, respond, rpc, send
from tests.support import until
from tests.support.web import create, wait_idle

TRIES = 16

ODD_TEXTS = [
    *("", " ", "\0", "a\0b", "a\nb", "\ufeff😀\u202e", "x" * 5000, "x/" * 3000),
    *('"', "'", "\\", "%s{0}", "* OR (", "[", "~no-such-user", "no/such", "-x", "²", "9" * 5000),
]
ODD_NUMBERS = [0, -1, 1, 2**31, 2**53, 2**63, -(2**63) - 1, 10**30, 0.5, 1e308]
ODD_SHAPES = [None, True, [], {}, [None], [[]], {"": {}}]


def plausible(kind, name, known):
    """A value of the declared type: one that exists on this host, if `known` has the name."""
    if name in known:
        return copy.deepcopy(known[name])
    match kind:
        case inspect.StructType():
            fields = {field.encode_name: field.type for field in kind.fields}
            tag = {kind.tag_field: kind.tag} if kind.tag_field else {}
            return tag | {name: plausible(kind, name, known) for name, kind in fields.items()}
        case inspect.Metadata():
            return plausible(kind.type, name, known)
        case inspect.UnionType():
            return plausible(kind.types[0], name, known)
        case inspect.ListType():
            return [plausible(kind.item_type, "", known)]
        case inspect.LiteralType():
            return kind.values[0]
    simple = {inspect.BoolType: False, inspect.IntType: 1, inspect.FloatType: 1.0}
    return (simple | {inspect.DictType: {}}).get(type(kind), "word")


def places(value):
    """Each container within a value, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def spoil(payload, rng):
    """Change one value, mostly to another of its type, so that the handler gets to see it."""
    spoiled = {"payload": copy.deepcopy(payload)}
    container, key = rng.choice(list(places(spoiled)))
    if rng.random() < 0.2 or not isinstance(container[key], str | int | float):
        container[key] = rng.choice(ODD_SHAPES + ODD_NUMBERS)
    elif not isinstance(container[key], str):
        container[key] = rng.choice(ODD_NUMBERS)
    elif container[key].startswith("http://"):
        container[key] += "/" + rng.choice(ODD_TEXTS)  # an address stays that of the test's server
    else:
        container[key] = rng.choice(ODD_TEXTS)
    return spoiled["payload"]


def starts_a_program(method, payload):
    """The demo takes seconds, and neither this machine's agents nor other hosts are the test's."""
    match method, payload:
        case ("demo.start", {}) | ("agent.list", {"check": True}):
            return True
        case ("machine.findWorker", {"ssh": str()}) | ("machine.addPool", _):
            return True
    return False


def test_no_payload_breaks_any_method(web, model, project):
    model.respond(lambda request: "Fine.")
    sample = create(web, project, prompt="go")
    wait_idle(web, sample)
    known = {
        **dict.fromkeys(("cwd", "path", "folder"), str(project)),
        **dict.fromkeys(("key", "after", "replaces")),
        "agent": "covey",
        "model": "test/scripted",
        "provider": "test",
        "protocol": "openai-chat",
        "baseUrl": model.base_url,
        "url": model.base_url,
        "rule": "bash(ls *)",
        "parentId": sample,
        "events": log_of(web, sample),
    }
    broken, handled = {}, set()
    for method, declaration in METHODS.items():
        rng = random.Random(method)
        session_id = web.call("session.fork", sessionId=sample)["sessionId"]
        entry = log_of(web, session_id, "assistant/message")[0]["seq"]
        waiting = web.call("session.prompt", sessionId=session_id, text="a", delivery="inject")
        kind = inspect.type_info(declaration)
        whole = plausible(kind, "", known | waiting | {"sessionId": session_id, "entry": entry})
        required = {field.encode_name for field in kind.fields if field.required}
        for attempt in reversed(range(TRIES * min(len(whole), 4) // 2 + 3)):
            payload = {key: whole[key] for key in whole if key in required or rng.random() < 0.5}
            if method == "session.import":
                payload["sessionId"] = f"imported-{attempt}"
            payload = spoil(payload, rng) if attempt else payload  # the last one is left whole
            if starts_a_program(method, payload):
                continue
            answer = rpc(web, method, payload)
            message = answer.error["message"] if answer.error else ""
            if not message.startswith("Invalid payload"):
                handled.add(method)
            if answer.status != 200:
                broken[method, message[:200]] = json.dumps(payload)[:200]
        rpc(web, "session.delete", {"sessionId": session_id})  # it may have been given work
    assert not broken, "\n".join(map(str, broken.items()))
    unhandled = set(METHODS) - handled - {"demo.start", "machine.addPool"}
    assert not unhandled, "give `known` what these methods need"
    assert web.call("session.list", limit=1000)["sessions"]
    assert web.stop() == 0
    assert web.process.err == ""


def test_no_answer_and_no_subscription_breaks_the_host(local, model, project):
    model.script(Calls(call("bash", command="true")))
    model.respond(lambda request: "Fine.")
    session_id = create(local, project, mode="ask", prompt="go")
    (ask,) = until(lambda: local.call("session.get", sessionId=session_id)["asks"])
    for odd in ODD_TEXTS + ODD_NUMBERS + ODD_SHAPES:
        for value in (odd, {"decision": odd}, {"decision": "always", "rules": [odd]}):
            assert respond(local, ask["askId"], value)["reason"] == "invalid", value
        selection = {"sessions": [odd], "since": odd or "-"}
        assert send(local, "POST", "/api/events", selection).refusal == (400, "invalid")
    assert respond(local, ask["askId"], {"decision": "deny"}) == {"accepted": True}
