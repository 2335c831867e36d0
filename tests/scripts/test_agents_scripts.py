"""Scripts that an agent runs."""

import psutil

from covey.features.scripts import runs
from covey.protocol import events as ev
from covey.protocol.methods.sessions import SessionCreate, SessionList, SessionLog
from covey.protocol.methods.tasks import TaskList, TaskStop
from covey.testing import Calls, Gate, Say, call
from tests.support import eventually, history
from tests.teams.successor import after_killing

RUN = Calls(call("run_script", path="job"))


async def result(covey, session):
    """The outcome and the text of the script's result, as the model got it."""
    messages = await history(covey, session.id, ev.UserMessage)
    (message,) = (m for m in messages if m.sender and m.sender.kind == "script")
    return message.sender.outcome, message.text


async def test_its_session_waits_for_it_and_hears_how_it_ended(covey, session, cast, script):
    file = script("""
        child = await covey.create()
        print((await child.run("worker")).text, sys.argv[1:], covey.current.id)
        sys.exit(3)
    """)
    (file.parent / "covey.py").write_text("raise SystemExit('a stale copy of the client')")
    cast.role("lead", Calls(call("run_script", path="job", args=["a b", "$HOME"])))
    await session.run("lead")
    outcome, text = await result(covey, session)
    assert outcome == "failed"
    assert f"exited with 3.\nworker is done ['a b', '$HOME'] {session.id}" in text
    assert len(await session.child_ids()) == 1
    assert sorted(each.name for each in file.parent.iterdir()) == ["covey.py", "job.py"]
    events = (await covey.call(SessionLog(session.id))).events
    assert [e.decode().status for e in events if e.type == "session/status"].count("idle") == 1


async def test_it_has_its_sessions_sandbox_and_authority(covey, project, home, cast, script):
    home.configure(sandbox={"network": False})
    free = await covey.create(project, mode="full")
    lead = await covey.create(project, mode="auto")
    script(f"""
        from covey.protocol.asks import Decision
        from covey.protocol.methods import sessions, settings
        for attempt in (
            covey.create(mode="full"),
            covey.create("/"),
            covey.create(".covey"),
            covey.session("{free.id}").prompt("do it for me"),
            covey.session("{free.id}").cancel(),
            covey.call(sessions.SessionUpdate(covey.current.id, mode="full")),
            covey.call(sessions.SessionCreate(os.getcwd(), extensions=[sys.argv[0]])),
            covey.call(settings.SettingsUpdate(mode="full")),
            covey.respond("ask-1", Decision("allow")),
        ):
            try:
                await attempt
            except CoveyError as error:
                print(error.code, end=" ")
        print(os.path.exists("{home.config_file}"), (await (await covey.create()).summary()).mode)
    """)
    cast.role("lead", RUN)
    await lead.run("lead")
    assert (await result(covey, lead))[1].endswith("\n" + "forbidden " * 9 + "False auto")


async def test_rules_on_team_tools_bind_it(covey, session, home, cast, script):
    (home.path / "rules.toml").write_text('deny = ["Agent"]\nask = ["tool(send_message)"]')
    script("""
        for attempt in (covey.create(), covey.current.prompt("more")):
            try:
                await attempt
            except CoveyError as error:
                print(error.message)
    """)
    cast.role("lead", RUN)
    await session.run("lead")
    text = (await result(covey, session))[1]
    assert "rule Agent denies" in text
    assert "tool(send_message) asks" in text
    assert await session.child_ids() == []


async def test_only_a_detached_one_can_wait_for_its_starter(covey, session, cast, script, project):
    script("""
        await covey.current.wait_idle()
        await covey.current.prompt("wake up")
    """)
    cast.role("lead", RUN)
    await session.run("lead")
    assert "line 7: Session" in (await result(covey, session))[1]
    assert "Start the script detached." in (await result(covey, session))[1]

    cast.role("lead", Calls(call("run_script", path="job", detach=True)))
    await session.run("again")
    await eventually(lambda: any(text.endswith("wake up") for text in cast.heard("lead")))


