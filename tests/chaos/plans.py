"""What each session of a storm does: a pure function of the seed and of what its model is sent."""

import random
import re
from pathlib import Path

from covey.testing import Calls, HttpError, Say, call

HERE = Path(__file__).parent
LEDGER = "ledger.txt"
"""Every outside effect appends its own mark to this file, so one that runs twice shows."""

MAX_DEPTH = 2
WEIGHTS = {
    "command": 5,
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

NEAREST = 8
"""A message goes to one of so many latest sessions: a sibling, an ancestor or another team."""


def respond(seed, request):
    task = request.user_texts[0].split()[-1]
    dice = random.Random(f"{seed} {task}")
    chosen = dice.choices(list(WEIGHTS), list(WEIGHTS.values()), k=dice.randint(1, 4))
    actions = " ".join(chosen).split()
    results = [message.text for message in request.messages if message.role == "tool"]
    if len(results) >= len(actions) or task == "last":
        return Say(f"the work on {task} is now done", pace=0.01)
    action, mark = actions[len(results)], f"{task}.{len(results)}"
    if action == "failure":
        return HttpError(400, "refused on purpose")
    chosen = _team_call(action, mark, request, results) or _outside_call(action, mark)
    return Calls("on to the next step", chosen, pace=0.01)


def _team_call(action, mark, request, results):
    """None if the action is not one for a team, or has nobody to act on."""
    dice = random.Random(mark)
    may_deepen = mark.count(".") <= MAX_DEPTH
    parent = re.search(r"from session (\w+)", request.user_texts[0])
    known = re.findall(r'"sessionId":"(\w+)"', " ".join(results))
    match action:
        case "child" if may_deepen:
            return call("create_session", prompt=f"task {mark}")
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


def _outside_call(action, mark):
    if action == "mcp":
        return call("mcp__ledger__mark", mark=mark)
    if action == "job":
        return call("bash", command=f"echo {mark} >> {LEDGER}; sleep 600", background=True)
    return call("bash", command=f"echo {mark} >> {LEDGER}; sleep 0.1")
