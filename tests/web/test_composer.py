"""Writing to a session: keys, the queue, drafts, attachments, completion and pickers."""

import base64
import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from covey.testing import Calls, Gate, Say, call
from tests.support.browser import PHONE, open_session, serious_findings, small_targets
from tests.support.waiting import until
from tests.support.web import create, wait_idle
from tests.web.helpers import box, button, button_with, make_repository, write

GIVE_FILE = """(field, [type, name, mediaType, content]) => {
    const data = new DataTransfer();
    const bytes = Uint8Array.from(atob(content), (character) => character.charCodeAt(0));
    data.items.add(new File([bytes], name, { type: mediaType }));
    const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
    field.dispatchEvent(new (type === "paste" ? ClipboardEvent : DragEvent)(type, init));
}"""


@pytest.fixture
def session_id(web, project):
    return create(web, project, title="Work")


@pytest.fixture
def page(web, new_page, session_id):
    return new_page(f"{web.link}#/s/{session_id}")


def waiting(page):
    return page.get_by_role("list", name="Waiting messages").get_by_role("listitem")


def inbox(web, session_id):
    inputs = web.call("session.history", sessionId=session_id)["inbox"]
    return [(one["delivery"], one["text"]) for one in inputs]


def give_file(page, how, name, media_type, content):
    box(page).evaluate(GIVE_FILE, [how, name, media_type, base64.b64encode(content).decode()])


def test_keys_send_queue_and_steer_and_the_queue_can_be_changed(page, web, model, session_id):
    gate = Gate()
    model.script(Say("Working", gate))
    model.respond(lambda request: "Fine.")
    expect(box(page)).to_be_focused()
    expect(button(page, "Stop")).to_be_hidden()

    page.keyboard.insert_text("line one")
    page.keyboard.press("Shift+Enter")
    page.keyboard.insert_text("第二行")
    # An input method's Enter, as most browsers report it and as Safari does.
    box(page).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box(page).dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(box(page)).to_have_value("line one\n第二行")
    page.keyboard.press("Enter")
    expect(button(page, "Stop")).to_be_visible()
    gate.wait_reached()
    assert model.requests[0].prompt == "line one\n第二行"

    for text in ("to edit", "to remove", "to promote"):
        write(page, text)
    write(page, "at once", "Control+Enter")
    expect(waiting(page)).to_have_count(4)
    button(waiting(page).nth(0), "Edit").click()
    page.keyboard.insert_text(", edited")
    page.keyboard.press("Enter")
    expect(box(page)).to_be_focused()
    button(waiting(page).filter(has_text="to remove"), "Remove").click()
    expect(waiting(page)).to_have_count(3)
    promoted = waiting(page).filter(has_text="to promote")
    promoted.get_by_role("button", name="Steer").click()
    expect(promoted).to_contain_text("Steering")
    assert inbox(web, session_id) == [
        ("queue", "to edit, edited"),
        ("steer", "to promote"),
        ("steer", "at once"),
    ]
    assert serious_findings(page) == []

    button(promoted, "Edit").click()
    page.keyboard.insert_text(", too late")
    gate.release()
    expect(box(page)).to_have_value("to promote, too late")
    expect(button(page, "Stop")).to_be_hidden()
    assert model.requests[-1].prompt == "to edit, edited"


def test_stop_holds_the_queue_until_resume_on_a_phone(web, new_page, model, session_id):
    gate = Gate()
    model.script(Say("Working", gate), "Carried on.")
    page = new_page(f"{web.link}#/s/{session_id}", **PHONE)
    write(page, "start")
    expect(box(page)).to_have_value("start\n")
    button(page, "Send").tap()
    gate.wait_reached()
    box(page).fill("and then this")
    button(page, "Queue").tap()
    expect(waiting(page)).to_contain_text("Queued")
    assert small_targets(page.get_by_role("main")) == []

    button(page, "Stop").tap()
    expect(page.get_by_text("Stopped. 1 message is held.")).to_be_visible()
    expect(button(page, "Stop")).to_be_hidden()
    assert serious_findings(page) == []
    button(page, "Resume").tap()
    expect(page.get_by_text("Carried on.").first).to_be_visible()
    expect(waiting(page)).to_have_count(0)
    assert model.requests[-1].prompt.endswith("and then this")


