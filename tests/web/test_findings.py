"""A search's sources, and the errors that an edit brings."""

from playwright.sync_api import expect

from covey.testing import Calls, call
from tests.support import language_server
from tests.support.browser import open_session, serious_findings
from tests.support.searxng import searxng
from tests.support.web import create
from tests.web.helpers import button_with


def test_sources_are_links_and_new_errors_are_shown(page, web, home, model, project):
    language_server.install(home)
    search, write = call("web_search", query="owls"), call("write", path="a.toy", content="bad")
    model.script(Calls(search), "Found.", Calls(write), "Written.")
    with searxng(home):
        session_id = create(web, project, prompt="Search")
        open_session(page, web, session_id)
        button_with(page, "2 sources").click()
    link = page.get_by_role("list", name="Sources").get_by_role("link", name="Barn <b>owls</b>")
    expect(link).to_have_attribute("href", "https://owls.example/barn")

    web.call("session.prompt", sessionId=session_id, text="Write")
    button_with(page, "New errors").click()
    expect(page.get_by_text("a.toy:1: bad is wrong")).to_be_visible()
    assert not serious_findings(page)
