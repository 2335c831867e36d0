"""The jobs of a day, in Firefox. `test_firefox.py` runs these."""

import shutil

import pytest

from covey.testing import Calls, call
from tests.real.webdriver import ENTER, firefox
from tests.support.browser import LAN_NAME
from tests.support.vite import SERVE, make_vite_project
from tests.support.waiting import until
from tests.support.web import WebHost, create, wait_idle

PROGRAMS = ("firefox-esr", "firefox")


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, PROGRAMS)))
    with firefox(program, {"network.dns.localDomains": LAN_NAME}) as browser:
        yield browser


@pytest.fixture
def web(cli):
    return WebHost(cli, "--allow-host", LAN_NAME).start()


def sign_in(browser, web, session_id):
    """Under a name that is not secure, as on a LAN."""
    browser.send("/url", url=f"http://{LAN_NAME}:{web.port}/?token={web.token}#/s/{session_id}")


def open_panel(browser, name):
    browser.click("//button[@aria-label='Panels']")
    browser.click(f"//*[@role='menuitem'][normalize-space()='{name}']")


def test_a_prompt_an_approval_the_file_and_a_restart(browser, web, model, project):
    write = call("write", path="app.py", content="answer = 42\n")
    model.script(Calls(write), "See app.py:1", "Still here")
    session_id = create(web, project, mode="ask")
    sign_in(browser, web, session_id)
    browser.type("//textarea[@aria-label='Message']", f"Write it{ENTER}")
    browser.click("//button[normalize-space()='Allow'][not(@disabled)]")
    until(lambda: len(model.requests) == 2)
    wait_idle(web, session_id)
    browser.click("//a[.='app.py:1']")
    browser.find("//section[@aria-label='Files']//code[contains(., 'answer = 42')]")

    web.restart()
    browser.type("//textarea[@aria-label='Message']", "And now?")
    browser.click("//button[@aria-label='Send'][not(@disabled)]")
    browser.find("//p[.='Still here']")


def test_vite_from_the_terminal_reloads_hot(browser, web, project):
    make_vite_project(project)
    sign_in(browser, web, create(web, project))
    is_ready = "//*[contains(@class, 'xterm-rows')][contains(., 'Local:')]"
    open_panel(browser, "Terminal")
    browser.type("//textarea[@aria-label='Terminal input']", SERVE + ENTER)
    browser.find(is_ready)
    browser.send("/refresh")
    open_panel(browser, "Terminal")
    browser.find(is_ready)

    open_panel(browser, "Preview")
    browser.send("/frame", id=browser.find("//iframe"))
    browser.find("//h1[.='First, hot']")
    browser.run("document.body.id = 'not-reloaded'")
    (project / "word.js").write_text('export default "Second";')
    browser.find("//body[@id='not-reloaded']/h1[.='Second, hot']")
    assert browser.run("return fetch('/cookies').then((answer) => answer.text())") == ""
