"""Notifications in the browser, and the settings of those through Apprise."""

from playwright.sync_api import expect

from covey.testing import Calls, call
from tests.notifications.receiver import SECRET, receiver  # noqa: F401
from tests.support import until
from tests.support.browser import LAN_NAME, open_session, serious_findings
from tests.support.web import WebHost, create, wait_idle

# A headless browser has no screen to show them on, so they are noted as they are made.
# The headless shell reports the permission as denied, even where it was granted.
NOTE_NOTIFICATIONS = """
    window.shown = [];
    window.Notification = class extends Notification {
        static permission = "granted";
        constructor(...parts) { super(...parts); shown.push(this); }
    };
"""


def test_one_tab_notifies_once_of_what_nobody_looks_at(new_page, web, project, model):
    first = new_page("about:blank", permissions=["notifications"])
    first.context.add_init_script(NOTE_NOTIFICATIONS)
    first.goto(f"{web.link}#/settings/notifications")
    first.get_by_role("button", name="Turn on").click()
    expect(first.get_by_role("button", name="Turn off")).to_be_visible()
    second = first.context.new_page()

    def shown(page):
        return page.evaluate("shown.map((each) => each.title)")

    def occasions():
        return web.call("notification.occasions", sessionId=watched)["occasions"]

    model.script("Seen.", Calls(call("bash", command="make")), "Done.")
    watched = create(web, project, prompt="Watched")
    until(lambda: "Finished · Watched" in shown(first))
    open_session(second, web, watched)
    until(lambda: not occasions())
    asking = create(web, project, prompt="Build", mode="ask")
    until(lambda: "Needs your approval · Build" in shown(first))
    web.call("session.prompt", sessionId=watched, text="Again")
    expect(second.get_by_text("Done.")).to_be_visible()
    wait_idle(web, watched)

    model.script("Last.")
    web.call("session.create", cwd=str(project), prompt="Other")
    until(lambda: "Finished · Other" in shown(first))
    assert shown(first)[1:] == [
        "Finished · Watched",
        "Needs your approval · Build",
        "Finished · Other",
    ]
    first.evaluate("shown[2].onclick()")
    expect(first).to_have_url(f"{web.url}/#/s/{asking}")

    first.close()
    second.goto(f"{web.url}/#/inbox")
    until(occasions)
    until(lambda: not second.evaluate("navigator.locks.query()")["pending"])
    model.script("Taken over.")
    web.call("session.prompt", sessionId=watched, text="Once more")
    assert until(lambda: shown(second)) == ["Finished · Watched"]


def test_a_service_is_added_tested_and_removed_on_plain_http(cli, new_page, receiver):  # noqa: F811
    # In this process, the warnings that Apprise's imports give would be errors.
    web = WebHost(cli, "--allow-host", LAN_NAME).start()
    page = new_page(f"{web.link.replace('127.0.0.1', LAN_NAME)}#/settings/notifications")
    expect(page.get_by_text("only over HTTPS")).to_be_visible()

    page.get_by_role("button", name="Add a service").click()
    page.get_by_label("Apprise URL").fill("nonsense")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot use this URL")
    page.get_by_label("Apprise URL").fill(receiver.url)
    page.get_by_label("Name").fill("Phone")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Set", exact=True).click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)

    receiver.status = 500
    page.get_by_role("button", name="Test Phone").click()
    expect(page.get_by_text("error=500")).to_be_visible()
    assert SECRET not in page.content()
    assert serious_findings(page) == []
    receiver.status = 200
    page.get_by_role("button", name="Test Phone").click()
    expect(page.get_by_text("Sent", exact=True)).to_be_visible()
    assert receiver.messages[-1]["message"].endswith(f"http://{LAN_NAME}:{web.port}/")

    page.get_by_role("button", name="Remove Phone").click()
    expect(page.get_by_text("No services yet")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Remove Phone").click()
    expect(page.get_by_text("No services yet")).to_be_visible()
