"""Trying another approach: branches, the files that go with them, and summaries."""

import re

from playwright.sync_api import expect

from bench.long_session import long_log
from covey.testing import Calls, Gate, Say, call
from tests.support.browser import open_session, serious_findings, small_targets
from tests.support.waiting import until
from tests.support.web import create, wait_idle
from tests.web.helpers import box, button, button_with, open_panel

NOTE_PLACE_OF_PRESS = """(element) => element.addEventListener("click", () => {
    window.pressedAt = element.getBoundingClientRect().top;
})"""


def converse(page, web, project, *prompts):
    """Opens a session in which each prompt has had its turn."""
    session_id = create(web, project, title="Trial")
    for prompt in prompts:
        web.call("session.prompt", sessionId=session_id, text=prompt)
        wait_idle(web, session_id)
    open_session(page, web, session_id)
    return session_id, page.get_by_role("region", name="Conversation")


def test_edits_and_retries_make_branches_that_stay_within_reach(page, web, model, project):
    gate = Gate()
    model.script("Hello there.", "Use a walrus.", Say("Use a ", gate, "loop."), "Use recursion.")
    session_id, thread = converse(page, web, project, "Hello", "First way")
    button(thread, "Edit the message").last.click()
    page.get_by_label("Edited message").fill("Second way")
    page.keyboard.press("Enter")
    expect(thread.get_by_role("group", name="Version 2 of 2")).to_be_visible()
    expect(thread).not_to_contain_text("walrus")

    button(thread, "Previous version").click()
    expect(page.get_by_text("cannot change branch while it runs")).to_be_visible()
    gate.release()
    button(page, "Switch version").click()
    expect(thread).to_contain_text("Use a walrus.")
    expect(button(thread, "Next version")).to_be_focused()
    page.keyboard.press("Enter")
    expect(thread).to_contain_text("Use a loop.")

    button(thread, "Retry the reply").last.click()
    expect(thread).to_contain_text("Use recursion.")
    expect(thread.get_by_role("group", name="Version 2 of 2")).to_have_count(2)
    wait_idle(web, session_id)

    button_with(page, "^Search").click()
    page.get_by_role("combobox", name="Search titles").fill("walrus")
    page.get_by_role("option", name="On another branch").click()
    tree = page.get_by_role("region", name="Branches")
    expect(button_with(tree, "walrus")).to_have_attribute("aria-expanded", "true")
    expect(thread).to_contain_text("Use recursion.")
    button(tree, "Label").click()
    tree.get_by_role("textbox").fill("<b>terse</b>")
    page.keyboard.press("Enter")
    expect(button_with(tree, "walrus")).to_contain_text("<b>terse</b>")
    assert serious_findings(page) == []

    model.script("Recursion was tried, and overflowed.")
    tree.get_by_label("Carry over a summary").check()
    button(tree, "Go here").click()
    expect(button_with(thread, "Summary of the branch you left")).to_contain_text("overflowed")
    button(page, "Return").click()
    expect(thread).to_contain_text("Use recursion.")

    button(thread, "Go back or fork").nth(2).click()
    page.get_by_role("menuitem", name="Fork from before this").click()
    expect(page.get_by_text("Forked from")).to_be_visible()
    expect(page.locator("textarea")).to_have_value("Second way")
    expect(thread).to_contain_text("Hello there.")
    expect(thread).not_to_contain_text("Second way")
    page.get_by_text("Forked from").get_by_role("link", name="Trial").click()
    expect(thread).to_contain_text("Use recursion.")


def test_a_flip_far_up_a_long_session_keeps_the_switch_in_its_place(page, web, model, project):
    web.call("session.import", sessionId="long", events=long_log(project, messages=240))
    question = web.call("session.search", query="Question 37")["hits"][-1]["seq"]
    model.script("Line.\n\n" * 60)
    web.call("session.edit", sessionId="long", entry=question, text="Another question")
    wait_idle(web, "long")
    page.goto(f"{web.url}/#/s/long?entry={question - 2}")
    switch = page.get_by_role("group", name=re.compile("Version"))
    expect(switch).to_be_in_viewport()

    def moved():
        return switch.evaluate("(element) => element.getBoundingClientRect().top - pressedAt")

    for press, shown in [("Previous version", "Question 37"), ("Next version", "Another question")]:
        # A list that still scrolls takes no clicks, and Playwright would then scroll it elsewhere.
        expect(switch).to_have_css("pointer-events", "auto")
        switch.evaluate(NOTE_PLACE_OF_PRESS)
        button(switch, press).click()
        expect(page.get_by_text(shown, exact=True)).to_be_in_viewport()
        until(lambda: abs(moved()) < 4)


