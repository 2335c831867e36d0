"""The program that Codex runs before each command: `codex_hook.py FOLDER TOOL`.

It calls a tool of the session's link, and exits with 2 to stop the command. It must start quickly,
so it runs without Covey's packages.
"""

import json
import sys
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

REFUSED = 2


def refusal(folder: str, tool: str) -> str | None:
    event = json.load(sys.stdin.buffer)
    url, token = Path(folder, event["session_id"]).read_text().split()
    arguments = {"id": event["tool_use_id"], "command": event["tool_input"]["command"]}
    params = {"name": tool, "arguments": arguments}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "Accept": "application/json",
    }
    address = urlsplit(url)
    connection = HTTPConnection(address.netloc)
    connection.request("POST", address.path, json.dumps(request), headers)
    result = json.load(connection.getresponse())["result"]
    return str(result["content"][0]["text"]) if result.get("isError") else None


if __name__ == "__main__":
    try:
        why = refusal(*sys.argv[1:])
    except (OSError, HTTPException, ValueError, LookupError) as error:
        why = f"Covey could not be asked about this command: {error!r}"
    if why is not None:
        sys.stderr.buffer.write(why.encode())
        sys.exit(REFUSED)
