"""The settings pages change what the host has on disk."""

import tomllib

from playwright.sync_api import expect

from tests.support.browser import serious_findings
from tests.web.helpers import button


def open_section(page, title):
    page.get_by_role("navigation", name="Settings").get_by_role("link", name=title).click()


def row(page, text):
    return page.get_by_role("listitem").filter(has_text=text)


def test_a_provider_is_added_made_the_default_and_removed(page, web, home, model):
    page.goto(web.url)
    page.get_by_role("link", name="Settings").click()
    page.get_by_role("button", name="Add a provider").click()
    page.get_by_label("Name", exact=True).fill("test")
    page.get_by_label("Address").fill(model.base_url)
    button(page, "Connect").click()
    expect(page.get_by_role("alert")).to_contain_text("There is a provider test already")
    page.get_by_label("Name", exact=True).fill("office")
    page.get_by_label("Address").fill(f"{model.base_url.removesuffix('/v1')}/api")
    button(page, "Connect").click()
    expect(page.get_by_role("alert")).to_contain_text("check the address and protocol. Most")
    expect(page.get_by_label("Address")).to_be_focused()
    page.get_by_label("Address").fill(model.base_url)
    page.get_by_label("API key").fill("the-office-key")
    page.get_by_role("button", name="Connect").click()
    expect(row(page, "office")).to_contain_text("Key saved")
    assert "the-office-key" not in page.content()
    assert serious_findings(page) == []

    open_section(page, "New sessions")
    page.get_by_role("button", name="Model:").click()
    page.get_by_role("option", name="office").click()
    expect(row(page, "office/scripted")).to_be_visible()
    page.get_by_label("Mode", exact=True).select_option("ask")
    expect(row(page, "Asks before")).to_be_visible()
    saved = tomllib.loads(home.config_file.read_text())
    assert (saved["model"], saved["mode"]) == ("office/scripted", "ask")

    open_section(page, "Providers")
    commented = home.config_file.read_text() + "\n# Keep it low.\n[limits]\nmax_goal_turns = 3\n"
    home.config_file.write_text(commented)
    button(page, "Remove office").dblclick()
    expect(page.get_by_text("New sessions have no model")).to_be_visible()
    expect(row(page, "office")).to_have_count(0)
    assert "the-office-key" not in (home.path / "secrets.json").read_text()
    assert "office" not in home.config_file.read_text()
    assert "# Keep it low.\n[limits]" in home.config_file.read_text()
    button(page, "Undo").click()
    expect(row(page, "office")).to_contain_text("Key saved")
    assert home.config_file.read_text() == commented


def test_rules_are_added_checked_edited_and_removed(page, web, project):
    def save(rule, effect):
        page.get_by_label("Rule", exact=True).fill(rule)
        page.get_by_label("Effect").select_option(effect)
        page.get_by_role("button", name="Save").click()

    def stored():
        return [(one["effect"], one["rule"]) for one in web.call("rule.list")["rules"]]

    page.goto(f"{web.url}/#/settings/rules")
    page.get_by_role("button", name="Add a rule").click()
    save("bash(git status *)", "allow")
    row(page, "git status").get_by_role("button", name="Edit").click()
    save("bash(git push", "deny")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
    assert stored() == [("allow", "bash(git status *)")]
    save("bash(git push *)", "deny")
    row(page, "git push").get_by_role("button", name="Edit").click()
    save("bash(rm *)", "deny")
    expect(row(page, "bash(rm *)")).to_be_visible()
    assert stored() == [("deny", "bash(rm *)")]
    assert serious_findings(page) == []
    row(page, "bash(rm *)").get_by_role("button", name="Remove").click()
    expect(row(page, "No rules yet")).to_be_visible()

    (project / ".covey").mkdir()
    (project / ".covey/rules.toml").write_text('allow = ["bash(make *)"]')
    web.call("session.create", cwd=str(project))
    page.get_by_label("own rules").select_option(str(project))
    expect(row(page, "bash(make *)")).to_contain_text("not trusted")
    expect(row(page, "bash(make *)").get_by_role("button")).to_have_count(0)


def test_the_sandbox_is_reported_and_theme_and_language_survive_a_reload(page, web):
    page.goto(f"{web.url}/#/settings/sandbox")
    state = "On" if web.call("host.describe")["sandbox"]["available"] else "Off"
    expect(page.get_by_text(state, exact=True)).to_be_visible()

    open_section(page, "Appearance")
    page.get_by_label("Theme").select_option("dark")
    page.get_by_label("Language").select_option("zh")
    page.reload()
    expect(page.get_by_label("主题")).to_have_value("dark")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    expect(page.locator("html")).to_have_attribute("lang", "zh-CN")
    assert serious_findings(page) == []


def test_a_deny_rule_that_cannot_be_understood_says_what_follows(page, web, home):
    (home.path / "rules.toml").write_text('deny = ["read(a, b)"]')
    page.goto(f"{web.url}/#/settings/rules")
    expect(row(page, "read(a, b)")).to_contain_text("Every call asks until this is mended")


def test_a_rule_keeps_its_comment_and_a_double_click_removes_one(page, web, home):
    file = home.path / "rules.toml"
    written = 'deny = [\n  "bash(a)", # first\n  "bash(b)", # second\n  "bash(c)",\n]\n'
    file.write_text(written)
    page.goto(f"{web.url}/#/settings/rules")
    row(page, "bash(a)").get_by_role("button", name="Remove").dblclick(delay=150)
    expect(row(page, "bash(")).to_have_count(2)
    button(page, "Undo").click()
    row(page, "bash(a)").get_by_role("button", name="Edit").click()
    page.get_by_label("Rule", exact=True).fill("bash(z)")
    button(page, "Save").click()
    expect(row(page, "bash(z)")).to_be_visible()
    assert file.read_text() == written.replace("(a)", "(z)")


def test_browsers_are_told_apart_and_signed_out(page, web, new_page):
    iphone = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) Version/17.0 Safari/604.1"
    other = new_page("about:blank", user_agent=iphone)
    other.request.get(web.link, max_redirects=0)

    def is_admitted(browser):
        return browser.request.post(f"{web.url}/pair", headers={"Origin": web.url}).status != 401

    page.goto(f"{web.url}/#/settings/sign-ins")
    expect(row(page, "This browser")).to_contain_text("Chrome")
    assert serious_findings(page) == []
    button(row(page, "Safari, iPhone"), "Sign out").click()
    expect(row(page, "iPhone")).to_have_count(0)
    assert not is_admitted(other)
    button(page, "Undo").click()
    expect(row(page, "iPhone")).to_have_count(1)
    assert is_admitted(other)
    button(row(page, "This browser"), "Sign out").click()
    button(page.get_by_role("dialog"), "Sign out").click()
    expect(page.get_by_role("navigation", name="Settings")).to_be_hidden()
    assert not is_admitted(page)
