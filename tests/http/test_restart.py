import resource
import signal
import socket
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import psutil
import pytest

from covey.testing import Calls, Gate, Say, call
from tests.http.wire import Stream, describe, log_of, respond, rpc, send
from tests.support import until
from tests.support.pages import page
from tests.support.web import WebHost, create, wait_idle


@contextmanager
def full_disk(web):
    """The host can write to no file, not even to its log."""
    host = psutil.Process(web.process.pid)
    soft, hard = host.rlimit(resource.RLIMIT_FSIZE)
    host.rlimit(resource.RLIMIT_FSIZE, (0, hard))
    yield
    host.rlimit(resource.RLIMIT_FSIZE, (soft, hard))


def test_asks_outlive_a_crash_under_their_ids_and_an_allowed_call_runs_once(web, model, project):
    model.script(Calls(call("bash", command="echo ran >> log")))
    with Stream(web) as stream:
        approving = create(web, project, mode="ask", prompt="go")
        approval = stream.until("approval/requested")
        model.script(Calls(call("ask_user", questions=[{"text": "Hue?", "options": ["a", "b"]}])))
        questioning = create(web, project, prompt="go")
        question = stream.until("question/requested")
    assert approval["payload"]["ask"]["request"]["target"] == "echo ran >> log"

    web.restart()
    model.respond(lambda request: "Done.")
    with Stream(web, f"?since={stream.cursor}") as stream:
        assert stream.until("approval/requested") == approval
        assert stream.until("question/requested") == question
        assert respond(web, approval["rpcId"], {"decision": "maybe"})["reason"] == "invalid"
        assert not (project / "log").exists()
        assert respond(web, approval["rpcId"], {"decision": "allow"}) == {"accepted": True}
        stream.until("approval/resolved", askId=approval["rpcId"])
    again = respond(web, approval["rpcId"], {"decision": "allow"})
    assert again == {"accepted": False, "reason": "not-pending"}
    assert wait_idle(web, approving)["lastOutcome"] == "completed"
    assert (project / "log").read_text() == "ran\n"

    (asked,) = question["payload"]["ask"]["request"]["questions"]
    answers = {"answers": [{"id": asked["id"], "selected": ["b"], "text": "but darker"}]}
    assert respond(web, question["rpcId"], answers) == {"accepted": True}
    wait_idle(web, questioning)
    assert "but darker" in model.requests[-1].results[0].text


def test_a_redirect_to_a_private_address_asks_before_it_is_followed(web, model, project):
    with page() as private, page(moved_to=private.url) as allowed:
        web.call("rule.add", effect="allow", rule=f"fetch({urlsplit(allowed.url).netloc})")
        model.script(*[Calls(call("fetch", url=allowed.url))] * 2, "Done.")
        with Stream(web) as stream:
            session_id = create(web, project, mode="auto", prompt="go")
            first = stream.until("approval/requested")
            assert first["payload"]["ask"]["request"]["target"] == private.url
            respond(web, first["rpcId"], {"decision": "deny"})
            second = stream.until("approval/requested")
        web.restart()
        assert (allowed.visits >= 2, private.visits) == (True, 0)
        assert respond(web, second["rpcId"], {"decision": "allow"}) == {"accepted": True}
        wait_idle(web, session_id)
    results = [event["data"] for event in log_of(web, session_id, "tool/result")]
    assert [result["state"] for result in results] == ["denied", "done"]
    assert (results[1]["text"], private.visits) == (f"[Redirected to {private.url}]\na page", 1)


def test_an_open_turn_goes_on_and_queued_inputs_follow_in_order(web, model, project):
    model.script(Calls(call("bash", command="echo ran >> log; touch done; sleep 60")))
    session_id = create(web, project, prompt="first")
    for text in ("second", "third"):
        web.call("session.prompt", sessionId=session_id, text=text)
    until((project / "done").exists)
    model.respond(lambda request: "Fine.")
    web.restart()
    assert wait_idle(web, session_id)["lastOutcome"] == "completed"
    assert "unknown" in model.requests[1].results[0].text
    assert [request.prompt.split()[-1] for request in model.requests[2:]] == ["second", "third"]
    assert (project / "log").read_text() == "ran\n"


