"""The web app in Chromium: its first load, a long session, going back, and typing in a reply.

Needs the built app. Times run in the page, up to the paint that shows the result.
"""

import gzip
import json
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from unittest import mock

from playwright.sync_api import sync_playwright

from bench.long_session import ANSWER, long_log
from bench.rig import percentile
from covey.testing import Say, ScriptedModel
from tests.support import Cli, ScriptedHome
from tests.support.browser import DESK, open_session
from tests.support.web import WebHost

MESSAGES = 10_000
DELTAS_A_SECOND = 200
ROUNDS = 5
TYPED = "the quick brown fox " * 5

TIME_TO_SHOW = """async ([id, text]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const painted = () => new Promise((done) => setTimeout(done));
  const isShown = (row) => row.textContent.includes(text) && !row.parentElement.style.visibility;
  const started = performance.now();
  location.hash = `#/s/${id}`;
  do {
    await frame();
    await painted();
  } while (![...document.querySelectorAll("[data-entry]")].some(isShown));
  return performance.now() - started;
}"""

FRAMES_WHILE_SCROLLING = """async (scroller) => {
  const times = [];
  while (times.length < 300) {
    scroller.scrollTop -= 60;
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, index) => time - times[index]);
}"""

RECORD_KEYS = """() => {
  window.keyDelays = [];
  addEventListener("keydown", ({ timeStamp }) =>
    requestAnimationFrame(() => setTimeout(() => keyDelays.push(performance.now() - timeStamp))),
  );
}"""


def measure():
    with app_in_browser() as (page, web, model, project):
        web.call("session.import", sessionId="long", events=long_log(project, MESSAGES))
        web.call("session.import", sessionId="short", events=long_log(project, 2))
        return _first_load(page, web) | _long_session(page) | _typing(page, web, model)


@contextmanager
def app_in_browser():
    """A signed-in page, its host in another process, the model, and an empty project."""
    with (
        tempfile.TemporaryDirectory() as name,
        ScriptedModel(strict=False, record=False).in_thread() as model,
        sync_playwright() as playwright,
    ):
        folder = Path(name).resolve()
        project = folder / "project"
        project.mkdir()
        home = ScriptedHome(folder / "home", model.base_url, "openai-chat")
        clean = {"PATH": os.environ["PATH"], "HOME": name, "COVEY_HOME": str(home.path)}
        cli = Cli(project, folder / "processes")
        try:
            with mock.patch.dict(os.environ, clean, clear=True):
                web = WebHost(cli).start()
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(**DESK, locale="en-US")
            page.goto(web.link)
            yield page, web, model, project
        finally:
            cli.close()


def _first_load(page, web):
    """All the scripts of a session's page, with those that its code block loads on demand."""
    open_session(page, web, "short")
    page.reload()
    page.locator(".hljs-keyword").first.wait_for()
    urls = page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)")
    scripts = [page.request.get(url).body() for url in set(urls) if url.endswith(".js")]
    return {"first_load_gzipped_kb": sum(len(gzip.compress(body)) for body in scripts) / 1000}


def _long_session(page):
    long, short = ["long", f"Answer {MESSAGES // 2 - 1}"], ["short", "Answer 0"]
    opening, returning = [], []
    for _ in range(ROUNDS):
        page.evaluate(TIME_TO_SHOW, short)
        page.reload()
        page.locator(".hljs-keyword").first.wait_for()
        opening.append(page.evaluate(TIME_TO_SHOW, long))
        page.evaluate(TIME_TO_SHOW, short)
        returning.append(page.evaluate(TIME_TO_SHOW, long))
    frames = page.get_by_role("region", name="Conversation").evaluate(FRAMES_WHILE_SCROLLING)
    return {
        "open_long_session_ms": median(opening),
        "back_to_session_ms": median(returning),
        "scroll_frame_p95_ms": percentile(frames, 95),
    }


def _typing(page, web, model):
    reply = "\n".join(ANSWER.format(number=number) for number in range(1000))
    model.script(Say(reply, pace=1 / DELTAS_A_SECOND))
    page.evaluate(TIME_TO_SHOW, ["short", "Answer 0"])
    page.locator("main textarea").focus()
    web.call("session.prompt", sessionId="short", text="Go on")
    page.get_by_text("Answer 3", exact=True).wait_for()
    page.evaluate(RECORD_KEYS)
    # Unlike a locator's typing, this has no time limit: slow keys give a figure, not an error.
    page.keyboard.type(TYPED, delay=50)
    if page.locator("main textarea").input_value() != TYPED:
        raise RuntimeError("The composer lost keys.")
    if web.call("session.get", sessionId="short")["status"] != "running":
        raise RuntimeError("The reply ended before the typing did.")
    return {"key_to_paint_p95_ms": percentile(page.evaluate("keyDelays"), 95)}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
