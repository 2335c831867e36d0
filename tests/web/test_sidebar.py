"""The sidebar, the search, the shortcuts and the new-session page."""

import re

from playwright.sync_api import expect

from covey.testing import Calls, Gate, HttpError, Say, call
from tests.support.browser import open_session, serious_findings, small_targets
from tests.support.web import create, wait_idle


def sessions(page):
    return page.get_by_role("navigation", name="Sessions")


def line(page, title):
    return sessions(page).get_by_role("link").filter(has_text=title)


def expect_lines(page, *texts):
    lines = sessions(page).locator("a[href^='#/s/'], button[aria-expanded]:not([aria-haspopup])")
    expect(lines).to_have_text([re.compile(f"^{re.escape(text)}") for text in texts])


def act(page, title, action):
    page.get_by_role("button", name=f"Actions for {title}").click()
    page.get_by_role("menuitem", name=action, exact=True).click()


def test_sessions_are_grouped_and_can_be_renamed_pinned_archived_and_deleted(
    page, web, project, monkeypatch
):
    for name in ("shop", "博客"):
        (project / name).mkdir()
    page.goto(web.url)
    expect(page.get_by_text("Your sessions will appear here.")).to_be_visible()
    lead = create(web, project / "shop", title="Lead")
    create(web, project / "shop", title="Child", parentId=lead)
    notes = create(web, project / "博客", title="Notes")
    expect_lines(page, "博客", "Notes", "shop", "Lead", "Child")
    assert line(page, "Child").bounding_box()["x"] > line(page, "Lead").bounding_box()["x"]

    act(page, "Lead", "Pin")
    expect_lines(page, "Pinned", "Lead", "Child", "博客", "Notes")
    page.get_by_role("button", name="Actions for Notes").press("Enter")
    page.get_by_role("menuitem", name="Rename").press("Enter")
    expect(page.get_by_label("Title")).to_be_focused()
    page.keyboard.insert_text("<b>Plans</b>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Actions for <b>Plans</b>")).to_be_focused()
    act(page, "<b>Plans</b>", "Archive")
    expect_lines(page, "Pinned", "Lead", "Child", "Archived")
    page.get_by_role("button", name="Archived").click()
    page.reload()
    expect_lines(page, "Pinned", "Lead", "Child", "Archived", "<b>Plans</b>")
    assert web.call("session.get", sessionId=notes)["archived"]
    assert serious_findings(page) == []

    line(page, "Lead").click()
    act(page, "Lead", "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Undo").click()
    expect_lines(page, "Pinned", "Lead", "Child", "Archived", "<b>Plans</b>")
    monkeypatch.setattr("covey.features.trash.GRACE_SECONDS", 0)
    line(page, "Lead").click()
    act(page, "Lead", "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect_lines(page, "shop", "Child", "Archived", "<b>Plans</b>")
    expect(page.get_by_role("heading", name="New session")).to_be_visible()


def test_a_line_shows_what_its_session_is_doing_until_it_is_read(page, web, model, project):
    gate = Gate()
    question = call("ask_user", questions=[{"text": "Which?"}])
    model.script(HttpError(400), Calls(question), Say("Half", gate, " done"))
    page.goto(web.url)
    for title, state in ("Broken", "Failed"), ("Unsure", "Waiting for you"), ("Busy", "Running"):
        session_id = create(web, project, title=title, prompt="Go")
        expect(line(page, title).get_by_role("img", name=state)).to_be_visible()
    expect(page).to_have_title("(1) New session · Covey")

    gate.release()
    expect(line(page, "Busy").get_by_role("img", name="Unread")).to_be_visible()
    line(page, "Busy").click()
    expect(line(page, "Busy").get_by_role("img")).to_have_count(0)
    assert not web.call("session.get", sessionId=session_id)["unread"]


def test_search_and_shortcuts_reach_sessions_past_the_first_page(new_page, web, model, project):
    model.script(Say("The quokka (c++) lives here."))
    oldest = create(web, project, title="Oldest", prompt="Where?")
    wait_idle(web, oldest)
    for number in range(120):
        create(web, project, title=f"Errand {number}")
    page = new_page(web.link)
    page.get_by_role("button", name="Show more (113)").click()
    expect(line(page, "Errand 110")).to_be_visible()
    assert sessions(page).get_by_role("link").count() < 50

    page.keyboard.press("Control+k")
    page.get_by_role("combobox", name="Search titles").fill("quok (c++")
    expect(page.get_by_role("option").locator("mark")).to_have_text(["quok", "(c++"])
    assert serious_findings(page) == []
    page.keyboard.press("Enter")
    [hit] = web.call("session.search", query="quokka")["hits"]
    expect(page).to_have_url(f"{web.url}/#/s/{oldest}?entry={hit['seq']}")
    expect(line(page, "Oldest")).to_be_in_viewport()
    expect(page.get_by_role("main").get_by_text("The quokka")).to_be_in_viewport()

    page.keyboard.press("Alt+ArrowUp")
    expect(page.get_by_role("heading", level=1)).to_have_text("Errand 62")
    page.keyboard.press("Control+/")
    expect(page.get_by_role("dialog")).to_contain_text("Previous session")
    page.keyboard.press("Control+,")
    expect(page.get_by_role("heading", level=1)).to_have_text("Settings")


def test_a_session_starts_in_a_picked_folder_with_its_trusted_settings(page, web, model, project):
    folder = project / "my shop"
    (folder / ".covey").mkdir(parents=True)
    (folder / ".covey/config.toml").write_text('mode = "plan"')
    model.script(Say("Hello."))
    page.goto(web.url)
    page.get_by_placeholder("Describe a task").fill("Look around")
    page.reload()

    page.get_by_role("button", name="Folder:").click()
    page.get_by_label("Path").fill(f"{project}/nowhere")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("nowhere")
    page.get_by_label("Path").fill(f"{project}/MY")
    page.get_by_role("button", name="my shop").click()
    page.get_by_role("button", name="Use this folder").click()
    page.get_by_role("button", name="Trust", exact=True).click()
    expect(page.get_by_role("button", name="Mode: Plan")).to_be_visible()
    assert serious_findings(page) == []

    binary = {"name": "a.bin", "mimeType": "application/octet-stream", "buffer": b"\xff\0"}
    page.locator("input[type=file]").set_input_files(binary)
    expect(page.get_by_role("button", name="Remove a.bin")).to_be_visible()
    page.get_by_role("button", name="Start the session").click()
    expect(page.get_by_role("alert")).to_contain_text("a.bin")
    page.get_by_role("button", name="Remove a.bin").click()
    page.get_by_placeholder("Describe a task").press("Enter")
    expect(line(page, "Look around")).to_have_attribute("aria-current", "page")
    [session] = web.call("session.list")["sessions"]
    assert (session["cwd"], session["mode"]) == (str(folder), "plan")
    page.keyboard.press("Control+Shift+O")
    expect(page.get_by_role("button", name="Folder:")).to_contain_text("my shop")
    expect(page.get_by_placeholder("Describe a task")).to_be_empty()


def test_on_a_phone_the_sidebar_is_a_drawer_with_targets_for_fingers(phone, web, project):
    open_session(phone, web, create(web, project, title="First"))
    create(web, project, title="Second")
    phone.get_by_role("button", name="Open the sidebar").tap()
    expect(line(phone, "Second")).to_be_visible()
    # These tests ask for reduced motion.
    expect(phone.get_by_role("dialog")).to_have_css("animation-duration", "0s")
    assert serious_findings(phone) == []
    assert small_targets(phone.get_by_role("dialog")) == []

    act(phone, "Second", "Rename")
    phone.get_by_label("Title").fill("Renamed")
    phone.get_by_role("button", name="Rename", exact=True).tap()
    line(phone, "Renamed").tap()
    expect(phone.get_by_role("heading", level=1)).to_have_text("Renamed")
    expect(sessions(phone)).to_have_count(0)


def test_search_has_pages_jumps_again_and_opens_an_archived_session(page, web, model, project):
    model.script("A line.\n\n" * 60)
    session_id = create(web, project, title="Old", prompt="the needle")
    for number in range(52):
        create(web, project, title=f"Report {number}")
    web.call("session.update", sessionId=session_id, archived=True)
    page.goto(web.url)
    expect(page.get_by_role("link", name="Report 51")).to_be_visible()

    def search(words):
        page.keyboard.press("Control+k")
        page.get_by_role("combobox", name="Search titles").fill(words)
        return page.get_by_role("option").filter(has_text=words)

    expect(search("Report")).to_have_count(50)
    page.get_by_role("dialog").get_by_role("button", name="Show more").click()
    expect(page.get_by_role("option")).to_have_count(52)
    page.keyboard.press("Escape")
    needle = page.get_by_role("region", name="Conversation").get_by_text("the needle")
    for _ in range(2):
        search("needle").click()
        expect(needle).to_be_in_viewport()
        page.get_by_role("button", name="latest").click()
        expect(needle).not_to_be_in_viewport()
    page.get_by_role("button", name="Unarchive").click()
    expect(page.get_by_text("This session is archived.")).to_be_hidden()
