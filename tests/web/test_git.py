from pathlib import Path

import pytest
from playwright.sync_api import expect

from covey.testing import Calls, Say, call
from tests.support.browser import open_session, serious_findings, small_targets
from tests.support.forge import StandInForge, begin_repository
from tests.support.web import create, wait_idle
from tests.web.helpers import button, button_with
from tests.worktrees.repositories import commit, git, write


@pytest.fixture
def forge(project, scratch):
    begin_repository(project)
    with StandInForge(scratch, project) as forge:
        yield forge


def open_git(page):
    button_with(page, "^Git: ").click()
    return page.get_by_role("region", name="Git", exact=True)


def test_from_an_issue_to_a_reviewed_pull_request(page, web, model, project, forge):
    forge.open_issue("Tax is wrong", "It should be <b>2</b>.")
    edit = call("bash", command="echo TAX = 2 | tee price.py scratch.txt")
    model.script(Calls(edit), Say("Raised."))
    page.goto(f"{web.url}/#/?cwd={project}")
    button(page, "Worktree").click()
    button(page, "From an issue or pull request").click()
    button(page, "Add a forge").click()
    page.get_by_label("Address").fill(forge.url)
    page.get_by_label("Access token").fill(forge.token)
    button(page, "Add").click()
    button(page, "#1 Tax is wrong").click()
    button(page.get_by_role("dialog"), "Start session").click()
    expect(page.get_by_text("Raised.")).to_be_visible()
    expect(page.get_by_text("> It should be <b>2</b>.")).to_be_visible()
    expect(button_with(page, "^Git: covey-1-tax-is-wrong-.*, 2 uncommitted")).to_be_visible()

    panel, dialog = open_git(page), page.get_by_role("dialog")
    panel.get_by_label("scratch.txt").uncheck()
    model.script(Say("Raise the tax"), Say("Raise the tax\n\nIt was too low."))
    button(panel, "Commit…").click()
    expect(dialog.get_by_label("Commit message")).to_have_value("Raise the tax")
    dialog.get_by_label("Commit message").fill("Raise the tax to 2")
    button(dialog, "Commit").click()
    expect(panel.get_by_text("1 commit to push")).to_be_visible()

    button(panel, "Open a pull request…").click()
    expect(dialog.get_by_text("It leaves out 1 file")).to_be_visible()
    button(dialog, "Push and open").click()
    expect(panel.get_by_text("#2 Raise the tax")).to_be_visible()
    (opened,) = forge.posts
    assert opened["body"] == "It was too low.\n\nCloses #1"
    pushed = git(forge.remote, "show", "--name-only", "--format=%s", opened["head"])
    assert pushed == "Raise the tax to 2\n\nprice.py"

    forge.fail_check(2, "FAILED test_tax")
    forge.review(2, "Use a constant.", "price.py", 1)
    button(panel, "Refresh").click()
    model.script(Say("The test is mended."), Say("It is a constant now."), Say("Here is a test."))
    button(panel, "Send log").click()
    expect(page.get_by_text("The test is mended.")).to_be_visible()
    assert "> FAILED test_tax" in str(model.requests[-1].body)
    button(panel, "Send 2 comments to the agent").click()
    expect(page.get_by_text("It is a constant now.")).to_be_visible()
    forge.comment(2, "bob", "Add a test.")
    panel.get_by_label("Send to the agent automatically").click()
    expect(page.get_by_text("Here is a test.")).to_be_visible()
    assert serious_findings(page) == []

    page.goto(f"{web.url}/#/settings/forges")
    button(page, "Remove 127.0.0.1").click()
    button(page, "Undo").click()
    expect(button(page, "Remove 127.0.0.1")).to_be_visible()


def test_a_conflict_is_handed_over_and_the_work_squashed_on_a_phone(
    phone, web, model, project, forge
):
    model.script(Say("hello"))
    session_id = create(web, project, worktree=True, prompt="Raise the tax")
    wait_idle(web, session_id)
    folder = Path(web.call("session.get", sessionId=session_id)["cwd"])
    commit(folder, {"price.py": "TAX = 2\n"})
    commit(project, {"price.py": "TAX = 3\n", "notes.txt": "from main\n"})
    open_session(phone, web, session_id)
    panel = open_git(phone).or_(phone.get_by_role("dialog", name="Git"))

    button(panel, "Update from main").click()
    expect(panel.get_by_text("1 file in conflict.")).to_be_visible()
    assert small_targets(panel) == []
    write(folder, {"price.py": "half resolved\n", "notes.txt": "edited\n"})
    button(panel, "Abort merge").click()
    expect(panel.get_by_text("Everything is committed.")).to_be_visible()
    button(phone, "Undo").click()
    expect(panel.get_by_text("1 file in conflict.")).to_be_visible()
    assert (folder / "price.py").read_text() == "half resolved\n"
    assert (folder / "notes.txt").read_text() == "edited\n"

    resolve = call("bash", command="echo 'TAX = 5' >price.py; git add price.py")
    model.script(Calls(resolve), Say("Resolved."), Say("Merge main"), Say("Raise the tax to 5"))
    button(panel, "Hand to the agent").click()
    expect(panel.get_by_text("Commit to conclude it.")).to_be_visible()
    wait_idle(web, session_id)
    button(panel, "Commit…").click()
    button(phone, "Commit").click()
    expect(panel.get_by_text("Everything is committed.")).to_be_visible()
    button(panel, "Push").click()
    expect(panel.get_by_text("Nothing to push")).to_be_visible()

    before = git(project, "rev-parse", "HEAD")
    button(panel, "Merge or squash…").click()
    button(phone, "Squash…").click()
    button(phone, "Squash and merge").click()
    expect(phone.get_by_text("Merged.")).to_be_visible()
    assert git(project, "log", "-1", "--format=%s %P") == f"Raise the tax to 5 {before}"
