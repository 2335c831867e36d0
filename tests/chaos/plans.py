"""What each session of a storm does: a pure function of the seed and of what its model is sent."""

import random
import re
from pathlib import Path

from covey.testing import Calls, HttpError, Say, call

HERE = Path(__file__).parent
LEDGER = "ledger.txt"
"""Every outside effect appends its own mark to this file, so one that runs twice shows."""

MAX_DEPTH = 2
WEIGHTS = {"command": 6, "child": 4, "mcp": 3, "script": 1, "job": 1, "question": 1, "failure": 0.5}


def respond(seed, request):
    task = request.user_texts[0].split()[-1]
    dice = random.Random(f"{seed} {task}")
    actions = dice.choices(list(WEIGHTS), list(WEIGHTS.values()), k=dice.randint(1, 4))
    done = sum(message.role == "tool" for message in request.messages)
    if done >= len(actions) or task == "last":
        return Say(f"the work on {task} is now done", pace=0.01)
    return _step(actions[done], f"{task}.{done}", request)


def _step(action, mark, request):
    parent = re.search(r"from session (\w+)", request.user_texts[0])
    if action == "failure":
        return HttpError(400, "refused on purpose")
    if action == "child" and mark.count(".") <= MAX_DEPTH:
        chosen = call("create_session", prompt=f"task {mark}")
    elif action == "question" and parent:
        chosen = call("send_message", session_id=parent[1], text=f"question {mark}")
    elif action == "mcp":
        chosen = call("mcp__ledger__mark", mark=mark)
    elif action == "script" and mark.count(".") <= MAX_DEPTH:
        chosen = call("run_script", path=str(HERE / "conductor.py"), args=[mark])
    elif action == "job":
        chosen = call("bash", command=f"echo {mark} >> {LEDGER}; sleep 600", background=True)
    else:
        chosen = call("bash", command=f"echo {mark} >> {LEDGER}; sleep 0.1")
    return Calls("on to the next step", chosen, pace=0.01)
