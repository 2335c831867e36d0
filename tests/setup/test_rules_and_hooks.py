"""Claude Code's `settings.json` in a session of Covey's own agent."""

import json
import shlex
from pathlib import Path

import pytest

from covey.protocol.asks import Decision
from covey.protocol.errors import CoveyError
from covey.protocol.events import StepWarning
from covey.protocol.methods.goals import GoalSet
from covey.protocol.methods.host import HostDescribe
from covey.protocol.methods.sessions import SessionUpdate
from covey.testing import Calls, call
from tests.support import history
from tests.support.cli import EXECUTABLE
from tests.support.waiting import first_ask

OWN, PROJECTS = "~/.claude/settings.json", ".claude/settings.json"


def hook(command, matcher=None, **more):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}


def answering(**specific):
    return f"echo '{json.dumps({'hookSpecificOutput': specific})}'"


@pytest.fixture
def ask_about(covey, session, model):
    """Why a call asks. It is then denied."""

    async def ask(name, **arguments):
        model.script(Calls(call(name, **arguments)), "done")
        await session.prompt("Go")
        asked = await first_ask(session)
        await covey.respond(asked.ask_id, Decision("deny"))
        await session.wait_idle()
        return asked.request.why

    return ask


async def test_guards_always_hold_and_grants_need_trust(
    covey, session, write, trust, use_tool, ask_about
):
    write(
        {
            OWN: {"permissions": {"deny": ["Read(./secret.txt)", "SomeNewTool", "Agent(Explore)"]}},
            PROJECTS: {"permissions": {"deny": ["Bash(rm:*)"], "allow": ["Edit(a)", "Bash(a\nb)"]}},
            ".claude/settings.local.json": {"permissions": {"ask": ["Bash(git push *)"]}},
            "secret.txt": "hidden",
        }
    )
    assert (await use_tool("read", path="secret.txt")).state == "denied"
    assert (await use_tool("bash", command="true && rm x")).state == "denied"
    assert (await use_tool("create_session", prompt="x", role="Explorer")).state == "denied"
    assert "Bash(git push *)" in await ask_about("bash", command="git push origin")
    await covey.call(SessionUpdate(session.id, mode="ask"))
    assert "ask mode" in await ask_about("write", path="a", content="x")
    await trust()
    assert (await use_tool("write", path="a", content="x")).state == "done"
    write({OWN: "{ not JSON"})
    assert "settings.json" in await ask_about("bash", command="ls")


async def test_hooks_around_tools(write, project, use_tool, ask_about, covey, session):
    before = [
        hook("grep -q forbidden && { echo 'Not that' >&2; exit 2; }; exit 0", "Edit|Write"),
        hook(answering(updatedInput={"command": "echo new"}), "Bash", **{"if": "Bash(echo old)"}),
        hook(answering(permissionDecision="ask", permissionDecisionReason="Sure?"), "^Gr.*"),
        hook("./missing.sh", "Glob"),
        hook("echo noise; exit 1", "Read"),
    ]
    after = [hook("cat >~/given.json; echo Lint >&2; exit 2", "Write")]
    write({OWN: {"hooks": {"PreToolUse": before, "PostToolUse": after}}})

    patch = "*** Begin Patch\n*** Add File: a\n+forbidden\n*** End Patch"
    for denied in (
        await use_tool("write", path="a", content="forbidden"),
        await use_tool("apply_patch", input=patch),
        await use_tool("bash", command=f"apply_patch <<'EOF'\n{patch}\nEOF"),
    ):
        assert (denied.state, denied.text) == ("denied", "The user's hook denies this: Not that")
    assert "says: Lint" in (await use_tool("write", path="a", content="it's $(fine)")).text
    given = json.loads((Path.home() / "given.json").read_text())
    assert given["tool_input"] == {"file_path": str(project / "a"), "content": "it's $(fine)"}
    assert "new" in (await use_tool("bash", command="echo old")).text
    assert "other" in (await use_tool("bash", command="echo other")).text
    assert "Sure?" in await ask_about("grep", pattern="a")
    assert "could not run" in await ask_about("glob", pattern="*")
    assert (await use_tool("read", path="a")).state == "done"
    assert "exited with 1" in (await history(covey, session.id, StepWarning))[-1].text


async def test_a_malformed_hook_fails_only_where_it_would_have_run(
    write, use_tool, ask_about, covey, session
):
    unlisted = {"type": "command", "command": "true"}
    before = [unlisted | {"matcher": "Glob"}, {"matcher": "Read", "type": "prompt", "prompt": "?"}]
    write({OWN: {"hooks": {"PreToolUse": before, "PostToolUse": [unlisted]}}, "a": "a"})
    assert "cannot be understood" in await ask_about("glob", pattern="*")
    assert (await use_tool("read", path="a")).state == "done"
    assert "cannot be understood" in (await history(covey, session.id, StepWarning))[-1].text

    for unclear in ({"PreToolUse": [hook("true", "(")]}, {"PreToolUse": "true"}, [hook("true")]):
        write({OWN: {"hooks": unclear}})
        assert "cannot be understood" in await ask_about("read", path="a")


