"""A lead with three children, two of which are still at work when the visitor comes."""

import json
import re
from pathlib import Path

from covey.client.client import Client
from covey.testing.demo import sample
from covey.testing.demo.scenes.scene import Scene
from covey.testing.demo.script import Routine, Turn
from covey.testing.steps import Call, Say, call

CUE = r"\b(teams?|child|children|delegate|in parallel)\b|团队"
USUAL_SECONDS = 20
TEAM_SIZE = 3

README_LINE = "    python3 -m unittest\n"
USAGE = """
## Usage

    >>> from tally.split import split
    >>> split(9000, 3)
    [3000, 3000, 3000]
"""


def lead(prompt: str) -> Turn:
    asked_for = re.search(r"\b(\d{1,3}) seconds", prompt)
    seconds = int(asked_for[1]) if asked_for else USUAL_SECONDS
    _, readme, _ = yield Say(
        "Let me see how the work divides.",
        call("glob", pattern="**/*.py"),
        call("read", path="README.md"),
        call("grep", pattern="^def "),
    )
    if "# tally" not in readme:
        yield Say("My script only knows the folder `tally`.")
        return
    results = yield Say(
        "The work has three independent parts, so each gets a child.",
        _child("Soak-test split", f"Soak split for {seconds} seconds."),
        _child("Soak-test tips", f"Soak tip for {seconds // 2} seconds."),
        _child("Improve the README", "Document split.", worktree=sample.HAS_GIT),
    )
    if refusal := next((each for each in results if not each.startswith("{")), None):
        yield Say(f"I could not start them all.\n\n> {refusal}")
        return
    yield Say("All three have started. Open **Team** in the header to watch them.")


def gather(prompt: str) -> Turn:
    [listed] = yield Say(call("list_sessions"))
    children = json.loads(listed)["sessions"]
    if at_work := [f"**{each['title']}**" for each in children if each["status"] != "idle"]:
        yield Say(f"A reply is in. I am still waiting for {' and '.join(at_work)}.")
        return
    latest = children[:TEAM_SIZE]
    details = yield Say(*(call("get_session", session_id=each["sessionId"]) for each in latest))
    rows = [
        f"| {each['title']} | {' '.join(each['lastText'].split())} |"
        for each in map(json.loads, details)
    ]
    yield Say("\n".join(["The team is done.\n", "| Child | Last words |", "|---|---|", *rows]))


def soak(prompt: str) -> Turn:
    promise, seconds = re.findall(r"Soak (\w+) for (\d+) seconds", prompt)[-1]
    yield Say(call("read", path="soak.py"))
    command = f"{sample.SOAK_COMMAND} {promise} {seconds}"
    run = call("bash", command=command, timeout=int(seconds) + 60)
    [output] = yield Say(f"I'll try random bills for {seconds} seconds.", run)
    counts = re.findall(r"(\d+) bills, (\d+) wrong", output)
    if not counts:
        yield Say("The soak test did not run.")
        return
    tried, wrong = counts[-1]
    yield Say(f"Of {tried} random bills, {wrong} came out wrong.")


def document(prompt: str) -> Turn:
    [readme] = yield Say(call("read", path="README.md"))
    if "## Usage" in readme:
        yield Say("The README has an example already.")
        return
    edit = call("edit", path="README.md", old_string=README_LINE, new_string=README_LINE + USAGE)
    [edited] = yield Say("It says how to test the code, but not how to use it.", edit)
    if not edited.startswith("Edited"):
        yield Say("My edit was not made.")
        return
    review = " It is in my worktree, ready to merge." if sample.HAS_GIT else ""
    yield Say(f"I added an example to the README.{review}")


def _child(title: str, prompt: str, *, worktree: bool = False) -> Call:
    return call("create_session", title=title, prompt=prompt, worktree=worktree)


async def stage(covey: Client, project: Path) -> None:
    prompt = "Have a team soak-test this for 240 seconds and tidy the docs."
    async with covey.events() as frames:
        session = await covey.create(project, title="Get tally ready to release", prompt=prompt)
        async for _ in frames:
            if await session.status() != "running":
                return


SCENE = Scene(
    stage,
    [
        Routine(r"^\[Reply from session", gather),
        Routine(r"\]\nSoak (split|tip) for \d+ seconds", soak),
        Routine(r"\]\nDocument split", document),
        Routine(CUE, lead),
    ],
)
