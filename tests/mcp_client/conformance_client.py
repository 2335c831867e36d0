"""Covey as the client of a conformance scenario: it logs in, and calls each tool once.

The scenario gives the server's URL as the last argument.
"""

import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path

import aiohttp

from covey import Client
from covey.protocol.asks import Answers
from covey.protocol.methods.mcp import McpAdd, McpFinishLogin, McpList, McpLogin
from covey.testing import Calls, ScriptedModel, call
from tests.support import ScriptedHome

ARGUMENTS = {"add_numbers": {"a": 2, "b": 3}}
LOGINS = 2
"""The first, and one for more scopes."""


def entry():
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    client = {"clientId": context.get("client_id"), "clientSecret": context.get("client_secret")}
    return {"url": sys.argv[-1], "oauth": client}


async def log_in(covey, session):
    page = await covey.call(McpLogin("s", session.id))
    async with aiohttp.ClientSession() as browser, browser.get(page.url):
        return await covey.call(McpFinishLogin(page.login_id))


async def skip_questions(covey, session):
    async with covey.events([session.id]) as frames:
        async for frame in frames:
            if frame.method == "question/requested":
                await covey.respond(frame.rpc_id, Answers([]))


async def call_tools(covey, session, model):
    (server,) = (await covey.call(McpList(session.id, connect=True))).servers
    for tool in server.tools:
        model.script(Calls(call(tool.full_name, **ARGUMENTS.get(tool.name, {}))), "Done.")
        await session.run("Go.")
    return (await session.summary()).mounts[0]


async def main(folder, model):
    home = ScriptedHome(folder / "home", model.base_url, "openai-chat")
    async with Client.embedded(home.path) as covey:
        await covey.call(McpAdd("s", entry()))
        session = await covey.create(cwd=folder)
        skipping = asyncio.create_task(skip_questions(covey, session))
        mount = await call_tools(covey, session, model)
        for _ in range(LOGINS):
            if mount.state == "needs_auth":
                await log_in(covey, session)
                mount = await call_tools(covey, session, model)
        skipping.cancel()
    return mount.error


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ScriptedModel().in_thread() as model:
        sys.exit(asyncio.run(main(Path(folder), model)))
