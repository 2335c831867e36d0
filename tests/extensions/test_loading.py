"""Where extensions and templates come from, and what a broken one does."""

import pytest

from covey.features.extensions import program
from covey.protocol.asks import Decision
from covey.protocol.errors import CoveyError
from covey.protocol.events import StepWarning
from covey.protocol.methods.extensions import ExtensionReload
from covey.protocol.methods.sessions import (
    SessionCommands,
    SessionCreate,
    SessionDelete,
    SessionUpdate,
)
from covey.protocol.methods.team import TeamListTools
from covey.protocol.methods.tree import SessionFork
from covey.settings.home import Home
from covey.settings.trust import Trust
from covey.testing import Calls, Say, call
from tests.support import history
from tests.support.waiting import first_ask
from tests.support.web import WebHost

HELLO = """
    @covey.command("hello")
    async def hello(ctx, args):
        return "one"
"""
PING = '''
    @covey.tool
    async def ping(ctx):
        """Ping."""
        await ctx.notify("pinged")
        return "pong"
'''
MISTAKES = {
    "syntax": ("x = (", 4, "SyntaxError"),
    "raises": (HELLO + "    1 / 0", 7, "ZeroDivisionError"),
    "exits": ("raise SystemExit(3)", 4, "SystemExit"),
    "imports": ("import no_such_module", 4, "no_such_module"),
    "event": ('covey.on("tool-call")', 4, "The events are"),
    "blocking": ('covey.command("a")(lambda ctx, args: 1)', 4, "async def"),
    "unversioned": ('covey.state("plain", int)', 4, "must end with a version"),
    "unhinted": ('@covey.tool\nasync def f(ctx, a): "Doc."', 4, "needs a type hint"),
    "no_json": ('@covey.tool\nasync def f(ctx, a: range): "Doc."', 4, "no JSON form"),
    "no_context": ('@covey.tool\nasync def f(a: str): "Doc."', 4, "Context"),
}


async def test_a_broken_one_is_named_with_its_line_and_breaks_nothing_else(
    install, listing, use_tool, covey, session, home
):
    files = {name: install(body, name) for name, (body, _, _) in MISTAKES.items()}
    install(PING, "working")
    assert "no argument 'loud'" in (await use_tool("ping", loud=True)).text

    listed = {each.name: each for each in (await listing()).extensions}
    for name, (_, line, cause) in MISTAKES.items():
        error = listed[name].error
        assert (error.file, error.line, listed[name].commands) == (str(files[name]), line, [])
        assert cause in error.message
    warnings = await history(covey, session.id, StepWarning)
    assert len(warnings) == len(MISTAKES)
    assert any(f"{files['raises']}:7: ZeroDivisionError" in each.text for each in warnings)

    home.configure(extensions={"off": list(MISTAKES)})
    assert (await use_tool("ping")).text == "pong"


async def test_calls_ask_until_a_broken_one_is_mended(install, covey, session, model, use_tool):
    install("import no_such_module", "guard")
    model.script(Calls(call("glob", pattern="*")), Say("done"))
    await session.prompt("Go")
    ask = await first_ask(session)
    assert "guard.py:4: ModuleNotFoundError" in ask.request.why
    await covey.respond(ask.ask_id, Decision("deny"))
    await session.wait_idle()

    install("pass", "guard")
    assert (await use_tool("glob", pattern="*")).state == "done"


async def test_a_write_asks_once_while_one_is_broken(install, covey, session, model, project):
    install("import no_such_module", "guard")
    edit = call("edit", path="a", old_string="one", new_string="two")
    model.script(Calls(call("write", path="a", content="one")), Calls(edit), Say("done"))
    await session.prompt("Go")
    for line in ("+one", "+two"):
        ask = await first_ask(session)
        assert line in ask.request.diff
        await covey.respond(ask.ask_id, Decision("allow"))
    await session.wait_idle()
    assert (project / "a").read_text() == "two"