def test_changes_are_reviewed_put_back_and_brought_again(page, web, model, project):
    plan, notes, made = project / "plan.txt", project / "notes.txt", project / "made.bin"
    plan.write_text("keep\nold line\n")
    notes.write_text("mine\n")
    command = r"sed -i s/old/new/ plan.txt; echo theirs > notes.txt; printf '\0' > made.bin"
    # So many calls that the turn's start is not on the first page of the history.
    reads = [call("glob", pattern=f"*.{number}") for number in range(55)]
    model.script("Ready.", Calls(call("bash", command=command), *reads))
    model.script(Calls(call("write", path="later.txt", content="later\n"), *reads), "Changed.")
    _, thread = converse(page, web, project, "Hello", "Change it")

    button_with(thread, "4 files changed").click()
    changes = page.get_by_role("region", name="Changes")
    expect(changes).to_contain_text("A binary file has no diff")
    button(changes, "Comment on line 2").click()
    page.keyboard.insert_text("Why new?")
    page.keyboard.press("Enter")
    expect(page.locator("textarea")).to_have_value("plan.txt:2\n> new line\nWhy new?")
    assert serious_findings(page) == []

    notes.write_text("mine again\n")
    tree = open_panel(page, "Branches")
    button_with(tree, "Ready").click()
    button(tree, "Go here").click()
    offer = page.get_by_role("dialog", name="Put the files as they were there?")
    expect(offer).to_contain_text(re.compile("plan.txt.*Left as they are.*notes.txt"))
    assert "new line" in plan.read_text()
    button(offer, "Put 3 files back").click()
    expect(page.get_by_text("3 files put back.")).to_be_visible()
    assert plan.read_text() == "keep\nold line\n"
    assert notes.read_text() == "mine again\n"
    assert not made.exists()

    button(page, "Undo").click()
    expect(button(page, "Redo")).to_be_visible()
    assert "new line" in plan.read_text()
    assert made.read_bytes() == b"\0"


def test_a_phone_retries_without_its_files_and_reads_above_a_summary(phone, web, model, project):
    model.script(Calls(call("write", path="a.txt", content="one\n")), "Written.")
    model.script("A long answer. " * 400, "The file a.txt was asked for.")
    session_id, thread = converse(phone, web, project, "Write it")
    button(thread, "Retry the reply").tap()
    button(phone, "Leave the files").tap()
    expect(thread).to_contain_text("A long answer.")
    assert (project / "a.txt").exists()

    wait_idle(web, session_id)
    web.call("session.compact", sessionId=session_id)
    button_with(thread, "Context compacted").tap()
    expect(thread).to_contain_text("The file a.txt was asked for.")
    expect(thread).to_contain_text("A long answer.")
    assert small_targets(thread) == []
    assert serious_findings(phone) == []


def test_each_file_of_a_restore_is_chosen_and_a_moved_folder_is_followed(
    page, web, model, project, scratch
):
    wait = f"sleep 0.5; until [ -e {scratch}/saved ]; do sleep 0.01; done"
    model.script(Calls(call("bash", command=f"touch kept undone; {wait}")), "Done.")
    session_id = create(web, project, title="Trial")
    web.call("session.prompt", sessionId=session_id, text="Run the tests")
    until((project / "undone").exists)
    for path in (project / "mine", project / "generated", scratch / "saved"):
        path.touch()
    wait_idle(web, session_id)
    open_session(page, web, session_id)

    button(page, "Go back or fork").first.click()
    page.get_by_role("menuitem", name="Go back to before this").click()
    offer = page.get_by_role("dialog", name="Put the files as they were there?")
    button(offer, "Include all").click()
    expect(button(offer, "Put 4 files back")).to_be_enabled()
    button(offer, "Include none").click()
    offer.get_by_role("checkbox", name="kept").uncheck()
    assert serious_findings(page) == []
    button(offer, "Put 1 file back").click()
    expect(page.get_by_text("1 file put back.")).to_be_visible()
    assert sorted(path.name for path in project.iterdir()) == ["generated", "kept", "mine"]

    page.get_by_role("checkbox", name="generated").check()
    button(page, "Put 1 file back").click()
    expect(page.get_by_role("checkbox", name="generated")).to_have_count(0)
    assert sorted(path.name for path in project.iterdir()) == ["kept", "mine"]

    renamed = project.rename(project.with_name("renamed"))
    page.get_by_role("link", name="Trial").hover()
    button(page, "Actions for Trial").click()
    page.get_by_role("menuitem", name="Change folder").click()
    page.get_by_label("Where the project is now").fill(str(renamed))
    button(page, "Use this folder").click()
    expect(page.get_by_text(str(renamed))).to_be_visible()


def test_a_comment_stays_with_its_line_while_the_agent_writes_above(page, web, model, project):
    model.script(
        Calls(call("write", path="a.txt", content="one\ntwo\n")),
        "Written.",
        Calls(call("write", path="a.txt", content="two\nnew\nnewer\none\ntwo\n")),
        "Added.",
    )
    session_id = create(web, project, prompt="go")
    open_session(page, web, session_id)
    panel = open_panel(page, "Changes")
    button(panel, "Comment on line 2").click()
    page.keyboard.insert_text("Rename this")
    web.call("session.prompt", sessionId=session_id, text="more")
    expect(panel).to_contain_text("newer")
    button(panel, "Add to the message").click()
    expect(box(page)).to_have_value("a.txt:5\n> two\nRename this")