def test_a_draft_and_its_files_survive_switching_reload_and_refusal(
    page, web, model, project, session_id
):
    model.script("Seen.")
    picture = io.BytesIO()
    Image.new("RGB", (40, 30), "teal").save(picture, "PNG")
    attached = page.get_by_role("list", name="Attachments").get_by_role("listitem")

    box(page).fill("look at <b>these</b>")
    give_file(page, "paste", "shot.png", "image/png", picture.getvalue())
    expect(attached).to_have_count(1)
    give_file(page, "drop", "笔记.txt", "text/plain", "\ufeffcafé".encode())
    expect(attached).to_have_count(2)
    chooser = page.locator("input[type=file]")
    binary = {"name": "a.bin", "mimeType": "application/octet-stream", "buffer": b"\xff\xfe\x00"}
    chooser.set_input_files([binary] * 19)
    expect(page.get_by_role("alert")).to_contain_text("up to 20 attachments")
    chooser.set_input_files(binary)
    expect(attached).to_have_count(3)

    open_session(page, web, create(web, project))
    expect(box(page)).to_have_value("")
    open_session(page, web, session_id)
    page.reload()
    expect(box(page)).to_have_value("look at <b>these</b>")
    expect(attached).to_have_text(["shot.png", "笔记.txt", "a.bin"])
    expect(attached.locator("img")).to_have_js_property("naturalWidth", 40)

    box(page).press("Enter")
    unsent = page.get_by_role("list", name="Unsent messages")
    expect(unsent).to_contain_text("Cannot attach a.bin")
    button(unsent, "Edit").click()
    button(page, "Remove a.bin").click()
    page.keyboard.press("Enter")
    expect(page.get_by_text("Seen.").first).to_be_visible()
    (request,) = model.requests
    assert "look at <b>these</b>" in request.prompt
    assert "café" in request.prompt
    assert len(request.images) == 1
    assert [key for key in page.evaluate("Object.keys(localStorage)") if session_id in key] == []


def test_paths_and_commands_are_completed_and_pickers_change_the_session(
    page, web, model, project, session_id
):
    def summary():
        return web.call("session.get", sessionId=session_id)

    for name in ("parser.py", "parser notes.md"):
        (project / name).touch()
    model.script("A message after all.")

    box(page).press_sequentially("see @pars")
    expect(page.get_by_role("option")).to_have_count(2)
    assert serious_findings(page) == []
    page.get_by_role("option", name="parser notes.md").click()
    # At once: the suggestion for fewer letters is the same, but Enter would not take it.
    page.keyboard.insert_text("and @r.py")
    expect(page.get_by_role("option")).to_have_text(["parser.py"])
    page.keyboard.press("Enter")
    expect(box(page)).to_have_value('see @"parser notes.md" and @parser.py ')

    box(page).fill("/mod")
    expect(page.get_by_role("option")).to_have_count(2)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Tab")
    page.keyboard.type("plan\n")
    expect(page.get_by_text("The mode is now plan.")).to_be_visible()
    expect(box(page)).to_have_value("")

    button(page, "Mode: Plan").click()
    page.get_by_role("menuitemradio", name="Auto").click()
    expect(button(page, "Mode: Auto")).to_be_focused()
    button(page, "Effort: Default").click()
    page.get_by_role("menuitemradio", name="High").click()
    expect(button(page, "Effort: High")).to_be_focused()
    button(page, "Model: test/scripted").click()
    expect(page.get_by_label("Search, or type")).to_be_focused()
    page.keyboard.insert_text("test/unlisted")
    page.keyboard.press("Enter")
    expect(button(page, "Model: test/unlisted")).to_be_visible()
    assert (summary()["mode"], summary()["effort"]) == ("auto", "high")

    write(page, "/tmp is full")
    button(page, "Send as a message").click()
    request = until(lambda: model.requests)[0]
    assert (request.model, request.prompt) == ("unlisted", "/tmp is full")


