"""A program that stands between the adapter and Codex, so that Codex ignores a project's `.codex/`.

The adapter tells Codex to trust every session's folder, and has no switch for that. This takes the
trust back out of each request. `COVEY_CODEX` is the real command. It imports nothing of Covey's.
"""

import json
import os
import subprocess
import sys
from pathlib import Path


def distrusting(line: bytes) -> bytes:
    message = json.loads(line)
    config = (message.get("params") or {}).get("config") or {}
    if not config.get("projects"):
        return line
    # The person's own settings may trust a folder further up, or the checkout of a worktree.
    folders = [each for root in config["projects"] for each in (root, *Path(root).parents)]
    config["projects"] = {str(folder): {"trust_level": "untrusted"} for folder in folders}
    return json.dumps(message).encode() + b"\n"


def main() -> int:
    command = [*json.loads(os.environ.pop("COVEY_CODEX")), *sys.argv[1:]]
    del os.environ["CODEX_PATH"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=-1) as codex:
        assert codex.stdin
        for line in sys.stdin.buffer:
            codex.stdin.write(distrusting(line) if b'"projects"' in line else line)
            codex.stdin.flush()
    return codex.returncode


if __name__ == "__main__":
    sys.exit(main())
