"""Real Chromium, signed in to a real host. These tests are not `async`.

def test_a_reply_is_shown(page, web, model, project):
    model.script(Say("hello"))
    open_session(page, web, create(web, project, prompt="hi"))
    expect(page.get_by_text("hello")).to_be_visible()
"""

import shutil

import pytest
from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect, sync_playwright

from covey.doors.http.site import Site
from tests.support.browser import DESK, LAN_NAME, PHONE
from tests.support.web import Door, WebHost

PATIENCE_MS = 20_000

# The headless shell has the same engine, and with no windows to draw it takes a third less work.
EXECUTABLES = ("chromium-headless-shell", "chromium", "chromium-browser")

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
    # A page lives for seconds, too briefly to repay an optimising compiler or frequent collections.
    "--js-flags=--max-opt=1 --single-threaded --min-semi-space-size=32",
)

# With no GPU, a turning spinner keeps a core busy.
PAGE_DEFAULTS = DESK | {"locale": "en-US", "reduced_motion": "reduce"}

expect.set_options(timeout=PATIENCE_MS)


def run_browser():
    """While Playwright runs, this thread can run no other event loop. So mind a fixture's scope."""
    installed = next(filter(None, map(shutil.which, EXECUTABLES)), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed, args=ARGUMENTS)


browser = pytest.fixture(run_browser, scope="package", name="browser")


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
def portal():
    """An event loop on another thread: `portal.call(async_function)`."""
    with start_blocking_portal() as portal:
        yield portal


class BlockingDoor(Door):
    call = WebHost.call


@pytest.fixture
def web(home, project, portal, monkeypatch):
    """A host in this process, which saves a second. To kill one, use `WebHost(cli).start()`."""
    monkeypatch.chdir(project)
    with portal.wrap_async_context_manager(BlockingDoor.open(site=Site((LAN_NAME,)))) as door:
        yield door


@pytest.fixture
def page(web, new_page):
    """Signed in and still blank, so that a test loads only the page that it is about."""
    return _sign_in(new_page("about:blank"), web)


@pytest.fixture
def phone(web, new_page):
    return _sign_in(new_page("about:blank", **PHONE), web)


def _sign_in(page, web):
    page.request.get(web.link, max_redirects=0)
    return page