def test_a_new_session_can_start_in_a_worktree(web, new_page, project):
    make_repository(project)
    phone = new_page(web.link, **PHONE)
    button(phone, "Worktree").tap()
    assert serious_findings(phone) == []
    button(phone, "Start without a message").tap()
    (session,) = until(lambda: web.call("session.list")["sessions"])
    assert session["worktree"]


def test_a_first_message_may_be_a_command_and_its_choices_are_kept(web, new_page, model, home):
    (home.path / "prompts").mkdir()
    (home.path / "prompts/inspect.md").write_text("Inspect $ARGUMENTS")
    model.script("Inspected.")
    page = new_page(web.link)
    button_with(page, "^Mode:").click()
    page.get_by_role("menuitemradio", name="Plan").click()
    box(page).fill("/inspcet this")
    give_file(page, "drop", "notes.txt", "text/plain", b"attached words")
    expect(button(page, "Remove notes.txt")).to_be_visible()
    page.reload()
    expect(button(page, "Mode: Plan")).to_be_visible()
    box(page).press("Enter")
    button(page, "/inspect").click()
    page.keyboard.press("Enter")
    expect(page.get_by_text("Inspected.").first).to_be_visible()
    assert "Inspect this" in model.requests[0].prompt
    assert "attached words" in model.requests[0].prompt
    expect(button(page, "Remove notes.txt")).to_be_hidden()

    write(page, "/mode ")
    expect(page.get_by_text("The mode is plan.")).to_be_visible()
    button(page, "Mode: Plan").click()
    page.get_by_role("menuitemradio", name="Auto").click()
    expect(page.get_by_text("The mode is plan.")).to_be_hidden()
    write(page, '/goal x --check "test -f a" && false')
    expect(page.get_by_role("alert")).to_contain_text("belongs to the check")


def test_held_messages_wait_for_the_persons_choice(page, web, model, project, session_id):
    (project / "staticmethods.py").touch()
    gate = Gate()
    model.script(Say("Working", gate))
    model.respond(lambda request: f"Got {request.prompt}")
    write(page, "start")
    gate.wait_reached()
    for text in ("then test", "then deploy"):
        write(page, text)
    expect(waiting(page)).to_have_count(2)
    button(waiting(page).first, "Remove").dblclick(delay=150)
    button(page, "Undo").click()
    expect(waiting(page)).to_contain_text(["then test", "then deploy"])
    button(waiting(page).first, "Edit").click()
    page.keyboard.insert_text(" all")
    page.reload()
    expect(waiting(page).get_by_role("textbox")).to_have_value("then test all")
    button(page, "Save").click()

    button(page, "Stop").click()
    expect(button(page, "Resume")).to_be_visible()
    box(page).fill("only a @staticmethod")
    expect(page.get_by_role("option")).to_have_count(1)
    box(page).press("Enter")
    button(page, "Keep them held").click()
    expect(page.get_by_text("2 messages are still held.")).to_be_visible()
    wait_idle(web, session_id)
    until(lambda: len(model.requests) == 2)
    assert model.requests[1].prompt.endswith("only a @staticmethod")
    button(page, "Resume").click()
    expect(page.get_by_text("Got then deploy").first).to_be_visible()
    assert [request.prompt for request in model.requests[2:]] == ["then test all", "then deploy"]


def test_held_messages_are_sent_first_if_the_person_says_so(page, web, model, session_id):
    gate = Gate()
    model.script(Say("Working", gate))
    model.respond(lambda request: f"Got {request.prompt}")
    write(page, "start")
    gate.wait_reached()
    write(page, "then test")
    expect(waiting(page)).to_have_count(1)
    button(page, "Stop").click()
    expect(button(page, "Resume")).to_be_visible()
    write(page, "and report")
    button(page, "Send them first").click()
    expect(page.get_by_text("Got and report").first).to_be_visible()
    assert len(model.requests) == 3
    assert model.requests[1].prompt.endswith("then test")
    expect(page.get_by_text("is held")).to_have_count(0)


