"""The settings page that imports other programs' histories."""

from playwright.sync_api import expect

from tests.imports.histories import Claude, Codex
from tests.support.browser import serious_findings


def test_histories_are_listed_imported_updated_and_opened(new_page, web, project):
    page = new_page(f"{web.link}#/settings/import")
    expect(page.get_by_text("No conversations found")).to_be_visible()
    claude = Claude(project)
    claude.exchange("Fix the <b>build</b>", "It is fixed.")
    claude.raw(b"{torn\n")
    Codex(project).exchange("Write the docs", "They are written.")

    page.get_by_role("button", name="Look again").click()
    page.get_by_role("button", name="Import 2 conversations").click()

    expect(page.get_by_text("2 imported, 0 brought up to date. 1 torn")).to_be_visible()
    expect(page.get_by_role("complementary").get_by_text("Write the docs")).to_be_visible()
    expect(page.get_by_role("button", name="Look again")).to_be_enabled()
    assert serious_findings(page) == []

    claude.exchange("And the tests", "They pass.")
    page.get_by_role("button", name="Look again").click()
    page.get_by_role("button", name="Update: Fix the <b>build</b>").click()
    expect(page.get_by_text("0 imported, 1 brought up to date.")).to_be_visible()
    page.get_by_role("link", name="Open: Fix the <b>build</b>").click()
    expect(page.get_by_text("They pass.")).to_be_visible()
