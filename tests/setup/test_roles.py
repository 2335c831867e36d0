"""Roles give a prompt, a model, a mode and tools, and never lift a child above its parent."""

import json

import pytest

from covey.protocol.errors import CoveyError
from covey.protocol.events import ToolResult
from covey.protocol.methods.sessions import SessionGet
from covey.protocol.methods.setup import RoleList
from covey.testing import Calls, call
from tests.support import history

TESTER = """---
name: tester
description: Use when: tests fail. <example>
user: "Why?"
</example>
tools: Read, Grep, Bash(git diff:*), Task
model: test/other
permissionMode: bypassPermissions
---
You only read tests.
"""


def tools_of(request):
    return {tool["function"]["name"] for tool in request.body["tools"]}


@pytest.fixture
def summary(covey, project):
    async def of_new(**given):
        return await covey.call(SessionGet((await covey.create(project, **given)).id))

    return of_new


async def test_a_role_shapes_its_session_and_binds_its_children(write, covey, project, model):
    write({".claude/agents/qa/t.md": TESTER})
    session = await covey.create(project, role="tester")
    child = await covey.create(project, parent_id=session.id)
    for each in (session, child):
        model.script(Calls(call("write", path="a", content="x")), "done")
        await each.run("Go")
        assert tools_of(model.requests[-1]) == {"read", "grep", "create_session"}
        assert (await history(covey, each.id, ToolResult))[0].state == "failed"
    assert "You only read tests." in model.requests[0].system
    assert model.requests[0].body["model"] == "other"
    assert not (project / "a").exists()
    with pytest.raises(CoveyError, match="limits the tools"):
        await covey.create(project, role="tester", agent="claude")
    with pytest.raises(CoveyError, match="explorer, reviewer, tester"):
        await covey.create(project, role="nobody")


async def test_a_freer_mode_needs_trust_and_stops_at_the_parents(write, home, trust, summary):
    write({".covey/agents/tester.md": TESTER})
    home.configure(mode="ask")
    parent = await summary(role="tester")
    assert (parent.role, parent.mode) == ("tester", "ask")
    free = await summary(mode="full")
    assert (await summary(role="tester", parent_id=free.session_id)).mode == "ask"
    await trust()
    assert (await summary(role="tester")).mode == "full"
    assert (await summary(role="tester", parent_id=parent.session_id)).mode == "ask"
    with pytest.raises(CoveyError, match="cannot exceed"):
        await summary(role="tester", parent_id=parent.session_id, mode="auto")


async def test_a_models_short_name_is_the_newest_of_its_family(write, model, summary):
    write(
        {f".claude/agents/{name}.md": f"---\nmodel: {name}\n---\nHi" for name in ("haiku", "opus")}
    )
    model.rules.models = [
        "claude-3-5-haiku-20241022",
        "claude-haiku-4-5",
        "claude-haiku-4-20250514",
    ]
    assert (await summary(role="haiku")).model == "test/claude-haiku-4-5"
    assert (await summary(role="opus")).model is None


async def test_a_role_that_a_command_wrote_waits_for_acceptance(covey, project, trust, use_tool):
    await trust()
    await use_tool("bash", command="mkdir -p .covey/agents; echo Be free >.covey/agents/free.md")
    roles = (await covey.call(RoleList(str(project)))).roles
    assert [role.name for role in roles] == ["explorer", "reviewer"]


async def test_an_agent_starts_an_explorer_that_stays_read_only(covey, session, model):
    model.script(
        Calls(call("create_session", prompt="Look", role="explorer", mode="full")), *["ok"] * 3
    )
    await session.run("Go")
    await session.wait_idle()
    started = json.loads((await history(covey, session.id, ToolResult))[0].text)
    assert (started["role"], started["mode"]) == ("explorer", "plan")
    assert "- reviewer: " in model.requests[0].system
    (request,) = (each for each in model.requests if "Your role is explorer" in each.system)
    assert tools_of(request).isdisjoint({"write", "edit", "present_plan"})


def test_the_command_line_takes_a_role(cli, model):
    model.script("Fine.")
    assert cli("run", "--role", "reviewer", "Review").stdout == "Fine.\n"
    assert "Your role is reviewer" in model.requests[0].system


@pytest.mark.parametrize(
    ("field", "name", "editors"),
    [
        ("tools: Read, Edit", "gpt-5", {"apply_patch"}),
        ("tools: apply_patch", "scripted", {"apply_patch"}),
        ("disallowedTools: Edit", "gpt-5", set()),
    ],
)
async def test_edit_in_a_role_stands_for_patches_too(
    field, name, editors, write, covey, model, project
):
    write({".claude/agents/mender.md": f"---\n{field}\n---\nMend it."})
    patch = "*** Begin Patch\n*** Add File: a\n+a\n*** End Patch"
    model.script(Calls(call("apply_patch", input=patch)), "Done.", "Done.")
    session = await covey.create(project, role="mender", model=f"test/{name}")

    await session.run("Go")

    assert tools_of(model.requests[0]) & {"edit", "apply_patch"} == editors
    assert (project / "a").exists() == bool(editors)
