"""Real Chromium, signed in to a real `covey web`. These tests are not `async`.

def test_a_reply_is_shown(page, web, model, project):
    model.script(Say("hello"))
    session = web.call("session.create", cwd=str(project), prompt="hi")
    open_session(page, web, session["sessionId"])
    expect(page.get_by_text("hello")).to_be_visible()
"""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import DESK, LAN_NAME, PHONE
from tests.support.web import web  # noqa: F401

PATIENCE_MS = 20_000

# Each window would load two pages for an address bar that nobody sees.
UNSEEN_FEATURES = ("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "SpareRendererForSitePerProcess")
# Our switch replaces Playwright's own, so it repeats the features that disturb automation.
DISTURBING_FEATURES = (
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsUpgrades",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "Translate",
)
ARGUMENTS = (
    f"--host-resolver-rules=MAP {LAN_NAME} 127.0.0.1",
    f"--disable-features={','.join(UNSEEN_FEATURES + DISTURBING_FEATURES)}",
    # Tabs then share the compiled app.
    "--process-per-site",
)

# With no GPU, a turning spinner keeps a core busy.
PAGE_DEFAULTS = DESK | {"locale": "en-US", "reduced_motion": "reduce"}

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright runs, this thread can run no other event loop."""
    installed = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed, args=ARGUMENTS)


@pytest.fixture
def new_page(browser):
    """`new_page(link, **options)` is a page in its own profile. A script error fails the test."""
    contexts, errors = [], []

    def open_page(link, **options):
        context = browser.new_context(**(PAGE_DEFAULTS | options))
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: errors.append(error.error))
        contexts.append(context)
        page = context.new_page()
        page.goto(link)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(web, new_page):  # noqa: F811
    return new_page(web.link)


@pytest.fixture
def phone(web, new_page):  # noqa: F811
    return new_page(web.link, **PHONE)
