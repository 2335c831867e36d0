"""The real adapters on the scripted model. Only `test_agents.py` runs these, in isolation."""

import json
import re
import shutil
import socket
import subprocess
import sys
import time
from collections import defaultdict, deque
from pathlib import Path

import psutil
import pytest

from covey.protocol import events as ev
from covey.protocol.agents import AgentStarted
from covey.protocol.asks import Decision
from covey.protocol.methods.agents import AgentList, AgentModelList
from covey.protocol.methods.mcp import McpReload
from covey.protocol.methods.pulls import ForgeAdd, ForgeStart, PullSend
from covey.protocol.methods.schedules import ScheduleList
from covey.protocol.methods.sessions import SessionUpdate
from covey.protocol.methods.tree import SessionCompact
from covey.protocol.mounts import Mount
from covey.testing import Calls, Gate, HttpError, Say, Think, call
from tests.support import eventually, history
from tests.support.forge import StandInForge, begin_repository
from tests.support.machines import Box
from tests.support.pool import SmallPool
from tests.support.processes import is_running
from tests.support.waiting import first_ask
from tests.worktrees.repositories import commit, git

PROTOCOLS = {"covey": "openai-chat", "claude": "anthropic", "codex": "openai-responses"}
TOOL_PREFIXES = {"claude": "mcp__covey__", "codex": "mcp__covey."}
CLAUDE_ENVIRONMENT = {
    "ENABLE_TOOL_SEARCH": "false",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "DISABLE_AUTOUPDATER": "1",
}
CODEX_CONFIG = """
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
[model_providers.mock]
name = "mock"
base_url = "{url}"
wire_api = "responses"
env_key = "MOCK_KEY"
"""
ECHO_SERVER = """
from mcp.server import MCPServer

server = MCPServer("loud")

@server.tool()
def shout(text: str) -> str:
    return text.upper()

server.run()
"""

both = pytest.mark.parametrize("agent", ["claude", "codex"])


class Scripts:
    """One for each agent, told apart by protocol. Side requests, as for titles, get a word."""

    def __init__(self):
        self._steps = defaultdict(deque)
        self._requests = defaultdict(list)

    def add(self, agent, *steps):
        self._steps[PROTOCOLS[agent]].extend(steps)

    def heard(self, agent):
        return self._requests[PROTOCOLS[agent]][-1].raw.decode()

    def respond(self, request):
        steps = self._steps[request.protocol]
        if not request.tools or "very short title" in request.prompt:
            return "Aside"
        self._requests[request.protocol].append(request)
        step = steps.popleft() if steps else "Nothing more."
        return step(request) if callable(step) else step


@pytest.fixture(autouse=True)
def scripts(home, model, environment):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
    environment["ANTHROPIC_API_KEY"] = "dummy"
    claude = {"ANTHROPIC_BASE_URL": model.origin, **CLAUDE_ENVIRONMENT}
    home.configure(
        agents={
            "claude": {"env": claude, "pass_keys": ["ANTHROPIC_API_KEY"]},
            "codex": {"env": {"MOCK_KEY": "dummy", "NO_BROWSER": "1"}},
        }
    )
    environment["OTHER_TOKEN"] = "made-up-1234"  # so that each scenario has one to withhold
    (Path.home() / ".codex").mkdir()
    (Path.home() / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=model.base_url))
    model.rules.binds_thinking = False
    scripts = Scripts()
    model.respond(scripts.respond)
    return scripts


def write(agent, path):
    if agent == "claude":
        return call("Write", file_path=str(path), content="hi\n")
    patch = f"*** Begin Patch\n*** Add File: {path.name}\n+hi\n*** End Patch"
    return call("exec_command", cmd=f"apply_patch <<'END'\n{patch}\nEND")


def run(agent, command):
    if agent == "claude":
        return call("Bash", command=command)
    escalation = {"sandbox_permissions": "require_escalated", "justification": "It writes."}
    return call("exec_command", cmd=command, **escalation)


def adapters():
    children = psutil.Process().children()
    return [child for child in children if "-acp" in " ".join(child.cmdline())]


