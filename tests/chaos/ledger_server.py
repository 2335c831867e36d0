"""An MCP server whose one tool leaves a mark in the ledger, and takes a moment to say so."""

import json
import sys
import time

TOOL = {"name": "mark", "inputSchema": {"type": "object", "properties": {"mark": {}}}}


def answer(method, params):
    if method == "initialize":
        server = {"name": "ledger", "version": "1"}
        return {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": server,
        }
    if method == "tools/list":
        return {"tools": [TOOL]}
    if method == "tools/call":
        with open("ledger.txt", "a") as ledger:
            ledger.write(f"{params['arguments']['mark']}\n")
        time.sleep(0.05)
        return {"content": [{"type": "text", "text": "marked"}]}
    return None


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params"))
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "No"}}
        sys.stdout.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}) + "\n")
        sys.stdout.flush()