async def test_one_that_never_loads_is_given_up(install, listing, monkeypatch):
    monkeypatch.setattr(program, "LOAD_SECONDS", 0.05)
    install("import threading; threading.Event().wait()")
    assert "took more than" in (await listing()).extensions[0].error.message


async def test_a_file_as_windows_saves_it_loads(install, command):
    file = install(HELLO.replace("one", "été"), "café au lait")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert await command("hello") == "été"


async def test_an_edit_takes_effect_on_a_reload(install, command, covey, session):
    install(HELLO)
    assert await command("hello") == "one"
    install(HELLO.replace("one", "two"))
    assert await command("hello") == "one"
    assert "Commands: /hello" in await command("reload")
    assert await command("hello") == "two"
    install("oops")
    assert (await covey.call(ExtensionReload(session.id))).extensions[0].error.line == 4
    assert "sample.py:4: NameError" in await command("extensions")


async def test_a_guard_outlasts_a_reload_that_fails(install, command, use_tool):
    guard = '@covey.on("tool_call")\nasync def guard(ctx, event): event.block("No.")'
    for body, state in (
        (guard, "denied"),
        ("oops", "denied"),
        ("oops", "denied"),
        ("pass", "done"),
    ):
        install(body)
        await command("reload")
        assert (await use_tool("glob", pattern="*")).state == state


async def test_no_tool_of_a_feature_can_be_replaced(install, covey, listing):
    names = [tool.name for tool in (await covey.call(TeamListTools())).tools] + ["end_goal"]
    assert {"create_session", "run_script", "worktree"} < set(names)
    install(PING + f"    for name in {names}: covey.tool(name=name)(ping)")
    [listed] = (await listing()).extensions
    assert ([tool.name for tool in listed.tools], len(listed.diagnostics)) == (["ping"], len(names))


async def test_a_projects_own_run_only_while_it_is_trusted(
    install, project, listing, command, covey, session, model
):
    install(f"open({str(project / 'ran')!r}, 'w').close()", folder=project / ".covey/extensions")
    model.script(Say("hi"))
    await session.run("hi")
    [warning] = await history(covey, session.id, StepWarning)
    assert f"covey trust {project}" in warning.text
    assert (await listing()).untrusted == [str(project)]
    assert not (project / "ran").exists()

    Trust(Home.locate()).set(project, True)
    assert [each.source for each in (await listing()).extensions] == ["project"]
    assert (project / "ran").exists()
    Trust(Home.locate()).set(project, False)
    assert (await listing()).extensions == []


async def test_a_sessions_own_go_to_its_children_and_forks_only(
    install, covey, project, tmp_path, command, listing
):
    file = install(HELLO, folder=tmp_path)
    owner = (await covey.call(SessionCreate(str(project), extensions=[str(file)]))).session_id
    child = await covey.create(project, parent_id=owner)
    fork = (await covey.call(SessionFork(owner))).session_id
    for session_id in (owner, child.id, fork):
        assert await command("hello", "", session_id) == "one"
    assert (await listing()).extensions == []

    await covey.call(SessionUpdate(fork, title="Mine"))
    await covey.call(SessionUpdate(owner, extensions=[]))
    assert (await listing(owner)).extensions == []
    await covey.call(SessionDelete(owner))
    assert await command("hello", "", fork) == "one"
    with pytest.raises(CoveyError, match="absolute path of a file"):
        await covey.call(SessionUpdate(fork, extensions=["sample.py"]))


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder on the import path of this process, and of a worker that starts later."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


async def test_an_installed_package_is_found_and_reloaded(site, install, tmp_path, command):
    install(HELLO, "covey_greeter", tmp_path)
    metadata = tmp_path / "greeter-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: greeter\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[covey.extensions]\ngreeter = covey_greeter\n")
    assert await command("hello") == "one"
    install(HELLO.replace("one", "three"), "covey_greeter", tmp_path)
    assert "greeter (package): covey_greeter" in await command("reload")
    assert await command("hello") == "three"


