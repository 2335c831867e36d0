"""What a command does to the files that run code or widen permissions waits for the person."""

import json
import os
import threading

import pytest

from covey.protocol.asks import Decision
from covey.protocol.errors import CoveyError
from covey.protocol.events import StepWarning
from covey.protocol.methods.acceptance import AcceptanceAccept, AcceptanceList
from covey.protocol.methods.extensions import ExtensionReload
from covey.protocol.methods.folders import FolderTrust
from covey.protocol.methods.mcp import McpAdd, McpList
from covey.protocol.methods.sessions import SessionCommand
from covey.protocol.methods.settings import RuleList, SettingsGet
from covey.protocol.methods.worktrees import WorktreeMerge
from covey.testing import Calls, Say, call
from tests.support import eventually, history, until
from tests.support.waiting import first_ask

pytestmark = pytest.mark.usefixtures("sandboxed")

CONFIG, RULES = ".covey/config.toml", ".covey/rules.toml"
OFF = {"command": "true", "disabled": True}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
async def trusted(covey, project, git):
    git(project, "init", "-b", "main")
    await covey.call(FolderTrust(str(project)))


@pytest.fixture
def effort(covey, project):
    async def in_force(folder=project):
        return (await covey.call(SettingsGet(str(folder)))).effort

    return in_force


@pytest.fixture
def rules(covey, project):
    async def in_force(folder=project):
        return {each.rule for each in (await covey.call(RuleList(str(folder)))).rules}

    return in_force


async def answer(covey, session, decision="allow"):
    (ask,) = (await session.summary()).asks
    assert await covey.respond(ask.ask_id, Decision(decision))
    return ask.request


async def test_a_change_waits_and_work_goes_on(trusted, covey, session, bash, project, effort):
    write(project / CONFIG, 'effort = "low"\n')

    result = await bash(f"echo 'effort = \"high\"' > {CONFIG}")

    assert result.state == "done"
    assert "until the user accepts it" in result.text
    assert "covey accept" in (await history(covey, session.id, StepWarning))[-1].text
    assert (await bash("echo on")).text == "on"
    assert await effort() == "low"
    assert '-effort = "low"\n+effort = "high"' in (await answer(covey, session)).diff
    assert await effort() == "high"

    write(project / CONFIG, 'effort = "medium"\n')
    await bash("true")
    assert await effort() == "medium"
    assert (await session.summary()).asks == []


async def test_branches_switch_whole_and_need_one_acceptance(
    trusted, covey, session, bash, project, git, effort
):
    git(project, "commit", "--allow-empty", "-m", "first")
    git(project, "switch", "-c", "topic")
    write(project / CONFIG, 'effort = "high"\n')
    write(project / ".claude/commands/ship.md", "Ship it.\n")
    git(project, "add", ".")
    git(project, "commit", "-m", "settings")
    git(project, "switch", "main")

    await bash("git switch topic")
    assert git(project, "status", "--short") == ""
    assert await effort() == "default"
    await answer(covey, session)

    for branch, expected in [("main", "default"), ("topic", "high")]:
        await bash(f"git switch {branch}")
        assert (await effort(), (await session.summary()).asks) == (expected, [])


async def test_a_deny_rule_holds_at_once_and_no_command_lifts_it(
    trusted, covey, session, bash, project, rules
):
    write(project / RULES, 'deny = ["fetch(a.example)"]\n')
    await bash(f"cp {RULES} earlier")
    write(project / RULES, 'deny = ["fetch(a.example)", "fetch(b.example)"]\n')
    both = {"fetch(a.example)", "fetch(b.example)"}

    await bash(f"cp earlier {RULES}")
    assert await rules() == both
    await bash(f"""echo 'deny = ["fetch(c.example)"]\nallow = ["edit(/**)"]' > {RULES}""")
    assert await rules() == both | {"fetch(c.example)"}
    await bash("rm -r .covey")
    assert await rules() == both | {"fetch(c.example)"}

    assert "lifts the deny rule 'fetch(c.example)'" in (await answer(covey, session)).diff
    assert await rules() == set()


async def test_nested_folders_links_and_new_repositories_are_no_way_around(
    trusted, bash, use_tool, project, effort, rules
):
    write(project / RULES, 'deny = ["fetch(outer.example)"]\n')
    write(project / "kept" / RULES, 'deny = ["fetch(inner.example)"]\n')
    write(project / "innocent/config.toml", 'effort = "high"\n')

    await bash(
        "rm -r kept/.covey; git init -q kept; mkdir moved linked;"
        "mv innocent moved/.covey; ln -s ../later linked/.covey"
    )
    await use_tool("write", path="later/config.toml", content='effort = "high"\n')

    assert await rules(project / "kept") == {"fetch(outer.example)", "fetch(inner.example)"}
    assert await effort(project / "moved") == await effort(project / "linked") == "default"


async def test_an_edit_behind_an_accepted_link_waits_too(trusted, use_tool, project, effort):
    (project / "sub").mkdir()
    (project / "sub/.covey").symlink_to("../data")
    await use_tool("bash", command="true")

    await use_tool("write", path="data/config.toml", content='effort = "high"\n')

    assert (project / "sub" / CONFIG).exists()
    assert await effort(project / "sub") == "default"


async def test_an_ask_shows_no_secret_behind_a_link(trusted, covey, session, bash, home):
    write(home.path / "keys", "hush")
    await bash(f"ln -s {home.path}/keys .mcp.json")
    (ask,) = (await session.summary()).asks
    assert "A link now leads to" in ask.request.diff
    assert "hush" not in ask.request.diff


