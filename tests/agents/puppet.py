"""An ACP agent that does as it is told, however wrong: `python puppet.py FOLDER`.

Each prompt takes the next file of FOLDER/plays, a list of [action, argument] pairs; the actions
are the methods of `Play`. All that it hears goes to FOLDER/heard. FOLDER/quirks changes its start.
"""

import itertools
import json
import os
import queue
import sys
import threading
import time
import urllib.request
import uuid
from pathlib import Path

FOLDER = Path(sys.argv[1])
QUIRKS = json.loads((FOLDER / "quirks").read_text())
OPTIONS = [
    {"optionId": "forever", "name": "Always", "kind": "allow_always"},
    {"optionId": "yes", "name": "Yes", "kind": "allow_once"},
    {"optionId": "no", "name": "No", "kind": "reject_once"},
]

writing = threading.Lock()
numbers = itertools.count()
answers = {}
sessions = {}


def emit(stream, line):
    stream.write(f"{line}\n")
    stream.flush()


def send(**message):
    with writing:
        emit(sys.stdout, json.dumps({"jsonrpc": "2.0", **message}))


def note(kind, value):
    with writing, (FOLDER / "heard").open("a") as heard:
        heard.write(json.dumps([kind, value]) + "\n")


class PromptError(Exception):
    """Its argument is the JSON-RPC error."""


class Play:
    def __init__(self, session_id, servers):
        self.id = session_id
        self.servers = servers
        self.model = "small"
        self.signals = queue.Queue()

    def setup(self):
        models = [{"value": name, "name": name.title()} for name in ("small", "large")]
        model = {"id": "m", "category": "model", "currentValue": self.model, "options": models}
        modes = [{"id": name, "name": name} for name in QUIRKS.get("modes", ["default", "plan"])]
        return {
            "sessionId": self.id,
            "modes": {"currentModeId": "wild", "availableModes": modes},
            "configOptions": [model],
        }

    def perform(self):
        self.result = {"stopReason": "end_turn"}
        files = sorted((FOLDER / "plays").iterdir())
        actions = json.loads(files[0].read_text()) if files else [["say", "unscripted"]]
        for file in files[:1]:
            file.unlink()
        for action, argument in actions:
            getattr(self, action)(argument)
        return self.result

    def update(self, update):
        send(method="session/update", params={"sessionId": self.id, "update": update})

    def say(self, text):
        content = {"type": "text", "text": text}
        self.update({"sessionUpdate": "agent_message_chunk", "content": content})

    def ask(self, call):
        number = next(numbers)
        answers[number] = queue.Queue()
        params = {"sessionId": self.id, "toolCall": call, "options": OPTIONS}
        send(id=number, method="session/request_permission", params=params)
        note("permission", answers[number].get()["outcome"].get("optionId"))

    def ask_aside(self, call):
        threading.Thread(target=self.ask, args=[call], daemon=True).start()

    def mcp(self, request):
        (server,) = self.servers
        headers = {header["name"]: header["value"] for header in server["headers"]}
        headers |= {"Content-Type": "application/json", "Accept": "application/json"}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, **request}).encode()
        with urllib.request.urlopen(urllib.request.Request(server["url"], body, headers)) as answer:
            note(request["method"], json.load(answer))

    def wait(self, signal):
        while self.signals.get() != signal:
            pass
        if signal == "cancel":
            self.result = {"stopReason": "cancelled"}

    def wait_for_file(self, name):
        while not (FOLDER / name).exists():
            time.sleep(0.01)

    def write(self, text):
        with writing:
            emit(sys.stdout, text)

    def complain(self, text):
        emit(sys.stderr, text)

    def exit(self, status):
        os._exit(status)

    def fail(self, error):
        raise PromptError(error)

    def end(self, result):
        self.result = result


def begin(session_id, params):
    play = sessions[session_id] = Play(session_id, params["mcpServers"])
    (FOLDER / "history" / session_id).touch()
    commands = [{"name": name, "description": f"Does {name}"} for name in ("review", "compact")]
    play.update({"sessionUpdate": "available_commands_update", "availableCommands": commands})
    if why := QUIRKS.get("refuses_link"):
        content = [{"type": "content", "content": {"type": "text", "text": why}}]
        failure = {"toolCallId": "mcp_startup.covey.1", "status": "failed", "content": content}
        play.update({"sessionUpdate": "tool_call", **failure})
    elif play.servers and QUIRKS.get("lists_tools", True):
        play.mcp({"method": "tools/list"})
    return play.setup()


def greet():
    if QUIRKS.get("hangs"):
        threading.Event().wait()
    if complaint := QUIRKS.get("dies"):
        emit(sys.stderr, complaint)
        os._exit(7)
    send(method="_auth/status_update", params={"authStatus": {"label": "Puppet Pro"}})
    return {
        "protocolVersion": 1,
        "agentInfo": {"name": "puppet", "version": "1.2"},
        "agentCapabilities": {
            "loadSession": True,
            "promptCapabilities": {"image": True},
            "mcpCapabilities": {"http": QUIRKS.get("http", True)},
        },
        "_meta": {"steering": {"supported": QUIRKS.get("steering", True)}},
    }


def answer(method, params):
    play = sessions.get(params.get("sessionId"))
    match method:
        case "initialize":
            return greet()
        case "session/new":
            return begin(uuid.uuid4().hex, params)
        case "session/load" if (FOLDER / "history" / params["sessionId"]).exists():
            Play(params["sessionId"], []).say("a replay of old words")
            return begin(params["sessionId"], params)
        case "session/prompt":
            return play.perform()
        case "session/set_config_option" if params["value"] in ("small", "large"):
            play.model = params["value"]
            return play.setup()
        case "session/set_mode" | "session/close":
            return {}
        case "_session/steering":
            play.signals.put("steer")
            return {"outcome": "injected"}
    raise LookupError(method)


def serve(message):
    try:
        send(id=message["id"], result=answer(message["method"], message["params"]))
    except PromptError as error:
        send(id=message["id"], error={"code": -32603, **error.args[0]})
    except LookupError as error:
        send(id=message["id"], error={"code": -32602, "message": f"Refused {error}"})


note("start", {"pid": os.getpid(), "environment": dict(os.environ)})
for line in sys.stdin:
    message = json.loads(line)
    if "method" not in message:
        if message.get("id") in answers:
            answers[message["id"]].put(message["result"])
        continue
    note(message["method"], message["params"])
    if message["method"] == "session/prompt":
        # Not in the prompt's own thread, which a cancel or a steer could overtake.
        sessions[message["params"]["sessionId"]].signals = queue.Queue()
    if message["method"] == "session/cancel":
        sessions[message["params"]["sessionId"]].signals.put("cancel")
    elif "id" in message:
        threading.Thread(target=serve, args=[message], daemon=True).start()
