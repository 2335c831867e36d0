"""A role is picked for a new session, and `/context` tells what that session loaded."""

from playwright.sync_api import expect

from tests.web.helpers import write


def test_a_session_starts_in_the_role_that_was_picked(page, web, model, project):
    (project / "CLAUDE.md").write_text("Be brief.")
    model.script("No faults.")
    page.goto(web.url)
    page.get_by_role("button", name="Role: No role").click()
    page.get_by_role("menuitemradio", name="reviewer").click()
    expect(page.get_by_role("button", name="Mode: Plan")).to_be_visible()
    write(page, "Look at it")
    expect(page.get_by_text("No faults.")).to_be_visible()
    expect(page.get_by_text("reviewer", exact=True)).to_be_visible()
    assert "Your role is reviewer" in model.requests[0].system

    write(page, "/context ")
    expect(page.get_by_text("CLAUDE.md: 3 tokens")).to_be_visible()