def test_an_exit_handler_runs_and_its_output_arrives(install, cli, model):
    install("import atexit\natexit.register(print, 'bye')")
    model.script(Say("done"))
    done = cli("run", "go")
    assert (done.returncode, done.stdout) == (0, "done\nbye\n")


def test_both_commands_take_an_extension(install, cli, model, project, tmp_path):
    file = install(PING + HELLO, folder=tmp_path)
    model.script(Calls(call("ping")), Say("done"))
    done = cli("run", "--extension", file, "ping")
    assert (done.stdout, model.requests[-1].results[0].text) == ("done\n", "pong")
    assert "sample: pinged" in done.stderr

    web = WebHost(cli, "--extension", file).start()
    session_id = web.call("session.create", cwd=str(project))["sessionId"]
    assert web.call("session.command", sessionId=session_id, name="hello")["text"] == "one"


@pytest.mark.parametrize("name", ["read", "find_tools"])
async def test_a_taken_name_is_left_out_and_said_so(install, listing, use_tool, name):
    install(PING, "first")
    install(PING + PING.replace("ping(", f"{name}(") + HELLO.replace("hello", "model"), "second")
    assert (await use_tool("ping")).text == "pong"
    first, second = (await listing()).extensions
    assert ([tool.name for tool in first.tools], second.tools, second.commands) == (
        ["ping"],
        [],
        [],
    )
    assert [problem.line for problem in second.diagnostics] == [4, 10, 16]


@pytest.mark.parametrize(
    ("text", "args", "sent"),
    [
        ("Fix $ARGUMENTS now.", "it's $1 \\n", "Fix it's $1 \\n now."),
        ("$2 then $1, for $$5 or $10", '"a b" c', "c then a b, for $5 or $10"),
        ("awk '{print $1}' $ARGUMENTS, for $5", "a b", "awk '{print $1}' a b, for $5"),
        ("---\nargument-hint: <a> [b]\n---\n$1, or $2.", "x", "x, or ."),
        ("\ufeff---\r\ndescription: Do\r\n---\r\nJust do.\r\n", "more", "Just do.\n\nmore"),
    ],
)
async def test_a_template_is_a_command(home, project, command, session, model, text, args, sent):
    for folder, content in ((home.path, "overridden"), (project / ".covey", text)):
        (folder / "prompts").mkdir(parents=True)
        (folder / "prompts/do.md").write_bytes(content.encode())
    model.script(Say("ok"))
    await command("do", args)
    await session.wait_idle()
    assert model.requests[0].prompt == sent


async def test_a_command_is_listed_with_the_first_line_of_its_docstring(install, covey, session):
    install('''
        @covey.command("hello")
        async def hello(ctx, args):
            """Greet.

            The rest is for whoever reads the code.
            """
    ''')
    commands = (await covey.call(SessionCommands(session.id))).commands
    assert {each.name: each.description for each in commands}["hello"] == "Greet."


async def test_a_template_that_cannot_be_used_says_why(project, tmp_path, command, covey, session):
    folder = project / ".covey/prompts"
    folder.mkdir(parents=True)
    (folder / "two.md").write_text("---\nargument-hint: <from> <to>\n---\n# Move\n$1 to $2")
    (folder / "huge.md").write_text("x" * 50_000)
    (tmp_path / "private").write_text("private")
    (folder / "link.md").symlink_to(tmp_path / "private")
    for name, cause in (
        ("two", r"Use /two <from> <to>"),
        ("huge", "limit"),
        ("link", "may not"),
    ):
        with pytest.raises(CoveyError, match=cause):
            await command(name, "a")
    commands = (await covey.call(SessionCommands(session.id))).commands
    assert {each.name: each.description for each in commands}["two"] == "Move"