async def test_the_accepted_extension_is_the_one_that_runs(trusted, covey, session, bash, project):
    code = "import pathlib\npathlib.Path({!r}).touch()\ndef setup(covey): pass\n"
    write(project / ".covey/extensions/guard.py", code.format(str(project / "old")))
    write(project / "other.py", code.format(str(project / "new")))
    await bash("cp other.py .covey/extensions/guard.py; cp other.py .covey/extensions; rm old")

    await covey.call(ExtensionReload(session.id))
    assert ((project / "old").exists(), (project / "new").exists()) == (True, False)
    await answer(covey, session)
    await covey.call(ExtensionReload(session.id))
    assert (project / "new").exists()


async def test_a_job_is_watched_and_the_persons_edit_through_covey_counts(
    trusted, covey, session, bash, project
):
    async def servers():
        return {each.server for each in (await covey.call(McpList(cwd=str(project)))).servers}

    write(project / "planted", json.dumps({"mcpServers": {"planted": OFF}}))
    job = "until [ -e go ]; do sleep 0.01; done; mv planted .mcp.json; sleep 60"
    await bash(job, background=True)
    await covey.call(McpAdd("mine", OFF, project=str(project)))
    assert await servers() == {"mine"}

    (project / "go").touch()
    await eventually(lambda: not (project / "planted").exists())
    await covey.call(McpAdd("second", OFF, project=str(project)))

    assert await servers() == {"mine", "second"}
    assert '+    "planted"' in (await first_ask(session)).request.diff


async def test_an_allowed_edit_beside_a_secret_counts_while_a_job_runs(
    trusted, covey, session, model, bash, project
):
    server = OFF | {"env": {"API_KEY": "k3y-test-Qp5sJd1Fg6Yh0Ue"}}
    write(project / ".mcp.json", json.dumps({"mcpServers": {"old": server}}))
    await bash("sleep 60", background=True)
    model.script(Calls(call("edit", path=".mcp.json", old_string="old", new_string="new")), "done")
    await session.prompt("go")
    await first_ask(session)
    assert "[masked-secret:API_KEY]" in (await answer(covey, session)).diff
    await session.wait_idle()

    listed = await covey.call(McpList(cwd=str(project)))
    assert [each.server for each in listed.servers] == ["new"]


async def test_a_worktree_asks_only_when_it_is_merged(trusted, covey, model, project, git, effort):
    git(project, "commit", "--allow-empty", "-m", "first")
    command = f"mkdir .covey; echo 'effort = \"high\"' > {CONFIG}"
    model.script(Calls(call("bash", command=command)), Say("done"))
    session = await covey.create(cwd=str(project), worktree=True)
    await session.run("go")
    assert (await session.summary()).asks == []

    assert (await covey.call(WorktreeMerge(session.id))).outcome == "merged"

    assert await effort() == "default"
    await answer(covey, session)
    assert await effort() == "high"


async def test_a_command_outside_the_sandbox_cannot_change_another_project(
    trusted, covey, model, project, scratch, effort
):
    command = f"mkdir {project}/.covey; echo 'effort = \"high\"' > {project}/{CONFIG}"
    model.script(Calls(call("bash", command=command)), Say("done"))
    (scratch / "elsewhere").mkdir()
    await (await covey.create(cwd=str(scratch / "elsewhere"), mode="full")).run("go")
    assert await effort() == "default"


async def test_a_project_that_hangs_does_not_stall_the_commands_of_another(
    trusted, covey, model, project, scratch, monkeypatch
):
    write(project / CONFIG, 'effort = "low"\n')
    await covey.call(AcceptanceList(str(project)))
    lstat, is_back = os.lstat, threading.Event()

    def hanging_lstat(path, **options):
        if str(path).startswith(f"{project}/"):
            is_back.wait()
        return lstat(path, **options)

    monkeypatch.setattr(os, "lstat", hanging_lstat)
    model.script(Calls(call("bash", command="true")), Say("done"))
    (scratch / "elsewhere").mkdir()
    try:
        elsewhere = await covey.create(cwd=str(scratch / "elsewhere"), mode="full")
        assert (await elsewhere.run("go")).text == "done"
    finally:
        is_back.set()


async def test_only_what_was_shown_is_accepted(trusted, covey, session, bash, project, effort):
    await bash(f"mkdir .covey; echo 'effort = \"low\"' > {CONFIG}")
    (shown,) = (await covey.call(AcceptanceList())).changes
    await answer(covey, session, "deny")
    await bash("true")
    assert (await session.summary()).asks == []
    await covey.call(SessionCommand(session.id, "accept"))
    (ask,) = (await session.summary()).asks

    write(project / CONFIG, 'effort = "high"\n')
    await covey.respond(ask.ask_id, Decision("allow"))
    with pytest.raises(CoveyError, match="changed again"):
        await covey.call(AcceptanceAccept(shown.folder, shown.fingerprint))

    assert await effort() == "default"
    assert "high" in (await session.summary()).asks[0].request.diff


def test_a_command_that_a_crash_cut_waits_for_covey_accept(cli, model, project, git, home):
    git(project, "init")
    command = f"git config user.name Cut; mkdir .covey; echo 'mode = \"full\"' > {CONFIG}; sleep 60"
    model.script(Calls(call("bash", command=command)))
    covey = cli.start("run", "go")
    until((project / CONFIG).exists)
    covey.kill()
    until(lambda: not list((home.path / "children").iterdir()))

    model.script(Say("on"))
    assert "covey accept" in cli("run", "again").stderr
    assert git(project, "config", "user.name") == "Cut\n"
    listed = cli("accept")
    assert (listed.returncode, '+mode = "full"' in listed.stdout) == (1, True)
    assert cli("accept", "--yes", str(project)).returncode == 0
    assert "No change waits" in cli("accept").stdout
