"""The page of what was spent, and signing a phone in."""

from playwright.sync_api import expect

from covey.testing import Say, Tokens
from tests.support.browser import LAN_NAME, PHONE
from tests.support.web import create, wait_idle


def test_spending_is_charted_and_a_budget_is_set(page, web, model, home, project):
    home.provider(price={"input": 100, "output": 0})
    model.script(Say("one", usage=Tokens(input=20_000, output=0)))
    wait_idle(web, create(web, project, prompt="hello"))
    page.goto(f"{web.url}/#/usage")
    expect(page.get_by_role("button", name="Cost $2.00")).to_be_visible()
    expect(page.get_by_text("test/scripted")).to_be_visible()

    page.get_by_role("button", name="Set", exact=True).click()
    page.get_by_role("spinbutton").fill("5")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("$2.00 of $5.00")).to_be_visible()


def test_a_code_signs_one_phone_in_to_an_app_that_can_be_installed(web, new_page):
    page = new_page(web.link.replace("127.0.0.1", LAN_NAME))
    page.goto(f"http://{LAN_NAME}:{web.port}/#/settings/phone")
    with page.expect_response("**/pair") as answer:
        page.get_by_role("button", name="Show a code").click()
    expect(page.get_by_role("img", name="QR code")).to_be_visible()

    link = answer.value.json()["links"][0]["link"]
    phone = new_page(link, **PHONE)
    expect(phone.get_by_role("textbox").first).to_be_visible()
    assert new_page("about:blank").goto(link).status == 401

    manifest = page.request.get(f"{web.url}/manifest.webmanifest").json()
    assert manifest["display"] == "standalone"
    assert all(page.request.get(f"{web.url}/{icon['src']}").ok for icon in manifest["icons"])
