"""Modes, rules and trust, as a scripted model meets them in real turns."""

import asyncio

import pytest

from covey import Client
from covey.protocol.asks import Decision
from covey.protocol.events import ToolResult
from covey.protocol.methods.folders import FolderTrust
from covey.protocol.methods.host import HostDescribe
from covey.protocol.methods.settings import RuleList
from covey.testing import Calls, Say, call
from tests.support import history
from tests.support.pages import page
from tests.support.waiting import first_ask

MODES = ["plan", "ask", "auto", "full"]


@pytest.fixture
async def unattended(home):
    async with Client.embedded(can_ask=False) as client:
        yield client


@pytest.fixture
def turn(unattended, model, project):
    """`await turn(mode, *calls)` gives the results of a turn in which nobody can be asked."""

    async def run(mode, *calls):
        session = await unattended.create(project, mode=mode)
        model.script(Calls(*calls), Say("done"))
        assert (await session.run("Go.")).outcome == "completed"
        return await history(unattended, session.id, ToolResult)

    return run


@pytest.fixture
def local_page():
    with page() as server:
        yield server.url


async def require_sandbox(client):
    if not (state := (await client.call(HostDescribe())).sandbox).available:
        pytest.skip(state.reason)


def fates(results):
    def fate(result):
        if result.state != "denied":
            return {"done": "runs", "failed": "fails"}[result.state]
        return "asks" if "nobody to ask" in result.text else "refused"

    return " ".join(map(fate, results))


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("plan", "runs refused refused refused asks"),
        ("ask", "runs asks asks asks asks"),
        ("auto", "runs runs asks asks asks"),
        ("full", "runs runs runs runs runs"),
    ],
)
async def test_each_mode_on_files_and_fetches(turn, project, scratch, local_page, mode, expected):
    (scratch / "elsewhere").write_text("text")
    (project / "out").symlink_to(scratch / "user")
    written = ["inside", "out/outside", ".git/hooks/pre-commit"]
    results = await turn(
        mode,
        call("read", path=str(scratch / "elsewhere")),
        *(call("write", path=name, content="x") for name in written),
        call("fetch", url=local_page),
    )
    assert fates(results) == expected
    made = [(project / name).exists() for name in written]
    assert made == [fate == "runs" for fate in expected.split()[1:4]]


@pytest.mark.parametrize(
    ("mode", "expected", "made"),
    [
        ("plan", "runs refused", []),
        ("ask", "asks asks", []),
        ("auto", "runs asks", ["a"]),
        ("full", "runs runs", ["a", "b"]),
    ],
)
async def test_each_mode_on_commands_with_a_sandbox(
    unattended, turn, project, mode, expected, made
):
    await require_sandbox(unattended)
    results = await turn(
        mode,
        call("bash", command="touch a; true"),
        call("bash", command="touch b", outside_sandbox=True),
    )
    assert fates(results) == expected
    assert sorted(file.name for file in project.iterdir()) == made


@pytest.mark.parametrize("mode", MODES)
async def test_each_mode_on_commands_without_a_sandbox(no_sandbox, turn, project, key, mode):
    commands = ["ls | cat", "touch a", f"cat {key}"]
    results = await turn(mode, *(call("bash", command=command) for command in commands))
    assert fates(results) == ("runs runs runs" if mode == "full" else "runs asks asks")
    assert (project / "a").exists() == (mode == "full")
    assert ("--mode full" in results[1].text) == (mode != "full")


def every_file_tool(file):
    return [
        call("read", path=str(file)),
        call("grep", pattern="PRIVATE", path=str(file)),
        call("edit", path=str(file), old_string="PRIVATE-WORD!", new_string="x"),
        call("write", path=str(file), content="x"),
        call("grep", pattern="PRIVATE", path=str(file.parent.parent)),
        call("glob", pattern=f"{file.parent.parent}/**/*"),
    ]


@pytest.mark.parametrize("mode", ["plan", "ask", "auto"])
async def test_no_file_tool_reaches_a_hidden_file(turn, project, home, key, mode):
    (project / "link").symlink_to(key)
    results = await turn(
        mode,
        call("read", path="link"),
        call("read", path=str(home.config_file)),
        *every_file_tool(key),
    )
    assert fates(results) == "refused " * 6 + "runs runs"
    assert not any("PRIVATE-WORDS" in result.text for result in results)
    assert not any(key.name in result.text for result in results[-2:])
    assert key.read_text() == "PRIVATE-WORDS\n"


async def test_settings_that_are_links_into_the_folder_are_still_guarded(
    turn, unattended, project, home
):
    for name, text in {"rules.toml": "", "secrets.json": '{"test": "PRIVATE-WORDS"}'}.items():
        (project / name).write_text(text)
        (home.path / name).symlink_to(project / name)
    edit = call("write", path="rules.toml", content='allow = ["unsandboxed(*)"]')
    results = await turn(
        "auto", call("read", path="rules.toml"), edit, call("read", path="secrets.json")
    )
    assert fates(results) == "runs asks refused"
    await require_sandbox(unattended)
    (result,) = await turn("auto", call("bash", command="cat secrets.json; echo x > rules.toml"))
    assert ("PRIVATE" in result.text, (project / "rules.toml").read_text()) == (False, "")


