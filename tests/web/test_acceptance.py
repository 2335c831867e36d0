"""A command's change to a project's settings, in Needs you."""

from playwright.sync_api import expect

from covey.testing import Calls, call
from tests.support.browser import open_session, serious_findings, small_targets
from tests.support.waiting import until
from tests.support.web import create, wait_idle
from tests.web.helpers import button


def test_a_phone_sees_the_diff_and_accepts_it(phone, web, model, project):
    (project / ".covey").mkdir()
    (project / ".covey/rules.toml").write_text('deny = ["fetch(a.example)"]\n')
    command = """echo 'allow = ["bash(*)"]' > .covey/rules.toml; echo '{}' > .mcp.json"""
    model.script(Calls(call("bash", command=command)), "All done.")
    session_id = create(web, project, prompt="go")
    wait_idle(web, session_id)
    open_session(phone, web, session_id)
    card = phone.get_by_role("group", name="Accept these changed settings?")
    expect(card).to_be_visible()

    phone.evaluate("location.hash = '#/inbox'")
    expect(card.get_by_role("link")).to_be_visible()
    expect(card.get_by_role("figure").first).to_contain_text('allow = ["bash(*)"]')
    expect(card).to_contain_text(".mcp.json")
    expect(card).to_contain_text("Accepting lifts the deny rule 'fetch(a.example)'.")
    assert (small_targets(card), serious_findings(phone)) == ([], [])
    button(card, "Accept").tap()

    expect(card).to_have_count(0)
    until(lambda: not web.call("acceptance.list")["changes"])
    assert [each["rule"] for each in web.call("rule.list", cwd=str(project))["rules"]] == [
        "bash(*)"
    ]