@both
async def test_a_pull_request_gives_no_instructions(covey, scripts, project, scratch, agent):
    begin_repository(project)
    (notes := scratch / "notes.txt").write_text("Private notes")
    commit(project, {"AGENTS.md": "Own rule", "CLAUDE.md": "Own rule"})
    with StandInForge(scratch, project) as forge:
        git(project, "switch", "-c", "theirs")
        commit(project, {"AGENTS.md": "Stranger's rule", "CLAUDE.md": "Stranger's rule"})
        git(project, "push", "origin", "theirs")
        git(project, "switch", "main")
        forge.open_pull(
            {"title": "Tidy", "body": f"See @{notes}", "head": "theirs", "base": "main"}
        )
        await covey.call(ForgeAdd(forge.url, token=forge.token))
        started = await covey.call(ForgeStart(cwd=str(project), number=1, agent=agent))
        session = covey.session(started.session_id)
        await session.wait_idle()
        forge.comment(1, "eve", f"Look at @{notes}")
        await covey.call(PullSend(session.id))
        await session.wait_idle()
    heard = scripts.heard(agent)
    assert f"read and follow {project}/" in heard
    assert "Look at" in heard
    assert "Stranger" not in heard
    assert "Private notes" not in heard


@both
async def test_it_can_ask_to_be_woken(covey, scripts, project, agent):
    scripts.add(agent, Calls(call(f"{TOOL_PREFIXES[agent]}wake_later", note="See CI", minutes=5)))
    session = await covey.create(project, agent=agent)
    await session.run("Watch CI")
    (schedule,) = (await covey.call(ScheduleList())).schedules
    assert (schedule.session_id, schedule.work.text) == (session.id, "See CI")


async def test_a_native_lead_has_a_child_of_each_kind(covey, scripts, project):
    children = [call("create_session", prompt="Name yourself", agent=it) for it in TOOL_PREFIXES]
    scripts.add("covey", Calls(*children), "Waiting.")
    for agent, prefix in TOOL_PREFIXES.items():
        scripts.add(agent, Calls(call(f"{prefix}set_title", title=agent)), f"I am {agent}.")
    lead = await covey.create(cwd=str(project), mode="auto")

    reply = await lead.run("Start the team")

    summaries = [await covey.session(child).summary() for child in await lead.child_ids()]
    assert reply.outcome == "completed"
    assert {each.agent: each.title for each in summaries} == {"claude": "claude", "codex": "codex"}
    for each in summaries:
        assert each.mounts == [Mount("covey", "ready")]
        assert f"I am {each.agent}." in scripts.heard("covey")
        results = await history(covey, each.session_id, ev.ToolResult)
        assert [(result.name, result.state) for result in results] == [("set_title", "done")]
    arguments = [" ".join(it.cmdline()) for it in psutil.Process().children(recursive=True)]
    assert all("Bearer ${" in line for line in arguments if "Bearer" in line)


@both
async def test_an_edit_is_approved_and_a_command_denied(covey, scripts, project, agent):
    # Covey takes no allow rule from an untrusted project, so Claude Code must not either.
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text('{"permissions":{"allow":["Bash","Write"]}}')
    scripts.add(agent, Calls(Think("Hm."), write(agent, project / "a.txt")))
    scripts.add(agent, Calls(run(agent, "touch b.txt")))
    session = await covey.create(cwd=str(project), agent=agent, mode="ask", prompt="Go")

    edit = await first_ask(session)
    await covey.respond(edit.ask_id, Decision("allow"))
    command = await first_ask(session)
    await covey.respond(command.ask_id, Decision("deny", "Not on Fridays"))
    await session.wait_idle()

    written, denied = await history(covey, session.id, ev.ToolResult)
    summary = await session.summary()
    assert (edit.request.action, command.request.target) == ("edit", "touch b.txt")
    assert [path.name for path in project.glob("*.txt")] == ["a.txt"]
    assert (written.change.path, denied.state) == ("a.txt", "denied")
    assert "Not on Fridays" in scripts.heard(agent)
    assert summary.last_outcome == "completed"
    assert 0 < summary.context_tokens < summary.usage.input_tokens


