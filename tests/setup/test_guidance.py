"""Instructions, skills and commands that were written for Claude Code or Codex."""

import json
import re

import pytest

from covey.protocol.errors import CoveyError
from covey.testing import Calls, call


def marks(text):
    return re.findall(r"MARK-(\w+)", text)


async def test_instructions_come_in_order_and_the_rest_is_explained(
    write, home, model, session, command, trust
):
    write(
        {
            "~/.claude/CLAUDE.md": "MARK-own @more.md",
            "~/.claude/more.md": "MARK-more",
            "~/.codex/AGENTS.md": "MARK-codex",
            "~/notes.md": "MARK-outside",
            "AGENTS.md": "MARK-agents, see @docs/a.md. Not `@docs/b.md` or me@docs/b.md",
            "CLAUDE.md": "@AGENTS.md\nMARK-claude @.env @gone.md",
            ".env": "API_TOKEN=q8Zr4Lw9Xc2Vb7Nm5Kd3\n",
            "docs/a.md": "MARK-a @../AGENTS.md",
            "docs/b.md": "MARK-b",
            ".claude/CLAUDE.md": "MARK-dot",
            ".claude/rules/style.md": "MARK-rule",
            "CLAUDE.local.md": "MARK-local @~/notes.md",
        }
    )
    model.script("ok", "ok")
    await session.run("Hello")
    system = model.requests[0].system
    assert marks(system) == ["own", "more", "agents", "a", "claude", "dot", "rule", "local"]
    assert "q8Zr4Lw9Xc2Vb7Nm5Kd3" not in system
    loaded, left_out = (await command("context")).split("Left out\n")
    assert re.search(r"System prompt: [\d,]+ tokens", loaded)
    assert re.search(r"- docs/a.md: \d+ tokens", loaded)
    for cause in ("covey trust", "takes its place", "no such file"):
        assert cause in left_out

    await trust()
    (home.path / "AGENTS.md").write_text("MARK-covey")
    await session.run("Again")
    assert model.requests[1].system == system
    update = marks(json.dumps(model.requests[1].body))[len(marks(system)) :]
    assert (update[0], update[-1], "own" in update) == ("covey", "outside", False)


async def test_a_subfolders_instructions_come_once_the_agent_works_there(
    protocol, write, model, session
):
    write(
        {
            "api/AGENTS.md": "MARK-api",
            "api/v1/main.py": "pass",
            "ui/CLAUDE.md": "MARK-ui",
            ".claude/rules/python.md": '---\npaths:\n  - "**/*.{py,pyi}"\n---\nMARK-python',
        }
    )
    read = call("read", path="api/v1/main.py")
    model.script(Calls(read), Calls(call("bash", command="cd ui && ls"), read), "done")
    await session.run("Go")
    told = [marks(json.dumps(request.body)) for request in model.requests]
    assert told == [[], ["api", "python"], ["api", "python", "ui"]]


async def test_skills_and_commands_are_slash_commands(write, model, session, command, use_tool):
    write(
        {
            "~/.claude/commands/git/pick.md": "From $0 to $ARGUMENTS[1]: !`git log`, echo $$",
            ".claude/commands/fix.md": "---\nargument-hint: [issue] [why]\n---\nFix $1.$2",
            ".claude/skills/drop/SKILL.md": "---\ndescription: MARK-drop\narguments: [table]\n"
            "disable-model-invocation: true\n---\nDrop $table.",
            "~/.claude/skills/lore/SKILL.md": "---\nuser-invocable: false\n---\nMARK-lore",
        }
    )
    for name, args, sent in (
        ("git:pick", "a 'b c'", "From a to b c: !`git log`, echo $$"),
        ("fix", "12", "Fix 12."),
        ("drop", "users", "Drop users."),
    ):
        model.script("ok")
        await command(name, args)
        await session.wait_idle()
        assert model.requests[-1].prompt.endswith(sent)
    assert marks(model.requests[0].system) == ["lore"]
    assert (await use_tool("skill", name="drop")).state == "failed"
    with pytest.raises(CoveyError, match="/lore"):
        await command("lore")


def test_the_doctor_tells_what_is_loaded_and_what_is_not(write, cli):
    settings = {"permissions": {"deny": ["Read(.env)"]}, "hooks": {"Stop": []}, "env": {"A": "b"}}
    write({"CLAUDE.md": "x" * 400, ".claude/settings.json": settings})
    told = cli("doctor").stdout
    for part in ("CLAUDE.md. About 100 tokens", "explorer, reviewer", "1 deny", "`env` is not"):
        assert part in told
    assert re.search(r"left out .*hooks do not run until you run `covey trust", told)