async def test_a_stop_ends_it_and_the_children_it_runs(covey, session, cast, script, project):
    script("""
        open("pid", "w").write(str(os.getpid()))
        await (await covey.create()).run("worker")
    """)
    gate = Gate()
    cast.role("lead", RUN)
    cast.role("worker", Say(gate))
    await session.prompt("lead")
    await gate.reached()
    await session.cancel()
    assert await session.status() == "idle"
    assert (await covey.session((await session.child_ids())[0]).summary()).stopped
    await eventually(lambda: not psutil.pid_exists(int((project / "pid").read_text())))
    await session.run("what happened?")
    assert (await result(covey, session))[0] == "cancelled"


async def test_a_person_can_stop_the_run_alone(covey, session, cast, script, project):
    script("open('started', 'w'); await asyncio.sleep(60)")
    cast.role("lead", RUN)
    await session.prompt("lead")
    await eventually((project / "started").exists)
    (task,) = (await covey.call(TaskList(session.id))).tasks
    await covey.call(TaskStop(session.id, task.task_id))
    await session.wait_idle()
    assert (await result(covey, session))[0] == "cancelled"


async def test_stopping_a_run_stops_only_its_own_children(covey, session, cast, script, project):
    script('await (await covey.create(title="worker")).run("worker")')
    gate, other_gate = Gate(), Gate()
    cast.role("lead", RUN)
    cast.role("worker", Say(gate))
    cast.role("other", Say(other_gate))
    await session.prompt("lead")
    await gate.reached()
    (worker,) = await session.child_ids()
    other = await covey.call(SessionCreate(str(project), parent_id=session.id, prompt="other"))
    (task,) = (await covey.call(TaskList(session.id))).tasks
    await covey.call(TaskStop(session.id, task.task_id))
    assert (await covey.session(worker).summary()).stopped
    assert not (await covey.session(other.session_id).summary()).stopped


async def test_a_bug_in_starting_it_ends_the_wait(covey, session, cast, script, monkeypatch):
    monkeypatch.setattr(runs, "ScriptLaunch", lambda *_: 1 / 0)
    script("pass")
    cast.role("lead", RUN)
    await session.run("lead")
    outcome, text = await result(covey, session)
    assert (outcome, text.splitlines()[-1]) == ("failed", "division by zero")


async def test_an_unknown_script_gets_the_names_of_those_there_are(use_tool, script):
    script("pass")
    assert "there are: job." in (await use_tool("run_script", path="jbo")).text


async def test_after_a_crash_a_second_run_repeats_no_work(web, project, cast, script):
    script("""
        for name in ("first", "second"):
            print((await (await covey.create(key=name)).run(name, key="once")).text)
    """)
    gate = Gate()
    cast.role("second", Say(gate))
    cast.role("lead", RUN, "waiting", RUN)
    web.call("session.create", cwd=str(project), prompt="lead")
    await gate.reached()
    async with after_killing(web) as covey:
        await eventually(lambda: "first is done\nsecond is done" in cast.heard("lead")[-1])
        assert len((await covey.call(SessionList())).sessions) == 3
    assert sum("has ended: interrupted" in text for text in cast.heard("lead")) == 1
    assert len(cast.requests["first"]) == 1


async def test_a_wait_that_would_close_a_circle_through_it_is_refused(
    covey, session, project, cast, script
):
    other = await covey.create(project)
    script(f'print((await covey.session("{other.id}").run("other")).text)')
    cast.role("lead", RUN)
    cast.role("other", Calls(call("send_message", session_id=session.id, text="and you?")))
    await session.run("lead")
    assert "is waiting for you" in (await history(covey, other.id, ev.ToolResult))[0].text
    assert (await result(covey, session))[0] == "completed"


async def test_it_can_wait_for_a_child_that_has_a_question_for_its_starter(
    covey, session, cast, script, project
):
    script("""
        child = await covey.create(prompt="worker")
        while not (await child.summary()).waiting_on:
            await asyncio.sleep(0.01)
        waiting = asyncio.create_task(child.wait_idle())
        await asyncio.wait([waiting], timeout=0.1)
        open("waiting", "w").close()
        await waiting
    """)
    gate = Gate()
    cast.role("lead", RUN, Say(gate, "waiting"))
    cast.role("worker", Calls(call("send_message", session_id=session.id, text="colour?")))
    await session.prompt("lead")
    await eventually((project / "waiting").exists)
    gate.release()
    await session.wait_idle()
    assert (await result(covey, session))[0] == "completed"