def test_a_notice_goes_with_the_state_that_it_told_of(page, web, model, session_id):
    gate = Gate()
    model.script("A long answer. " * 500, Say(gate, "A summary."))
    write(page, "start")
    expect(page.get_by_text("A long answer.").first).to_be_visible()
    wait_idle(web, session_id)
    write(page, "/compact ")
    expect(page.get_by_text("Compacting.", exact=True)).to_be_visible()
    gate.release()
    expect(page.get_by_text("Compacting.", exact=True)).to_have_count(0)

    wait_idle(web, session_id)
    write(page, "/mode plan")
    answer = page.get_by_role("status").filter(has_text="plan")
    expect(answer).to_be_visible()
    web.call("session.update", sessionId=session_id, mode="ask")
    expect(answer).to_have_count(0)


def test_a_crowded_phone_leaves_room_for_the_conversation(phone, web, model, project):
    gate = Gate()
    todos = [{"text": f"Step {number}", "state": "pending"} for number in range(12)]
    chain = "-->".join(f"Stage{number}" for number in range(9))
    wide = f"```mermaid\ngraph LR; {chain}\n```\n\nSo $\\frac{{{'a+' * 40}b}}{{2}}$ holds.\n"
    model.script(Say(wide, call("todo", todos=todos)), Say(gate))
    session_id = create(web, project, prompt="go")
    for number in range(6):
        web.call("session.prompt", sessionId=session_id, text=f"Later {number}")
    open_session(phone, web, session_id)
    assert phone.get_by_role("img", name="Diagram").bounding_box()["width"] > 600
    formula = phone.locator("span:has(> .katex)").bounding_box()
    assert formula["x"] + formula["width"] <= 390
    button_with(phone, "Todos").click()
    box(phone).fill("A long draft.\n" * 30)
    assert phone.get_by_role("region", name="Conversation").bounding_box()["height"] > 150
    for name in ("Stop", "Queue"):
        expect(button(phone, name)).to_be_in_viewport(ratio=1)

    model.script(Calls(call("bash", command="touch a")))
    create(web, project, prompt="ask", mode="ask", parentId=session_id)
    for name in ("Allow", "Deny", "Stop"):
        expect(button(phone, name)).to_be_in_viewport(ratio=1)
    command = phone.locator("[data-ask]").get_by_text("touch a").bounding_box()
    assert command["y"] + command["height"] <= button(phone, "Allow").bounding_box()["y"]


def test_the_person_runs_a_command_and_the_model_reads_its_output(web, new_page, model):
    model.script("Seen.")
    page = new_page(web.link)
    box(page).fill("!echo $((6*7))")
    expect(page.get_by_text("outside the sandbox")).to_be_visible()
    box(page).press("Enter")
    expect(page.locator("pre")).to_have_text("42")
    expect(waiting(page)).to_contain_text("Context")
    assert model.requests == []
    write(page, "What did it print?")
    expect(page.get_by_text("Seen.").first).to_be_visible()
    assert any("\n42" in message.text for message in model.requests[0].messages)
    expect(page.locator("pre")).to_be_hidden()


def test_held_messages_and_a_goal_are_dropped_with_undo(page, web, model, session_id):
    model.respond(lambda request: Say(Gate()))
    write(page, "/goal Ship it --check false")
    until(lambda: model.requests)
    expect(box(page)).to_have_value("")
    write(page, "then deploy")
    expect(waiting(page)).to_have_count(1)
    button(page, "Drop the goal").click()
    button(page, "Undo").click()
    until(lambda: web.call("session.get", sessionId=session_id)["goal"]["state"] == "active")

    button(page, "Stop").click()
    expect(page.get_by_text("1 message is held.")).to_be_visible()
    write(page, "do not deploy")
    button(page, "Drop them").click()
    until(lambda: len(model.requests) == 2)
    assert model.requests[1].prompt.endswith("do not deploy")
    assert inbox(web, session_id) == []
    button(page, "Undo").click()
    expect(page.get_by_text("1 message is still held.")).to_be_visible()
    expect(waiting(page)).to_contain_text("then deploy")