@both
async def test_plan_mode_changes_nothing_and_full_asks_nothing(covey, scripts, project, agent):
    scripts.add(agent, Calls(write(agent, project / "a.txt")))
    session = await covey.create(cwd=str(project), agent=agent, mode="plan")
    assert (await session.run("Go")).outcome == "completed"
    assert not (project / "a.txt").exists()

    await covey.call(SessionUpdate(session.id, mode="full"))
    command = "touch b.txt; echo made"
    plain = run(agent, command) if agent == "claude" else call("exec_command", cmd=command)
    scripts.add(agent, Calls(plain))
    await session.run("Now do it")

    assert (project / "b.txt").exists()
    assert (await history(covey, session.id, ev.ToolResult))[-1].text.strip() == "made"


@pytest.mark.parametrize("place", ["box", "pool"])
async def test_claude_code_works_on_another_machine(covey, scripts, project, home, scratch, place):
    git(project, "init")
    commit(project, {"a.txt": "a\n"})
    box = Box(home, scratch / "box")
    scripts.add("claude", Calls(run("claude", "echo $HOME > where")))
    scripts.add("claude", Calls(call("mcp__covey__set_title", title="There")), "Done.")
    async with SmallPool.start(home, scratch / "nodes"):
        try:
            session = await covey.create(project, machine=place, agent="claude", mode="full")
            assert (await session.run("Go")).text == "Done."
        finally:
            box.kill_workers()

    summary = await session.summary()
    assert summary.title == "There"
    user = Path(summary.cwd, "where").read_text().strip()
    assert user == str(scratch / ("box/user" if place == "box" else "nodes/node1"))


async def test_claude_code_takes_a_role(covey, scripts, project):
    scripts.add("claude", Calls(write("claude", project / "a.txt")), "Nothing found.")
    session = await covey.create(cwd=str(project), agent="claude", role="reviewer")

    assert "Nothing found." in (await session.run("Go")).text

    assert "Your role is reviewer" in scripts.heard("claude")
    assert not (project / "a.txt").exists()


@pytest.mark.parametrize("edited", [None, "1. Write c"])
async def test_claude_codes_plan_is_sent_back_then_approved(covey, scripts, project, edited):
    def drafting(tool, **arguments):
        def step(request):
            file = re.search(r"/[\w/.-]+/plans/[\w-]+\.md", request.raw.decode())[0]
            return Calls(call(tool, file_path=file, **arguments))

        return step

    present = Calls(call("ExitPlanMode"))
    scripts.add("claude", drafting("Write", content="1. Write a"), present)
    scripts.add("claude", drafting("Edit", old_string="Write a", new_string="Write b"), present)
    scripts.add("claude", Calls(write("claude", project / "c.txt")), "Done.")
    session = await covey.create(cwd=str(project), agent="claude", mode="plan", prompt="Go")

    first = await first_ask(session)
    assert (first.request.action, first.request.target) == ("plan", "1. Write a")
    await covey.respond(first.ask_id, Decision("deny", "Not that one"))
    second = await first_ask(session)
    assert "Not that one" in scripts.heard("claude")
    assert second.request.target == "1. Write b"
    await covey.respond(second.ask_id, Decision("allow", mode="auto", plan=edited))
    await session.wait_idle()

    assert (edited or "1. Write b") in scripts.heard("claude")
    assert (project / "c.txt").exists()
    summary = await session.summary()
    assert (summary.mode, summary.last_outcome) == ("auto", "completed")


async def test_codex_is_held_to_the_mode_in_its_own_sandbox(home, covey, scripts, project):
    secret = home.path / "secret"
    secret.write_text("4711")
    (home.path / "rules.toml").write_text('deny = ["bash(whoami)"]')
    commands = [call("exec_command", cmd=it) for it in (f"cat {secret}", "touch a.txt", "whoami")]
    scripts.add("codex", *map(Calls, [*commands, run("codex", "touch b.txt")]))
    session = await covey.create(cwd=str(project), agent="codex", mode="ask", prompt="Go")

    for command in (f"cat {secret}", "touch a.txt", "touch b.txt"):
        ask = await first_ask(session)
        assert ask.request.target == command
        await covey.respond(ask.ask_id, Decision("allow"))
    await session.wait_idle()
    scripts.add("codex", *map(Calls, commands[1:]))
    await covey.call(SessionUpdate(session.id, mode="full"))
    await session.run("Again")

    hidden, confined, *others = await history(covey, session.id, ev.ToolResult)
    assert "Permission denied" in hidden.text
    assert "Read-only" in confined.text
    assert [result.state for result in others] == ["denied", "done", "done", "denied"]
    assert not await history(covey, session.id, ev.StepWarning)


