"""The app over a network that is slow, lossy, gone or merely not localhost."""

import time

import pytest
from playwright.sync_api import expect

from covey.testing import Calls, Gate, Say, call
from tests.support.browser import LAN_NAME, open_session, serious_findings
from tests.support.network import Network
from tests.support.waiting import until
from tests.support.web import WebHost, create, wait_idle
from tests.web.helpers import box, write

PROMPT = "POST /api/session.prompt"
GIT_STATUS = "POST /api/git.status"
LOST = "Connection lost"
CONNECTIONS_TO_A_HOST = 6


@pytest.fixture
def network(web):
    with Network(web) as network:
        # As some tunnels do: a stream over GET is held until it ends.
        network.hold_answers.add("GET /api/events")
        yield network


@pytest.fixture
def session_id(web, project):
    return create(web, project, title="Work")


@pytest.fixture
def page(network, new_page, session_id):
    page = new_page(f"{network.link}#/s/{session_id}")
    expect(box(page)).to_be_visible()
    return page


def shown(page, text):
    return page.get_by_role("main").get_by_text(text).first


def queued(web, session_id):
    events = web.call("session.log", sessionId=session_id)["events"]
    return [event["data"]["input"]["text"] for event in events if event["type"] == "input/queued"]


def is_settled(summary):
    return summary["status"] == "idle" and not summary["unread"]


def test_a_silent_network_shows_and_what_was_missed_arrives_once_it_is_back(
    page, network, web, model, session_id
):
    gate = Gate()
    model.script(Say("Before the gap, ", gate, "and within it."), "Second reply.")
    write(page, "first")
    expect(shown(page, "Before the gap,")).to_be_visible()

    # Written first, since the page takes messages only until it notices the silence.
    box(page).fill("sent into the void")
    network.vanish()
    page.keyboard.press("Enter")
    box(page).fill("still a draft")
    gate.release()
    expect(page.get_by_text(LOST)).to_be_visible()
    for name in ("Queue", "Stop", "Mode: Full"):
        expect(page.get_by_role("button", name=name, exact=True)).to_be_disabled()
    box(page).press("Enter")
    wait_idle(web, session_id)

    network.reappear()
    expect(shown(page, "Before the gap, and within it.")).to_be_visible()
    expect(shown(page, "Second reply.")).to_be_visible()
    expect(page.get_by_text(LOST)).to_be_hidden()
    expect(box(page)).to_have_value("still a draft")
    assert queued(web, session_id) == ["first", "sent into the void"]


class TestWithAHostThatIsKilled:
    @pytest.fixture
    def web(self, cli):
        return WebHost(cli).start()

    def test_a_send_is_neither_doubled_nor_lost(self, page, network, web, model, session_id):
        model.respond(lambda request: f"Got {request.prompt}.")
        unsent = page.get_by_role("list", name="Unsent messages")

        network.lose_answers.add(PROMPT)
        write(page, "one")
        write(page, "two")
        expect(unsent.get_by_role("listitem")).to_have_count(2)
        until(lambda: network.requests.count(PROMPT) >= 2)
        page.reload()
        expect(unsent.get_by_role("listitem")).to_have_count(2)
        assert queued(web, session_id) == ["one"]

        network.lose_requests.add(PROMPT)
        network.lose_answers.clear()
        web.kill()
        expect(unsent).to_contain_text("Not confirmed yet")
        network.lose_requests.clear()
        web.start()
        expect(shown(page, "Got two.")).to_be_visible()
        expect(unsent).to_be_hidden()
        assert queued(web, session_id) == ["one", "two"]


def test_many_tabs_share_one_stream_and_are_silent_while_idle(page, network, web, model, project):
    model.respond(lambda request: f"Got {request.prompt}.")
    others = [create(web, project) for _ in range(CONNECTIONS_TO_A_HOST)]
    tabs = [page]
    for session_id in others:
        tabs.append(page.context.new_page())
        # So many whole desks are costly to paint.
        tabs[-1].set_viewport_size({"width": 400, "height": 500})
        open_session(tabs[-1], network, session_id)
    for number, tab in enumerate(tabs):
        write(tab, f"tab {number}")
    for number, tab in enumerate(tabs):
        expect(shown(tab, f"Got tab {number}.")).to_be_visible()
    until(lambda: network.streams == 1)
    until(lambda: all(map(is_settled, web.call("session.list")["sessions"])))

    def is_disturbed():
        """A tab in view does ask for git's status every 20 seconds, so each may do that once."""
        requests = network.requests.copy()
        return len(requests) > len(tabs) or any(request != GIT_STATUS for request in requests)

    def is_silent():
        """Only waiting shows this: here for longer than a stream may go without a beat."""
        network.requests.clear()
        deadline = time.monotonic() + 5
        until(lambda: is_disturbed() or time.monotonic() > deadline)
        return not is_disturbed()

    # A request that the last reply caused may come late. Polling would never cease.
    until(is_silent)


def test_without_shared_workers_a_hidden_tab_gives_up_its_stream(
    page, network, web, model, session_id
):
    def set_hidden(hidden):
        page.evaluate(
            """(value) => {
                Object.defineProperty(document, "hidden", { value, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )

    model.script("Said while hidden.")
    page.add_init_script("delete globalThis.SharedWorker")
    page.reload()
    expect(box(page)).to_be_visible()
    set_hidden(True)
    until(lambda: network.streams == 0)

    web.call("session.prompt", sessionId=session_id, text="hello")
    wait_idle(web, session_id)
    set_hidden(False)
    expect(shown(page, "Said while hidden.")).to_be_visible()


def test_a_tab_recovers_when_the_browser_has_ended_its_worker(
    page, browser, network, web, model, session_id
):
    model.script("Said meanwhile.")
    devtools = browser.new_browser_cdp_session()
    for target in devtools.send("Target.getTargets")["targetInfos"]:
        if target["type"] == "shared_worker":
            devtools.send("Target.closeTarget", {"targetId": target["targetId"]})
    until(lambda: network.streams == 0)

    web.call("session.prompt", sessionId=session_id, text="hello")
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(shown(page, "Said meanwhile.")).to_be_visible()


def test_all_works_on_plain_http_from_another_machine(cli, home, new_page, model, project):
    home.configure(mode="ask")
    web = WebHost(cli, "--allow-host", LAN_NAME).start()
    session_id = create(web, project)
    model.script(Calls(call("write", path="a.txt", content="a")), "Written.")

    page = new_page(f"http://{LAN_NAME}:{web.port}/#/s/{session_id}")
    assert page.evaluate("[isSecureContext, 'randomUUID' in crypto]") == [False, False]
    page.get_by_label("Link or token").fill(web.link)
    assert serious_findings(page) == []
    page.get_by_role("button", name="Sign in").click()

    note = {"name": "note.txt", "mimeType": "text/plain", "buffer": b"from the sofa"}
    page.locator("input[type=file]").set_input_files(note)
    expect(page.get_by_role("list", name="Attachments")).to_be_visible()
    write(page, "write it")
    page.get_by_role("button", name="Allow").click()
    expect(shown(page, "Written.")).to_be_visible()
    assert "from the sofa" in model.requests[0].prompt
