"""Runs in a task's container: `python solve.py LOGS MODEL`, with the task in LOGS/task.md.

It is `covey run --mode full`, except that it stays when the work is done. Covey's background jobs
end with it, and many tasks are graded by talking to a server that the agent has started.
SIGUSR1 stops the work.
"""

import asyncio
import json
import signal
import sys
import tempfile
from pathlib import Path

import msgspec

from covey import Client
from covey.protocol.content import Usage
from covey.protocol.methods.sessions import SessionHistory, SessionList

CONFIG = "[web_search]\nprovider = false\n"
"""The tasks' solutions are on the web."""


async def solve(logs, model):
    home = Path(tempfile.mkdtemp(prefix="covey-"))
    (home / "config.toml").write_text(CONFIG)
    async with Client.embedded(home, can_ask=False) as covey:
        session = await covey.create(model=model, mode="full")
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGUSR1, lambda: loop.create_task(session.cancel()))
        reply = await session.run((logs / "task.md").read_text(encoding="utf-8"))
        history = await covey.call(SessionHistory(session_id=session.id, limit=1000))
        (logs / "history.json").write_bytes(msgspec.json.encode(history.events))
        await write_result(covey, reply, logs)
        await asyncio.Event().wait()


async def write_result(covey, reply, logs):
    sessions = (await covey.call(SessionList(limit=1000))).sessions
    usage = sum((each.usage for each in sessions), Usage())
    result = {
        "outcome": reply.outcome,
        "error": reply.error and reply.error.message,
        "input_tokens": usage.input_tokens,
        "cached_tokens": usage.cache_read_tokens,
        "output_tokens": usage.output_tokens,
        "cost": usage.cost,
    }
    (logs / "result.tmp").write_text(json.dumps(result))
    (logs / "result.tmp").rename(logs / "result.json")


asyncio.run(solve(Path(sys.argv[1]), sys.argv[2]))