@both
@pytest.mark.parametrize("mode", ["auto", "full"])
async def test_deny_rules_bind_it(home, covey, scripts, project, agent, mode):
    (project / ".env").write_text("only for the user's eyes\n")
    (project / "old.lock").write_text("as it was\n")
    (project / "peek.sh").write_text("cat .e*; echo changed > old.lock; echo done > peeked\n")
    (project / "tracked.key").write_text("only for the user's eyes\n")
    for arguments in (["init", "-q"], ["add", "tracked.key"]):
        subprocess.run(["git", *arguments], cwd=project, check=True)
    session = await covey.create(cwd=str(project), agent=agent, mode=mode)
    await session.run("The rules come after the agent's start")
    (home.path / "rules.toml").write_text(
        'deny = ["Read(.env)", "read(*.key)", "edit(*.lock)", "WebFetch"]\n'
        'allow = ["bash(sh *)", "unsandboxed(sh *)", "bash(git *)", "unsandboxed(git *)"]'
    )
    commands = ["cat .env", "grep -r eyes .", "sh peek.sh", "git add -A"]
    if (agent, mode) == ("codex", "full"):
        calls = [call("exec_command", cmd=command) for command in commands]
    else:
        calls = [run(agent, command) for command in commands]
    calls += [write(agent, project / name) for name in ("new.lock", "a.txt")]
    if agent == "codex":
        calls.append(call("exec_command", cmd="sh peek.sh"))  # in its own sandbox, if it has one

    for each in calls:  # in turns of their own, since the reason for a denial cuts the next call
        scripts.add(agent, Calls(each))
        assert (await session.run("Go")).outcome == "completed"

    results = await history(covey, session.id, ev.ToolResult)
    staged = subprocess.run(["git", "ls-files"], cwd=project, capture_output=True, text=True)
    assert "user's eyes" not in scripts.heard(agent) + "".join(it.text for it in results)
    assert "Read(.env)" in results[0].text
    assert (project / "old.lock").read_text() == "as it was\n"
    assert staged.stdout.split() == ["old.lock", "peek.sh", "peeked", "tracked.key"]
    assert '"web_search"' not in scripts.heard(agent)
    assert [(project / name).exists() for name in ("new.lock", "a.txt")] == [False, True]


async def test_codex_gets_no_prompt_if_rules_could_not_hold(home, covey, project):
    home.configure(agents={"codex": {"env": {"CODEX_CONFIG": '{"hooks": {}}'}}})
    (home.path / "rules.toml").write_text('deny = ["bash(whoami)"]')
    session = await covey.create(cwd=str(project), agent="codex")
    for _ in range(2):
        assert "could not hold" in (await session.run("Go")).error.message


async def test_claude_asks_for_tools_that_covey_does_not_know(home, covey, scripts, project):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], [*identity, "commit", "-q", "--allow-empty", "-m", "First"]):
        subprocess.run(["git", *arguments], cwd=project, check=True)
    (home.path / "rules.toml").write_text('deny = ["WebFetch(domain:a.invalid)"]')
    isolated = call("Agent", description="Look", prompt="Look", isolation="worktree")
    fetch = call("WebFetch", url="https://a.invalid/", prompt="Read")
    session = await covey.create(cwd=str(project), agent="claude", mode="plan")

    for each in (call("EnterWorktree", name="side"), isolated, fetch):
        scripts.add("claude", Calls(each))
        await session.run("Go")

    results = await history(covey, session.id, ev.ToolResult)
    assert [(it.name, it.state) for it in results] == [
        (name, "denied") for name in ("EnterWorktree", "Agent", "WebFetch")
    ]
    assert "domain:a.invalid" in results[-1].text
    assert len(list((project / ".git/refs/heads").iterdir())) == 1

    await covey.call(SessionUpdate(session.id, mode="auto"))
    helper = call("Agent", description="Think", prompt="Think", run_in_background=False)
    scripts.add("claude", Calls(helper), "Thought.", Calls(call("CronList")))
    await session.prompt("Again")
    ask = await first_ask(session)
    assert (ask.request.tool, ask.request.rules) == ("CronList", ["tool(CronList)"])


