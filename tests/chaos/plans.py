"""What each session of a storm does: a function of the seed and of what its model is sent."""

import random
import re
from dataclasses import dataclass
from pathlib import Path

from covey.testing import Calls, HttpError, Say, call

HERE = Path(__file__).parent
LEDGER = "ledger.txt"
"""Every outside effect appends its own mark to this file, so one that runs twice shows."""

JOB = "sleep 86399"
MAX_DEPTH = 2
WEIGHTS = {
    "command": 5,
    "write": 2,
    "child": 4,
    "mcp": 2,
    "look message": 3,
    "child stop": 1,
    "child stop nudge": 1,
    "script": 1,
    "job": 1,
    "question": 2,
    "failure": 0.5,
}
"""A key of several words is that many steps."""

ERRANDS = {"job": ["job"], "draft": ["write", "draft"]}
"""The steps for a prompt that starts with one of these words, and not with `task`."""

REFUSAL = "refused on purpose"
NEAREST = 8
"""A message goes to one of so many latest sessions: a sibling, an ancestor or another team."""


@dataclass
class Planner:
    seed: int
    machine: str | None = None
    """Half of the children are sent there."""
    job: str = JOB
    """The command of a task's jobs."""
    trouble: HttpError | None = None
    """While the storm sets this, it is the provider's only answer."""
    answered: int = 0

    def respond(self, request):
        if self.trouble:
            return self.trouble
        self.answered += 1
        # Before the first reply, several inputs and Covey's notes may make up one message.
        errand, task = re.findall(r"(\w+) ([nr]\d[\d.]*)$", request.user_texts[0], re.M)[-1]
        dice = random.Random(f"{self.seed} {task}")
        chosen = dice.choices(list(WEIGHTS), list(WEIGHTS.values()), k=dice.randint(1, 4))
        actions = ERRANDS.get(errand) or " ".join(chosen).split()
        results = [message.text for message in request.messages if message.role == "tool"]
        if len(results) >= len(actions):
            return Say(f"the work on {task} is now done", pace=0.01)
        action, mark = actions[len(results)], f"{task}.{len(results)}"
        if action == "failure":
            return HttpError(400, REFUSAL)
        for_team = _team_call(action, mark, request, results, self.machine)
        job = JOB if errand == "job" else self.job
        return Calls("on to the next step", for_team or _outside_call(action, mark, job), pace=0.01)


def file_of(mark):
    """A command or a write leaves this file, with the mark in it."""
    return f"step-{mark}.txt"


def _team_call(action, mark, request, results, machine):
    """None if the action is not one for a team, or has nobody to act on."""
    dice = random.Random(mark)
    may_deepen = mark.count(".") <= MAX_DEPTH
    parent = re.search(r"from session (\w+)", request.user_texts[0])
    known = re.findall(r'"sessionId":"(\w+)"', " ".join(results))
    match action:
        case "child" if may_deepen:
            where = {"machine": machine} if machine and dice.random() < 0.5 else {}
            return call("create_session", prompt=f"task {mark}", **where)
        case "script" if may_deepen:
            return call("run_script", path=str(HERE / "conductor.py"), args=[mark])
        case "question" if parent:
            return call("send_message", session_id=parent[1], text=f"question {mark}")
        case "look":
            return call("list_sessions", scope="all")
        case "message" if listed := re.findall(r'"sessionId":"(\w+)"', results[-1]):
            target, waits = dice.choice(listed[:NEAREST]), dice.random() < 0.8
            return call("send_message", session_id=target, text=f"note {mark}", expect_reply=waits)
        case "stop" if known:
            return call("stop_session", session_id=known[-1])
        case "nudge" if known:
            return call("send_message", session_id=known[-1], text=f"task {mark}")
    return None


def _outside_call(action, mark, job):
    if action == "mcp":
        return call("mcp__ledger__mark", mark=mark)
    if action == "job":
        return call("bash", command=f"echo {mark} >> {LEDGER}; {job}", background=True)
    if action == "draft":
        # All that changes during a command of under half a second counts as its own work.
        return call("bash", command=f"echo {mark} > {file_of(mark)}; sleep 0.6")
    if action == "write":
        return call("write", path=file_of(mark), content=f"{mark}\n")
    return call(
        "bash", command=f"echo {mark} >> {LEDGER}; sleep 0.1; echo {mark} > {file_of(mark)}"
    )
