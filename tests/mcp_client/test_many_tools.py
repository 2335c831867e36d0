"""Hundreds of tools neither fail a request nor fill the window."""

import json

import pytest

from covey.protocol.events import ToolResult
from covey.testing import Calls, call
from tests.support import history

TOPICS = ["invoice", "ticket", "customer", "order", "report"]


def offered(request):
    names = [tool["function"]["name"] for tool in request.body["tools"]]
    return [name.removeprefix("mcp__s__") for name in names if name.startswith("mcp__")]


@pytest.fixture
def many(servers):
    def tool(name, description):
        return {"name": name, "description": description, "inputSchema": {"type": "object"}}

    tools = [
        tool(f"get_{topic}_{n}", f"Gets one {topic}. " + "More words. " * 40)
        for topic in TOPICS
        for n in range(100)
    ]
    tools.append(tool("undo_payment", "Refunds an invoice."))
    return servers.stdio().set("tools.json", json.dumps(tools))


async def test_the_model_finds_loads_and_calls_one_of_500(many, covey, project, model):
    model.script(
        Calls(call("find_tools", query="refund invoices")),
        Calls(call("mcp__s__undo_payment")),
        "Refunded.",
        "Yes.",
    )
    session = await covey.create(cwd=str(project))
    await session.run("Refund it")
    await session.run("Sure?")

    first, second, *later = model.requests
    assert (offered(first), len(first.raw) < 12_000) == ([], True)
    assert b"503 of the MCP server s" in first.raw
    assert (offered(second)[0], len(offered(second))) == ("undo_payment", 8)
    assert [offered(request) for request in later] == [offered(second)] * 2
    found, called = await history(covey, session.id, ToolResult)
    assert "- mcp__s__undo_payment: Refunds an invoice." in found.text
    assert called.text == "undo_payment"


async def test_old_tools_make_room_in_a_small_window_and_still_run(
    many, home, covey, project, model
):
    home.provider(context_window=16_000)
    model.script(
        *(Calls(call("find_tools", query=topic)) for topic in TOPICS),
        Calls(call("mcp__s__get_invoice_0"), call("find_tools", query="zebra")),
        "Done.",
    )
    session = await covey.create(cwd=str(project))
    await session.run("Look around")

    assert max(len(offered(request)) for request in model.requests) <= 16
    before, after = map(offered, model.requests[-2:])
    assert ("get_report_0" in before, "get_invoice_0" in before) == (True, False)
    assert "get_invoice_0" in after
    called, missed = (await history(covey, session.id, ToolResult))[-2:]
    assert (called.text, missed.text[:16]) == ("get_invoice_0", "No tool matches.")
