"""An extension's process: what one that blocks or exits can harm, and how long it lives."""

import asyncio
import signal

import pytest

from covey.features.extensions import program
from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import SessionUpdate
from covey.testing import Calls, Gate, Say, call
from tests.support.processes import is_running
from tests.support.waiting import eventually, first_ask, until

WHO = """
    import os, time

    @covey.command("pid")
    async def pid(ctx, args):
        return os.getpid()

    @covey.command("spin")
    async def spin(ctx, args):
        (ctx.cwd / "began").touch()
        time.sleep(600)

    @covey.command("exit")
    async def leave(ctx, args):
        os._exit(3)
"""


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(program, "YIELD_SECONDS", 0.5)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("while True: pass", "It took more than 0.3 s. Its process was ended"),
        ("time.sleep(0.4)", "It took more than 0.3 s"),
        ("os._exit(3)", "Its process exited with code 3"),
    ],
)
async def test_a_guard_that_is_down_blocks_and_comes_back(
    impatient, install, use_tool, project, mistake, cause
):
    install(f"""
        import os, time
        @covey.on("tool_call", timeout=0.3)
        async def check(ctx, event):
            if event.arguments["path"] == "bad":
                {mistake}
    """)
    result = await use_tool("write", path="bad", content="b")
    assert result.state == "denied"
    assert f"sample.py:5: {cause}" in result.text
    assert (await use_tool("write", path="good", content="b")).state == "done"
    assert [file.name for file in project.iterdir()] == ["good"]


async def test_one_that_blocks_harms_only_its_own_sessions_and_yields_to_a_stop(
    impatient, install, covey, session, project, tmp_path, command, model
):
    log = tmp_path / "log"
    body = WHO + f"    covey.log = open({str(log)!r}, 'w'); covey.log.write('kept')"
    await covey.call(SessionUpdate(session.id, extensions=[str(install(body, folder=tmp_path))]))
    install(WHO.replace('command("', 'command("other-'), "other")
    stuck, other = await command("pid"), await command("other-pid")
    spinning = asyncio.create_task(command("spin"))
    await eventually((project / "began").exists)

    model.script(Say("fine"))
    assert (await (await covey.create(project)).run("hi")).text == "fine"
    await session.cancel()
    with pytest.raises(CoveyError, match="/spin was cancelled"):
        await spinning
    assert not is_running(stuck)
    assert log.read_text() == "kept"
    assert await command("other-pid") == other


async def test_it_starts_again_with_the_code_that_was_loaded(install, command, covey, project):
    effect = """
    @covey.on("session_start")
    async def greet(ctx, event):
        with (ctx.cwd / "starts").open("a") as starts:
            print(os.getpid(), file=starts)

    @covey.command("send")
    async def send(ctx, args):
        async def effect():
            os._exit(3)
        await ctx.once("key", effect)
    """
    install(WHO + effect)
    first = await command("pid")
    install("oops")
    with pytest.raises(CoveyError, match="Its process exited with code 3"):
        await command("send")
    with pytest.raises(CoveyError, match=r"UnknownOutcomeError.*process ended"):
        await command("send")
    assert (project / "starts").read_text().split() == [first, await command("pid")]


async def test_a_question_goes_with_the_process_that_put_it(install, command, session, model):
    ask = """
    @covey.on("tool_call")
    async def check(ctx, event):
        await ctx.ask("May it?")
    """
    install(WHO + ask)
    model.script(Calls(call("glob", pattern="*")), Say(gate := Gate(), "ok"))
    await session.prompt("go")
    await first_ask(session)
    with pytest.raises(CoveyError, match="exited"):
        await command("exit")
    await eventually(lambda: len(model.requests) == 2)
    assert "Its process exited" in model.requests[-1].results[0].text
    assert (await session.summary()).asks == []
    gate.release()
    await session.wait_idle()


async def test_an_idle_one_goes_but_not_while_a_turn_has_it(
    install, command, session, model, monkeypatch, project
):
    monkeypatch.setattr(program, "IDLE_SECONDS", 0.1)
    note = """
    async def note(ctx, event):
        with (ctx.cwd / "pids").open("a") as pids:
            print(os.getpid(), file=pids)
    covey.on("turn_start")(note)
    covey.on("turn_end")(note)
    """
    install(WHO + note)
    idle = await command("pid")
    await eventually(lambda: not is_running(idle))

    model.script(Say(gate := Gate(), "ok"))
    await session.prompt("go")
    await eventually(lambda: model.requests)
    await command("reload")
    await asyncio.sleep(0.3)  # the passing of the idle time is what is tested
    gate.release()
    await session.wait_idle()
    at_start, at_end = (project / "pids").read_text().split()
    assert at_start == at_end
    await eventually(lambda: not is_running(at_end))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_none_outlives_covey_even_if_it_loops(install, cli, model, project, number):
    install("""
        import os
        @covey.on("turn_start")
        async def spin(ctx, event):
            (ctx.cwd / "pid").write_text(str(os.getpid()))
            while True: pass
    """)
    run = cli.start("run", "go")
    pid = until(lambda: (project / "pid").exists() and (project / "pid").read_text())
    run.send_signal(number)
    run.wait()
    until(lambda: not is_running(pid))


def test_a_file_that_is_left_open_is_flushed(install, cli, model, project):
    install("""
        log = open("audit.log", "a")
        @covey.on("turn_end")
        async def end(ctx, event):
            log.write("turn ended")
    """)
    model.script(Say("done"))
    assert cli("run", "go").returncode == 0
    assert (project / "audit.log").read_text() == "turn ended"