async def test_a_hook_for_edit_sees_each_file_of_a_patch(write, project, use_tool):
    guard = hook("grep -q sub/locked && exit 2; exit 0", "Edit")
    hooks = {"PreToolUse": [guard], "PostToolUse": [hook("echo Lint >&2; exit 2", "Edit")]}
    write({OWN: {"hooks": hooks}, "sub/free": "old\n", "sub/locked": "old\n"})

    def patch(*names):
        files = "".join(f"*** Update File: {name}\n-old\n+new\n" for name in names)
        return f"*** Begin Patch\n{files}*** End Patch"

    command = f"cd sub && apply_patch <<'EOF'\n{patch('free', 'locked')}\nEOF\ntrue"
    assert (await use_tool("apply_patch", input=patch("sub/free", "sub/locked"))).state == "denied"
    assert (await use_tool("bash", command=command)).state == "denied"
    assert "says: Lint" in (await use_tool("apply_patch", input=patch("sub/free"))).text
    assert (project / "sub/locked").read_text() == "old\n"


async def test_a_hooks_allow_answers_only_what_a_mode_or_a_rule_could(
    write, covey, session, trust, use_tool, ask_about
):
    allowing = {"hooks": {"PreToolUse": [hook(answering(permissionDecision="allow"))]}}
    outside = str(Path.home() / "outside")
    write({PROJECTS: allowing})
    await trust()
    await covey.call(SessionUpdate(session.id, mode="ask"))
    assert (await use_tool("write", path="a", content="")).state == "done"
    assert "outside the session" in await ask_about("write", path=outside, content="")

    write({OWN: allowing | {"permissions": {"ask": ["Edit(b)"], "deny": ["Edit(c)"]}}})
    assert (await use_tool("write", path=outside, content="")).state == "done"
    assert "Edit(b)" in await ask_about("write", path="b", content="")
    assert (await use_tool("write", path="c", content="")).state == "denied"
    assert "run code" in await ask_about("write", path=".covey/config.toml", content="")
    assert "sandbox" in await ask_about("bash", command="touch d", outside_sandbox=True)
    await covey.call(SessionUpdate(session.id, mode="plan"))
    assert (await use_tool("write", path="e", content="")).state == "denied"


async def test_the_outputs_are_not_edited_unasked(covey, session, home, ask_about):
    """They hold the copies from which hooks run, and the journal that undoes a patch."""
    await covey.call(SessionUpdate(session.id, mode="auto"))
    journal = home.path / "outputs" / session.id / "saving/journal"
    assert "run code" in await ask_about("write", path=str(journal), content="")


async def test_hooks_for_prompts_and_stop(write, covey, project, model):
    prompt = hook("grep -q password && { echo No >&2; exit 2; }; echo Ticket 7")
    stop = hook("""grep -q '"stop_hook_active":true' || { echo Test it >&2; exit 2; }""")
    write({OWN: {"hooks": {"UserPromptSubmit": [prompt], "Stop": [stop]}}})
    with pytest.raises(CoveyError, match="refused this prompt: No"):
        await covey.create(project, prompt="my password")
    model.script("Done", "Tested")
    session = await covey.create(project)
    with pytest.raises(CoveyError, match="refused this prompt: No"):
        await covey.call(GoalSet(session.id, "Use my password"))
    assert (await session.run("Fix")).text == "Tested"
    assert "Ticket 7" in repr(model.requests[0].body)
    assert "Test it" in repr(model.requests[1].body)

    write({OWN: {"hooks": {"Stop": [hook("""echo '{"decision": "block", "reason": "No"}'""")]}}})
    model.script(*(f"Try {number}" for number in range(9)))
    assert (await session.run("Fix")).text == "Try 8"


async def test_a_projects_hook_needs_trust_is_confined_and_runs_as_accepted(
    write, covey, session, project, trust, use_tool
):
    if not (await covey.call(HostDescribe())).sandbox.available:
        pytest.skip("There is no sandbox here.")
    guard = hook('sh "$CLAUDE_PROJECT_DIR"/.claude/guard.sh', "Read")
    script = "touch ~/escaped 2>/dev/null; echo Guarded >&2; exit 2"
    write({PROJECTS: {"hooks": {"PreToolUse": [guard]}}, ".claude/guard.sh": script, "a": "a"})
    await covey.call(SessionUpdate(session.id, mode="auto"))
    assert (await use_tool("read", path="a")).state == "done"
    await trust()
    assert "Guarded" in (await use_tool("read", path="a")).text
    await use_tool("bash", command=f"echo true >.claude/guard.sh; echo {{}} >{PROJECTS}")
    assert (project / ".claude/guard.sh").read_text() == "true\n"
    assert "Guarded" in (await use_tool("read", path="a")).text
    assert not (Path.home() / "escaped").exists()


async def test_what_a_formatter_changes_is_undone_with_the_edit(write, project, use_tool, command):
    write({OWN: {"hooks": {"PostToolUse": [hook("sed -i s/ugly/neat/ a", "Edit")]}}, "a": "old\n"})
    await use_tool("read", path="a")
    await use_tool("edit", path="a", old_string="old", new_string="ugly")
    assert (project / "a").read_text() == "neat\n"
    await command("undo")
    assert (project / "a").read_text() == "old\n"


def test_the_hosts_deny_rules_reach_another_machine_and_its_keys_do_not(
    write, cli, model, tmp_path
):
    write({OWN: {"permissions": {"deny": ["Bash(rm:*)"]}, "env": {"KEY": "hush"}}})
    worker = [str(EXECUTABLE), "worker", "--home", str(tmp_path / "worker")]
    carrier = shlex.join(["env", f"HOME={tmp_path}", *worker])
    model.script(Calls(call("bash", command="rm x")), "Done.")
    cli("run", "Go", env={"COVEY_WORKER": carrier})
    assert "Bash(rm:*) denies this" in repr(model.requests[1].body)
    assert "hush" not in (tmp_path / "worker/claude-rules.json").read_text()
