"""A stand-in language server for `.toy` files, in which each line with "bad" is an error.

A text with "hang" gets no answer, and one with "crash" ends the server. A line with "reach" says
whether the server could write to its folder.
"""

import json
import os
import sys


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    sys.stdout.buffer.flush()


def errors_in(text):
    for number, line in enumerate(text.splitlines()):
        start = {"start": {"line": number, "character": 0}}
        if "bad" in line:
            yield {"range": start, "message": f"{line} is wrong"}
        if "reach" in line:
            yield {"range": start, "message": f"writable: {os.access('.', os.W_OK)}"}


def publish(document, text):
    if "crash" in text:
        sys.exit("Out of toys.")
    if "hang" not in text:
        found = {"uri": document["uri"], "version": document["version"]}
        found["diagnostics"] = list(errors_in(text))
        send(method="textDocument/publishDiagnostics", params=found)


def serve():
    while header := sys.stdin.buffer.readline():
        sys.stdin.buffer.readline()
        match json.loads(sys.stdin.buffer.read(int(header.split()[1]))):
            case {"method": "initialize", "id": number}:
                send(id=number, result={"capabilities": {}})
            case {"method": "textDocument/didOpen", "params": {"textDocument": document}}:
                publish(document, document["text"])
            case {"method": "textDocument/didChange", "params": params}:
                publish(params["textDocument"], params["contentChanges"][0]["text"])


def install(home):
    home.configure(lsp={"wait": 30, "servers": {"toy": SETTINGS}})


SETTINGS = {"command": [sys.executable, "-IS", __file__], "languages": {".toy": "toy"}}

if __name__ == "__main__":
    serve()
