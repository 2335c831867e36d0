"""The review in Chromium: opening and scrolling a diff of 500 files and 50,000 changed lines.

Needs the built app. The time runs in the page, from the click to the paint of coloured lines. Each
round starts with a reload, so it includes loading the review's code.
"""

import json
from statistics import median

from bench.rig import percentile
from bench.web import app_in_browser
from covey.testing import Calls, call
from tests.support.browser import open_session
from tests.support.waiting import until
from tests.web.helpers import make_repository

FILES = 500
FUNCTIONS = 50
"""In each file. One line of each is replaced, which makes 100 changed lines."""
ROUNDS = 5

TIME_TO_SHOW = """async (kind) => {
  const started = performance.now();
  const shown = () => document.querySelector(".diff-code-insert .hljs-keyword");
  const before = shown();
  if (kind === "session") {
    document.querySelector("button[aria-label=Changes]").click();
  } else {
    const choice = document.querySelector("section[aria-label=Changes] select");
    choice.value = kind;
    choice.dispatchEvent(new Event("change", { bubbles: true }));
  }
  do {
    await new Promise(requestAnimationFrame);
    await new Promise((done) => setTimeout(done));
  } while (before?.isConnected || !shown()?.checkVisibility({ visibilityProperty: true }));
  return performance.now() - started;
}"""

SCROLL = """async (scroller) => {
  const { y, height } = scroller.getBoundingClientRect();
  const times = [];
  let empty = 0;
  while (times.length < 600) {
    scroller.scrollTop += 60;
    times.push(await new Promise(requestAnimationFrame));
    const isHere = (one) => {
      const { top, bottom } = one.getBoundingClientRect();
      return top < y + height && bottom > y;
    };
    if (![...scroller.querySelectorAll("table")].some(isHere)) empty++;
  }
  return [times.slice(1).map((time, index) => time - times[index]), empty / times.length];
}"""


def measure():
    with app_in_browser() as (page, web, model, project):
        session_id = _change_files(web, model, project)
        open_session(page, web, session_id)
        opening = {"session": [], "uncommitted": [], "branch": []}
        for _ in range(ROUNDS):
            page.reload()
            page.get_by_role("button", name=f"{FILES} files changed").wait_for()
            for kind, times in opening.items():
                times.append(page.evaluate(TIME_TO_SHOW, kind))
        frames, empty = page.get_by_role("group", name="Diffs").evaluate(SCROLL)
        return {f"open_{kind}_ms": median(times) for kind, times in opening.items()} | {
            "scroll_frame_median_ms": median(frames),
            "scroll_frame_p95_ms": percentile(frames, 95),
            "frames_without_lines_percent": empty * 100.0,
        }


def _change_files(web, model, project):
    for number in range(FILES):
        functions = (
            f'def step_{step}(value):\n    return scale(value, {number}, "old {step}")\n\n'
            for step in range(FUNCTIONS)
        )
        (project / f"module_{number:03}.py").write_text("".join(functions))
    make_repository(project)
    model.script(Calls(call("bash", command="sed -i s/old/new/ *.py")), "Done.")
    session_id = web.call("session.create", cwd=str(project), mode="full")["sessionId"]
    web.call("session.prompt", sessionId=session_id, text="Change them all")
    until(lambda: web.call("session.get", sessionId=session_id)["status"] == "idle")
    files = web.call("review.list", sessionId=session_id)["files"]
    if sum(file["added"] + file["removed"] for file in files) != FILES * FUNCTIONS * 2:
        raise RuntimeError("The diff does not have the size that is to be measured.")
    return session_id


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
