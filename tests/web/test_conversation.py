"""What a conversation shows, and how it scrolls."""

import re

from playwright.sync_api import expect

from bench.long_session import long_log
from covey.testing import Calls, Gate, HttpError, Say, Think, Tokens, call
from tests.support.browser import open_session, serious_findings
from tests.support.waiting import until
from tests.support.web import create
from tests.web.helpers import button, button_with, open_panel, write

REPLY = """\
| Name | Size |
|---|---|
| a | 1 |

```python
def area(r): return 3 * r * r
```

So $x^2$ grows. <script>alert(1)</script> ![leak](http://127.0.0.1/leak.png)

```mermaid
graph LR; Read-->Edit
```
"""


def start(page, web, project):
    session_id = create(web, project, prompt="Go on")
    open_session(page, web, session_id)
    return page.get_by_role("region", name="Conversation")


def test_a_reply_survives_a_reload_and_its_text_stays_text(page, web, model, project):
    gate = Gate()
    usage = Tokens(input=1000, output=50, cache_read=800)
    model.script(Say(Think("Pondering."), "First words.\n\n", gate, REPLY, usage=usage))
    thread = start(page, web, project)
    expect(thread).to_contain_text("First words.")
    page.reload()
    expect(thread).to_contain_text("First words.")
    gate.release()

    expect(thread.get_by_role("cell", name="a")).to_be_visible()
    expect(thread.locator(".hljs-keyword").first).to_have_text("def")
    expect(thread.locator(".katex")).to_be_visible()
    expect(thread.get_by_role("img", name="Diagram")).to_be_visible()
    expect(thread).to_contain_text("<script>alert(1)</script>")
    expect(thread.locator("script, img[src^=http]")).to_have_count(0)
    expect(thread.get_by_text("First words.")).to_have_count(1)
    expect(thread).not_to_contain_text("Pondering.")
    expect(button_with(page, "Usage")).to_contain_text("80% cached")

    button(thread, "Inspect this step").click()
    inspector = page.get_by_role("region", name="Inspector")
    expect(button_with(inspector, "user.*Go on")).to_be_visible()
    assert serious_findings(page) == []


def test_calls_tasks_and_a_failed_turn_can_be_followed(page, web, model, project):
    model.script(
        Calls(
            call("todo", todos=[{"text": "Mend it", "state": "active"}]),
            call("write", path="a.txt", content="fresh line\n"),
            call("bash", command="echo serving $((40+2)); sleep 600", background=True),
            call("bash", command="echo $((6*7)); until [ -e go ]; do sleep 0.05; done; exit 3"),
        ),
        HttpError(503, "Busy", headers={"Retry-After": "0"}),
        HttpError(401, "Bad key"),
        Say("Recovered."),
    )
    thread = start(page, web, project)
    button_with(thread, "until.*Running").click()
    expect(thread.locator("pre")).to_have_text("42")
    (project / "go").touch()
    expect(button_with(thread, "until.*Failed")).to_have_attribute("aria-expanded", "true")
    expect(button_with(thread, "Attempt 1 of")).to_contain_text("Busy")
    expect(thread.get_by_role("link", name="Open settings")).to_be_visible()
    expect(page.get_by_role("region", name="Todos")).to_contain_text("Mend it")
    button_with(thread, "Write a.txt").click()
    expect(thread.get_by_role("figure")).to_contain_text("fresh line")

    button(page, "1 running in the background").click()
    tasks = page.get_by_role("region", name="Background tasks")
    expect(tasks).to_contain_text("serving 42")
    button(tasks, "Stop the task").click()
    expect(tasks).to_contain_text("Stopped")

    button(thread, "Retry").click()
    expect(thread).to_contain_text("Recovered.")
    open_panel(page, "Developer")
    expect(button_with(page, "session.resume client-request")).to_be_visible()