def test_a_turn_is_given_up_after_three_crashes_without_progress(web, model, project):
    gates = [Gate() for _ in range(3)]
    model.script(*map(Say, gates), "At last.")
    session_id = create(web, project, prompt="go")
    for gate in gates:
        gate.wait_reached()
        web.restart()
    summary = wait_idle(web, session_id)
    assert (summary["lastOutcome"], summary["stopped"]) == ("interrupted", True)
    assert "3 times" in str(log_of(web, session_id, "turn/end"))
    assert len(model.requests) == 3
    web.call("session.resume", sessionId=session_id)
    assert wait_idle(web, session_id)["lastOutcome"] == "completed"


def test_each_stop_signal_ends_the_host_with_streams_open_and_the_turn_goes_on(web, model, project):
    exit_codes = {signal.SIGTERM: 0, signal.SIGINT: 130, signal.SIGHUP: 129}
    gates = [Gate() for _ in exit_codes]
    model.script(*map(Say, gates), "At last.")
    session_id = create(web, project, prompt="go")
    for gate, (number, code) in zip(gates, exit_codes.items(), strict=True):
        gate.wait_reached()
        with Stream(web, f"?sessions={session_id}"), Stream(web, body={}):
            assert web.stop(number) == code
        assert web.process.err == ""
        web.start()
    assert wait_idle(web, session_id)["lastOutcome"] == "completed"


def test_sessions_on_disk_are_listed_and_carry_on_with_one_runner(cli, model):
    model.respond(lambda request: "Fine.")
    assert cli("run", "remember the heron").returncode == 0
    web = WebHost(cli).start()
    (listed,) = web.call("session.list")["sessions"]
    session_id = listed["sessionId"]
    assert web.call("session.search", query="heron")["hits"][0]["sessionId"] == session_id
    assert len(model.requests) == 1
    for text in ("one", "two"):
        web.call("session.prompt", sessionId=session_id, text=text)
    wait_idle(web, session_id)
    assert "heron" in model.requests[-1].user_texts[0]
    assert len(model.requests) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
def test_a_full_disk_is_a_visible_error_after_which_nothing_is_lost(web, model, project):
    gate = Gate()
    model.script(Say("Kept", gate, " whole."), "Fine.")
    session_id = create(web, project, prompt="first")
    gate.wait_reached()
    prompt = {"sessionId": session_id, "text": "second"}
    with Stream(web) as stream:
        with full_disk(web):
            gate.release()
            assert "free space" in stream.until("host/storage")["payload"]["error"]
            assert rpc(web, "session.prompt", prompt, rpc_id="p").refusal == (200, "storage")
            assert web.call("host.describe")["storageError"]
            signed_in = send(web, "GET", f"/?token={web.link_token}", headers={})
            browser = {"Cookie": signed_in.headers["Set-Cookie"].split(";")[0], "Origin": web.url}
            assert describe(web, browser).status == 200
        stream.until("host/storage", error=None)
    assert rpc(web, "session.prompt", prompt, rpc_id="p").refusal == (200, None)
    assert wait_idle(web, session_id)["lastOutcome"] == "completed"
    assert "Kept whole." in str(log_of(web, session_id, "assistant/message")[0])
    assert len(model.requests) == 2
    assert describe(web, browser).value["storageError"] is None


def test_a_start_that_cannot_work_says_why(cli, home):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = cli("web", "--no-open", "--port", other.getsockname()[1])
    assert (taken.returncode, "--port" in taken.stderr) == (2, True)
    home.config_file.write_text("model = [")
    broken = cli("web", "--no-open", "--port", 0)
    assert (broken.returncode, "config.toml" in broken.stderr) == (2, True)
