"""An MCP server that misbehaves on purpose. It needs only the standard library, to start quickly.

Its argument is a folder. Each start adds its pid to `starts` there, and files there steer it:

    broken        it prints the file to stderr, and exits
    held          `tools/list` is not answered until the file is gone
    ancient       it speaks the revision 2024-11-05
    modern        it speaks only the revision 2026-07-28
    chatty        it prints progress with no newline before each message
    stubborn      it stays when its input ends
    tools.json    its tools, in place of the usual ones; calling one gives its name
"""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

CONTROL = Path(sys.argv[1])
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)
TOOLS = ["echo", "pid", "env", "die", "hang", "flood", "picture", "grow", "ask", "fail", "spawn"]
PROMPT = {
    "name": "review",
    "description": "Review a file",
    "arguments": [{"name": "file", "required": True}, {"name": "focus"}],
}
OFFERS = {"tools": {"listChanged": True}, "prompts": {}, "resources": {}}

is_modern = (CONTROL / "modern").exists()
writing = threading.Lock()
answers = {}


def say(line, stream=sys.stdout):
    stream.write(line + "\n")
    stream.flush()


def send(**message):
    with writing:
        noise = 'working {"id": 1}... ' if (CONTROL / "chatty").exists() else ""
        say(noise + json.dumps({"jsonrpc": "2.0", **message}))


def text(value):
    return {"content": [{"type": "text", "text": str(value)}]}


def wait_until(condition):
    while not condition():
        time.sleep(0.01)


def list_tools(cursor=None, **_):
    wait_until(lambda: not (CONTROL / "held").exists())
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]
    if (CONTROL / "tools.json").exists():
        tools = json.loads((CONTROL / "tools.json").read_text())
    return {"tools": tools[1:]} if cursor else {"tools": tools[:1], "nextCursor": "rest"}


def die():
    subprocess.Popen(["sleep", "60"])  # it holds the pipes open
    say("out of memory", sys.stderr)
    os._exit(3)


def hang():
    (CONTROL / "hanging").touch()
    threading.Event().wait()


def flood(size):
    sys.stderr.write("noise\n" * 100_000)
    return text("x" * size + "END")


def grow():
    TOOLS.append("grown")
    send(method="notifications/tools/list_changed", params={"_meta": {"sessionId": "another"}})
    return text("grew")


def ask(**request):
    send(id="question", method="elicitation/create", params=request)
    wait_until(lambda: "question" in answers)
    return text(json.dumps(answers.pop("question")))


def call_tool(name, arguments, **_):
    tools = {
        "echo": lambda words: text(words),
        "pid": lambda: text(os.getpid()),
        "env": lambda: text(json.dumps(dict(os.environ), indent=0)),
        "picture": lambda: {"content": [{"type": "image", "mimeType": "image/png", "data": PIXEL}]},
        "fail": lambda: text("no such row") | {"isError": True},
        "spawn": lambda: text(subprocess.Popen(["sleep", "60"], start_new_session=True).pid),
    } | {tool.__name__: tool for tool in (die, hang, flood, grow, ask)}
    return tools.get(name, lambda **_: text(name))(**arguments)


def get_prompt(arguments, **_):
    words = f"Review {arguments['file']} for {arguments.get('focus', 'anything')}."
    return {"messages": [{"role": "user", "content": {"type": "text", "text": words}}]}


METHODS = {
    "tools/list": list_tools,
    "tools/call": call_tool,
    "prompts/list": lambda **_: {"prompts": [PROMPT]},
    "prompts/get": get_prompt,
    "resources/list": lambda **_: {"resources": [{"uri": "note://one", "name": "A note"}]},
    "resources/read": lambda uri, **_: {"contents": [{"uri": uri, "text": f"Text of {uri}"}]},
}
if is_modern:
    METHODS["server/discover"] = lambda **_: {
        "supportedVersions": ["2026-07-28"],
        "capabilities": {"tools": {}},
    }
else:
    METHODS["initialize"] = lambda **_: {
        "protocolVersion": "2024-11-05" if (CONTROL / "ancient").exists() else "2025-11-25",
        "capabilities": OFFERS,
        "serverInfo": {"name": "unruly", "version": "1"},
        "instructions": "Echo with care.",
    }


def answer(request):
    if request["method"] not in METHODS:
        send(id=request["id"], error={"code": -32601, "message": "Method not found"})
        return
    result = METHODS[request["method"]](**request.get("params") or {})
    if is_modern:
        result |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    send(id=request["id"], result=result)


with (CONTROL / "starts").open("a") as starts:
    print(os.getpid(), file=starts)
if (CONTROL / "broken").exists():
    sys.exit((CONTROL / "broken").read_text())
say("Listening on stdio")
for line in sys.stdin:
    message = json.loads(line)
    if "method" not in message:
        answers[message["id"]] = message.get("result")
    elif message["method"] == "notifications/cancelled":
        (CONTROL / "cancelled").touch()
    elif "id" in message:
        threading.Thread(target=answer, args=[message], daemon=True).start()
if (CONTROL / "stubborn").exists():
    time.sleep(60)