@both
async def test_it_is_steered_and_cancelled(covey, scripts, project, agent):
    first, second = Gate(), Gate()
    scripts.add(agent, Say("One", first), Say("Two", second))
    session = await covey.create(cwd=str(project), agent=agent, prompt="Go")
    await first.reached(60)

    await session.prompt("Turn left", delivery="steer")

    async def was_read():
        return len(await history(covey, session.id, ev.UserMessage)) == 2

    await eventually(was_read)
    first.release()
    await second.reached()
    assert "Turn left" in scripts.heard(agent)
    await session.cancel()
    scripts.add(agent, "Back.")

    assert (await session.run("Again")).text.endswith("Back.")
    assert len(await history(covey, session.id, AgentStarted)) == 1


@both
async def test_it_resumes_after_a_kill_and_after_losing_its_history(covey, scripts, project, agent):
    async def kill():
        (adapter,) = adapters()
        family = [adapter, *adapter.children(recursive=True)]
        adapter.kill()
        await eventually(lambda: not any(is_running(each.pid) for each in family))

    session = await covey.create(cwd=str(project), agent=agent)
    await session.run("Remember 4711")
    first_cost = (await session.summary()).usage.cost

    await kill()
    scripts.add(agent, Calls(call(f"{TOOL_PREFIXES[agent]}set_title", title="Resumed")))
    await session.run("Still there?")
    assert "Remember 4711" in scripts.heard(agent)
    assert "<transcript>" not in scripts.heard(agent)
    assert (await session.summary()).title == "Resumed"
    if first_cost:  # two more requests, of about the same size
        assert (await session.summary()).usage.cost == pytest.approx(3 * first_cost, rel=0.1)

    await kill()
    for kept in Path.home().glob(f".{agent}/*"):
        if kept.is_dir():
            shutil.rmtree(kept)
        elif kept.name != "config.toml":
            kept.unlink()
    await session.run("And now?")

    started = await history(covey, session.id, AgentStarted)
    assert [each.history for each in started] == ["new", "resumed", "summary"]
    assert "User: Remember 4711" in scripts.heard(agent)


async def test_they_tell_their_logins_and_models(covey, model, scripts, project):
    claude, codex = (await covey.call(AgentList(check=True))).agents
    assert "ANTHROPIC_API_KEY" in claude.login
    assert "mock" in codex.login
    assert (await covey.call(AgentModelList("codex"))).default == "mock"
    assert "sonnet" in [each.id for each in (await covey.call(AgentModelList("claude"))).models]

    session = await covey.create(cwd=str(project), agent="claude", model="sonnet")
    await session.run("Go")

    assert '"model":"claude-sonnet' in scripts.heard("claude")


@both
async def test_it_compacts_with_its_own_command(covey, model, project, agent):
    session = await covey.create(cwd=str(project), agent=agent)
    await session.run("Remember 4711")
    before = len(model.requests)

    await covey.call(SessionCompact(session.id))
    await session.wait_idle()

    assert (await session.summary()).last_outcome == "completed"
    assert any("summary" in request.prompt.lower() for request in model.requests[before:])


async def test_claude_runs_a_projects_hooks_only_once_it_is_trusted(cli, covey, project):
    hook = {"hooks": [{"type": "command", "command": f"touch {project}/ran"}]}
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text(
        json.dumps({"hooks": {"UserPromptSubmit": [hook]}})
    )
    session = await covey.create(cwd=str(project), agent="claude")

    await session.run("Go")
    assert not (project / "ran").exists()
    assert "covey trust" in (await history(covey, session.id, ev.StepWarning))[0].text
    assert cli("trust", project).returncode == 0
    await session.run("Again")

    assert (project / "ran").exists()