async def test_full_mode_hides_nothing(turn, key):
    (result,) = await turn("full", call("read", path=str(key)))
    assert "PRIVATE-WORDS" in result.text


async def test_no_file_tool_reaches_a_denied_file_even_in_full_mode(turn, rules, project):
    rules(deny=["read(secret.txt)"])
    (project / "config").mkdir()
    (secret := project / "config" / "secret.txt").write_text("PRIVATE-WORDS")
    (project / "config" / "open.txt").write_text("PRIVATE but open")
    results = await turn("full", *every_file_tool(secret))
    assert fates(results) == "refused " * 4 + "runs runs"
    assert not any("PRIVATE-WORDS" in result.text for result in results)
    assert all("open.txt" in r.text and "secret.txt" not in r.text for r in results[-2:])


async def test_a_project_restricts_at_once_and_allows_only_when_trusted(
    unattended, turn, rules, project
):
    rules(project, allow=["edit(**)"], deny=["edit(b)"])
    calls = [call("write", path=name, content="x") for name in "ab"]
    assert fates(await turn("ask", *calls)) == "asks refused"
    await unattended.call(FolderTrust(str(project)))
    assert fates(await turn("ask", *calls)) == "runs refused"


async def test_one_bad_rule_disables_no_other(turn, rules):
    allowed = ["bash(cat <<EOF\nx\nEOF)", "edit(a)"]
    calls = [call("write", path=name, content="x") for name in "ab"]
    rules(allow=allowed, deny=["edit(b)"])
    assert fates(await turn("ask", *calls)) == "runs refused"
    rules(allow=allowed, deny=["nonsense(", 7, "read(b)"])
    assert fates(await turn("ask", *calls)) == "asks refused"


async def test_a_rule_can_name_any_tool(turn, rules):
    rules(deny=["Glob", "tool(list_sessions)"], ask=["tool(bash)"])
    calls = [call("glob", pattern="*"), call("list_sessions"), call("bash", command="ls")]
    assert (
        fates(await turn("full", *calls, call("grep", pattern="a"))) == "refused refused asks runs"
    )


async def test_a_broken_rules_file_makes_every_call_ask(turn, home):
    calls = [call("write", path="a", content="x"), call("bash", command="ls")]
    for text in ('deny = ["edit(a)"', 'denny = ["edit(a)"]', 'deny = "edit(a)"'):
        (home.path / "rules.toml").write_text(text)
        results = await turn("full", *calls)
        assert fates(results) == "asks asks", text
        assert all("rules.toml" in result.text for result in results)


async def test_always_saves_a_short_rule_that_holds_in_the_same_turn(covey, model, project):
    session = await covey.create(project, mode="ask")
    commands = [f"cat > notes/{name} <<'EOF'\nlong (text) of {name}\nEOF" for name in "ab"]
    (project / "notes").mkdir()
    model.script(Calls(*(call("bash", command=command) for command in commands)), Say("done"))
    await session.prompt("Go.")
    ask = await first_ask(session)
    assert ask.request.rules == ["bash(cat *)", "edit(notes/**)"]
    await covey.respond(ask.ask_id, Decision("always"))
    await session.wait_idle()
    assert (project / "notes" / "b").read_text() == "long (text) of b\n"
    saved = (await covey.call(RuleList())).rules
    assert [(rule.rule, rule.folder) for rule in saved] == [
        (rule, str(project)) for rule in ask.request.rules
    ]


@pytest.mark.parametrize("order", [("deny", "always"), ("always", "deny")])
async def test_of_two_answers_at_once_only_the_winner_has_an_effect(covey, model, project, order):
    session = await covey.create(project, mode="ask")
    model.script(Calls(call("write", path="a", content="x")), Say("done"))
    await session.prompt("Go.")
    ask = await first_ask(session)
    accepted = await asyncio.gather(*(covey.respond(ask.ask_id, Decision(it)) for it in order))
    await session.wait_idle()
    (winner,) = (decision for decision, won in zip(order, accepted, strict=True) if won)
    effects = (bool((await covey.call(RuleList())).rules), (project / "a").exists())
    assert effects == (winner == "always",) * 2


async def test_a_search_that_is_approved_despite_a_bad_rule_finds(covey, model, project, rules):
    rules(deny=["read(a, b)"])
    (project / "c").write_text("needle")
    session = await covey.create(project)
    model.script(Calls(call("grep", pattern="needle")), Say("done"))
    await session.prompt("Go.")
    await covey.respond((await first_ask(session)).ask_id, Decision("allow"))
    await session.wait_idle()
    assert "c:" in (await history(covey, session.id, ToolResult))[0].text


async def test_an_approved_command_still_runs_in_the_sandbox(covey, model, project, key):
    await require_sandbox(covey)
    session = await covey.create(project, mode="ask")
    model.script(Calls(call("bash", command=f"touch ran; cat {key}")), Say("done"))
    await session.prompt("Go.")
    await covey.respond((await first_ask(session)).ask_id, Decision("allow"))
    await session.wait_idle()
    (result,) = await history(covey, session.id, ToolResult)
    assert (project / "ran").exists()
    assert "PRIVATE-WORDS" not in result.text