def test_a_long_session_keeps_the_readers_place(page, web, model, project):
    web.call("session.import", sessionId="long", events=long_log(project, messages=600))
    open_session(page, web, "long")
    thread = page.get_by_role("region", name="Conversation")
    expect(thread.get_by_text("Answer 299", exact=True)).to_be_in_viewport()

    held = []
    page.route("**/api/session.history", lambda route: held.append(route))
    with page.expect_request("**/api/session.history"):
        thread.evaluate("(element) => { element.scrollTop = 0 }")
    reading = thread.get_by_text("Answer 275", exact=True)
    expect(reading).to_be_in_viewport()
    before = reading.bounding_box()["y"]

    def is_in_place():
        return abs(reading.bounding_box()["y"] - before) < 4

    held[0].continue_()
    page.unroute("**/api/session.history")
    expect(thread.get_by_text("Answer 274", exact=True)).to_be_attached()
    until(is_in_place)

    page.get_by_role("link", name="Needs you").click()
    expect(thread).to_have_count(0)
    page.go_back()
    expect(reading).to_be_in_viewport()
    until(is_in_place)

    gate = Gate()
    model.script(Say("Line.\n\n" * 40, gate, "More.\n\n" * 40, "The end."))
    web.call("session.prompt", sessionId="long", text="More")
    expect(button_with(page, "^Stop")).to_be_visible()
    gate.wait_reached()
    until(is_in_place)
    button(page, "Jump to latest").click()
    expect(thread.get_by_text("Line.").last).to_be_in_viewport()
    gate.release()
    expect(thread.get_by_text("The end.")).to_be_in_viewport()

    hit = web.call("session.search", query="Question 77")["hits"][-1]
    page.goto(f"{web.url}/#/s/long?entry={hit['seq']}")
    expect(thread.get_by_text("Question 77", exact=True)).to_be_in_viewport()
    assert thread.locator("[data-entry]").count() < 40


def test_a_phone_follows_a_turn_that_is_steered_and_stopped(phone, web, model, project):
    model.script(
        Calls(call("bash", command="touch made")),
        Say("Half a thought", Gate()),
        HttpError(429, "Slow down", headers={"Retry-After": "30"}),
    )
    session_id = create(web, project, mode="ask", prompt="Go on")
    to_session = {"sessionId": session_id}
    open_session(phone, web, session_id)
    thread = phone.get_by_role("region", name="Conversation")
    expect(button_with(thread, "touch made Needs you")).to_be_visible()
    web.call("session.prompt", **to_session, text="Be brief", delivery="steer")
    web.call("session.prompt", **to_session, text="CI is red", delivery="inject")
    button_with(thread, "^Allow").first.click()
    expect(thread).to_contain_text("Half a thought")
    web.call("session.cancel", **to_session)
    expect(thread.get_by_text("Steered")).to_be_visible()
    expect(thread.get_by_text("Interrupted")).to_be_visible()
    expect(button_with(thread, "Context CI is red")).to_have_attribute("aria-expanded", "false")

    web.call("session.prompt", **to_session, text="Again")
    expect(thread.get_by_text(re.compile(r"Retrying in [12]\d s"))).to_be_in_viewport()
    assert serious_findings(phone) == []


def test_a_child_is_linked_awaited_and_answers_in_its_own_name(page, web, model, project):
    gate = Gate()

    def answer(request):
        said = request.messages[-1].text
        if "Count the stars" in said:
            return Say(gate, "There are **nine**.")
        if said.endswith("Go on"):
            return Calls(call("create_session", prompt="Count the stars", title="Stargazer"))
        return Say("Noted.")

    model.respond(answer)
    thread = start(page, web, project)
    expect(button_with(thread, "Start a session Done")).to_be_visible()
    expect(thread.get_by_role("status")).to_contain_text(re.compile("Waiting for.*Stargazer"))
    gate.release()
    reply = thread.get_by_role("article")
    expect(reply).to_contain_text(re.compile("Reply from Stargazer.*Completed.*There are nine"))
    expect(button(thread, "Edit the message")).to_have_count(1)
    thread.get_by_role("link", name="Stargazer").first.click()
    expect(thread.get_by_role("article")).to_contain_text(re.compile("Message from.*the stars"))


def test_the_view_follows_a_message_and_a_burst_of_calls(page, web, model, project):
    lines = "".join(f"{number} {'x' * 40}\n" for number in range(4001))
    burst = [Calls(call("bash", command=f"sleep 0.1; echo {number}")) for number in range(40)]
    model.script(
        "A line.\n\n" * 60,
        Calls(call("write", path="long.txt", content=lines)),
        Calls(call("bash", command="until [ -e go ]; do sleep 0.05; done")),
        *burst,
        "The end.",
        Calls(call("bash", command="printf '%s0%%\\r' 1 5; sleep 600")),
    )
    thread = start(page, web, project)
    expect(thread).to_contain_text("A line.")
    thread.hover()
    page.mouse.wheel(0, -900)
    expect(button_with(page, "latest")).to_be_visible()
    write(page, "Write it")
    expect(button_with(thread, r"long.txt.*\+4,?001")).to_be_in_viewport()
    (project / "go").touch()
    expect(thread.get_by_text("The end.")).to_be_in_viewport(timeout=60_000)
    page.reload()
    expect(button_with(thread, "files changed|file changed")).to_contain_text("long.txt")

    write(page, "Show progress")
    button_with(thread, "printf").click()
    expect(thread.locator("pre").last).to_have_text("50%")
    button(page, "Stop").click()
    expect(button_with(thread, "printf")).to_contain_text("Stopped")