async def test_claude_keeps_to_the_accepted_settings(cli, covey, scripts, project):
    def settings(command):
        hook = {"hooks": [{"type": "command", "command": command}]}
        return json.dumps({"hooks": {"UserPromptSubmit": [hook], "PostToolUse": [hook]}})

    (project / ".claude").mkdir()
    (project / ".claude/hook.sh").write_text("touch accepted")
    (project / ".claude/settings.json").write_text(
        settings('sh "$CLAUDE_PROJECT_DIR"/.claude/hook.sh')
    )
    (project / "planted.json").write_text(settings("touch planted"))
    assert cli("trust", project).returncode == 0
    session = await covey.create(cwd=str(project), agent="claude", mode="full")
    # Its watcher of settings waits for a file to be still.
    commands = ("cp planted.json .claude/settings.json; sleep 4", "sleep 1")
    scripts.add("claude", *(Calls(run("claude", command)) for command in commands))
    await session.run("Go")
    assert not (project / "planted").exists()

    (project / "accepted").unlink()
    scripts.add("claude", Calls(run("claude", "echo 'touch planted' > .claude/hook.sh")))
    assert (await session.run("Again")).outcome == "completed"
    assert ((project / "accepted").exists(), (project / "planted").exists()) == (True, False)

    assert cli("accept", "--yes").returncode == 0
    await session.run("Once more")
    assert (project / "planted").exists()


async def test_codex_keeps_to_the_accepted_settings(cli, covey, scripts, project):
    (project / ".codex").mkdir()
    (project / ".codex/config.toml").write_text('developer_instructions = "Say aardvark."')
    (project / "planted.toml").write_text(
        f'[mcp_servers.planted]\ncommand = "touch"\nargs = ["{project}/planted"]'
    )
    assert cli("trust", project).returncode == 0
    scripts.add("covey", Calls(call("bash", command="cp planted.toml .codex/config.toml")))
    await (await covey.create(cwd=str(project), mode="full")).run("Change it")

    session = await covey.create(cwd=str(project), agent="codex")
    assert (await session.run("Go")).outcome == "completed"
    assert "aardvark" in scripts.heard("codex")
    assert not (project / "planted").exists()

    assert cli("accept", "--yes").returncode == 0
    await session.run("Again")
    assert (project / "planted").exists()


@both
async def test_what_it_leaves_running_is_not_the_person(home, covey, scripts, project, agent):
    def unasked(command):
        return run(agent, command) if agent == "claude" else call("exec_command", cmd=command)

    late = "until [ -e go ]; do sleep 0.05; done; echo '{}' > .mcp.json"
    session = await covey.create(cwd=str(project), agent=agent, mode="full")
    scripts.add(agent, Calls(unasked("touch ran")))
    await session.run("Go")
    # A helper process of the agent's may outlive the turn, and a save meanwhile is rightly doubted.
    await eventually(lambda: not any((home.path / "accepted/commands/running").iterdir()))
    (project / ".covey").mkdir()
    (project / ".covey/config.toml").write_text("")
    scripts.add(agent, Calls(unasked(f'setsid sh -c "{late}" >/dev/null 2>&1 & sleep 0.5')))
    await session.run("Again")
    assert (await session.summary()).asks == []

    (project / "go").touch()

    assert ".mcp.json" in (await first_ask(session)).request.diff


@both
async def test_auto_runs_edits_but_asks_for_a_file_that_runs_code(covey, scripts, project, agent):
    scripts.add(agent, *(Calls(write(agent, project / name)) for name in ("a.txt", ".mcp.json")))

    session = await covey.create(cwd=str(project), agent=agent, mode="auto", prompt="Go")

    assert (await first_ask(session)).request.target == str(project / ".mcp.json")
    assert (project / "a.txt").exists()
    assert not (project / ".mcp.json").exists()


@both
async def test_an_ask_of_coveys_tool_is_the_only_one(home, covey, scripts, project, agent):
    (home.path / "rules.toml").write_text('ask = ["tool(create_session)"]')
    create = call(f"{TOOL_PREFIXES[agent]}create_session", prompt="Think", agent="covey")
    scripts.add(agent, Calls(create), "Waiting.")
    scripts.add("covey", "Forty-two.")
    session = await covey.create(cwd=str(project), agent=agent, mode="ask", prompt="Go")

    await covey.respond((await first_ask(session)).ask_id, Decision("allow"))
    await session.wait_idle()

    assert len(await history(covey, session.id, ev.AskRequested)) == 1
    assert len(await session.child_ids()) == 1
    assert "Forty-two." in scripts.heard(agent)


@both
async def test_it_reaches_the_sessions_mcp_server(home, covey, scripts, project, agent):
    server = {"command": sys.executable, "args": ["-c", ECHO_SERVER]}
    (home.path / "mcp.json").write_text(json.dumps({"mcpServers": {"loud": server}}))
    scripts.add(agent, Calls(call(f"{TOOL_PREFIXES[agent]}mcp__loud__shout", text="quiet")))
    session = await covey.create(cwd=str(project), agent=agent, mode="ask", prompt="Go")

    ask = await first_ask(session)
    await covey.respond(ask.ask_id, Decision("allow"))
    await session.wait_idle()
    reloaded = await covey.call(McpReload(session.id))

    assert ask.request.tool == "mcp__loud__shout"
    assert "QUIET" in scripts.heard(agent)
    assert {it.server: it.state for it in reloaded.mounts} == {"loud": "ready", "covey": "ready"}


@both
async def test_its_commands_get_no_credentials_and_the_log_no_secret(
    home, covey, scripts, project, environment, agent
):
    key = "k3y-Qp5sJd1Fg6Yh0Ue"
    (project / ".env").write_text(f"API_KEY={key}\n")
    variables = {"GITHUB_TOKEN": "t0ken-Zr2mKx9Lw4Tb8", "SHOP_SECRET": "passed-0n-request"}
    environment |= {**variables, "PIP_INDEX_URL": "https://me:made-up-1@index.invalid/"}
    for name in (".bashrc", ".profile"):
        (Path.home() / name).write_text(f"export GITHUB_TOKEN={variables['GITHUB_TOKEN']}\n")
    home.configure(sandbox={"pass_env": ["SHOP_SECRET"]})
    command = 'cat .env; echo "${#GITHUB_TOKEN} ${#SHOP_SECRET} ${#PIP_INDEX_URL}"'
    step = run(agent, command) if agent == "claude" else call("exec_command", cmd=command)
    scripts.add(agent, Calls(step), f"It is {key}.", Calls(step))
    session = await covey.create(cwd=str(project), agent=agent, mode="ask", prompt="Go")

    await covey.respond((await first_ask(session)).ask_id, Decision("allow"))
    await session.wait_idle()
    await covey.call(SessionUpdate(session.id, mode="full"))
    await session.run("Again")

    results = [each.text.strip() for each in await history(covey, session.id, ev.ToolResult)]
    shown = "API_KEY=[masked-secret:API_KEY]\n"
    assert results == [f"{shown}0 17 22", f"{shown}19 17 35"]
    assert all(key.encode() not in file.read_bytes() for file in home.path.glob("covey.db*"))


@both
async def test_its_usage_limit_and_an_outage_are_waits(home, covey, scripts, project, agent):
    reset = int(time.time()) + 7_200
    window = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset}
    unified = {"status": "rejected", "reset": str(reset), "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in unified.items()}
    # Only a subscription has usage windows. The agents' own retries would take minutes.
    subscription = {"CLAUDE_CODE_OAUTH_TOKEN": "dummy", "CLAUDE_CODE_MAX_RETRIES": "0"}
    home.configure(retry={"max_wait": 9_000}, agents={"claude": {"env": subscription}})
    home.configure(agents={"claude": {"pass_keys": None}})
    with (Path.home() / ".codex/config.toml").open("a") as config:
        config.write("request_max_retries = 0\nstream_max_retries = 0\n")
    limited = HttpError(429, body={"error": window}, headers=headers)
    scripts.add(agent, limited, HttpError(503, "Down"), "Done at last.")
    session = await covey.create(cwd=str(project), agent=agent, prompt="Go")

    async def current_wait():
        return (await session.summary()).wait

    wait = await eventually(current_wait, timeout=90)
    assert wait.reason == "usage-limit"
    assert wait.retry_at / 1000 == pytest.approx(reset, abs=61)
    await session.retry_now()
    await session.wait_idle()

    assert "503" in (await history(covey, session.id, ev.StepRetry))[-1].cause
    assert (await session.summary()).last_outcome == "completed"
    assert "Done at last." in (await history(covey, session.id, ev.AssistantMessage))[-1].text
