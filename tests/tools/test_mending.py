"""Calls in other harnesses' words, and the reminder of a failed edit."""

import json

from covey.protocol.events import AssistantMessage, ContextNote, TodoList
from covey.testing import Call, Calls, call
from tests.support import history

BLOCK = "------- SEARCH\n5\n=======\n6\n+++++++ REPLACE"


async def test_other_harnesses_calls_run(covey, session, use_tools, project):
    (project / "sub").mkdir()
    twice = json.dumps(json.dumps({"path": "a"}))
    results = await use_tools(
        call("Write", file_path=str(project / "a"), content="0\nx\n"),
        call("Edit", file_path="a", old_string="0", new_string="1", replace_all="false"),
        call("edit", filePath="a", oldString="1", newString="2"),
        call("edit", path="a", edits=json.dumps([{"oldText": "2", "newText": "3"}])),
        call("replace", file_path="a", old_string="3", new_string="4", expected_replacements=1),
        call("str_replace_editor", command="str_replace", path="a", old_str="4", new_str="5"),
        call("replace_in_file", path="a", diff=BLOCK, task_progress="- [ ] go"),
        call(
            "TodoWrite", todos=[{"content": "Go", "status": "in_progress", "activeForm": "Going"}]
        ),
        Call("functions.read", twice),
        call("read_file", target_file="a", start_line=2, end_line=2),
        call("LS", path="."),
        call("Grep", **{"pattern": "X", "-i": True, "-n": True, "-B": 1, "output_mode": "content"}),
        call("exec_command", cmd="true; basename $PWD", workdir="sub", yield_time_ms=500),
        call("bash", command="sleep 9", timeout_ms=100),
    )
    assert [result.state for result in results[:8]] == ["done"] * 8
    assert [result.text for result in results[8:13]] == [
        *("1|6\n2|x", "2|x", "a\nsub/", "a-1-6\na:2:x", "sub")
    ]
    assert "Timed out after 0.1 s" in results[-1].text
    assert (await history(covey, session.id, TodoList))[-1].todos[0].state == "active"


async def test_an_empty_object_beside_the_arguments_is_ignored(use_tools, project):
    (project / "a").write_text("x")
    texts = ('{}{"path": "a"}', '{"path": "a"}{}', '{"path": "a"}{"path": "b"}')
    results = await use_tools(*(Call("read", text) for text in texts))
    assert [result.state for result in results] == ["done", "done", "failed"]


async def test_the_log_has_the_mended_call_and_the_model_its_own(covey, session, use_tool, model):
    await use_tool("Bash", command="true", timeout=120_000, description="Do nothing")
    [logged] = (await history(covey, session.id, AssistantMessage))[0].calls
    assert (logged.name, json.loads(logged.arguments)["timeout"]) == ("bash", 120)
    assert logged.original.name == "Bash"
    assert "120000" in json.dumps(model.requests[-1].body)


async def test_no_argument_with_an_effect_is_dropped(home, use_tools, project):
    (home.path / "rules.toml").write_text('deny = ["bash(touch denied)", "tool(glob)"]')
    (project / "a").write_text("x x x")
    await use_tools(call("read", path="a"))
    results = await use_tools(
        call("Bash", command="touch ran", env={"A": "1"}),
        call("execute_command", command="touch ran", requires_approval=True),
        call("shell", command=["bash", "-lc", "true; touch ran"], workdir="missing"),
        call("write", path="b", file_path="c", content=""),
        call("write_file", path="a", content="y", append=True),
        call("edit", path="a", edits=[{"old_string": "x x x", "new_string": "y", "dry_run": True}]),
        call("replace", path="a", old_string="x", new_string="y", expected_replacements=2),
        Call("Write", '{"file_path": "b", "content": "cut'),
        call("run_shell_command", command="touch denied"),
        call("Glob", pattern="*"),
    )
    assert [result.state for result in results] == ["failed"] * 8 + ["denied"] * 2
    assert {path.name: path.read_text() for path in project.iterdir()} == {"a": "x x x"}


async def test_a_failed_edit_that_was_never_made_good_gets_one_reminder(
    covey, session, model, project
):
    (project / "a").write_text("one")
    miss = Calls(call("edit", path="a", old_string="three", new_string="3"))
    model.script(miss, Calls(call("write", path="b", content="")), "Done.", miss, "I could not.")
    assert (await session.run("Go.")).text == "I could not."
    hit = call("edit", path=str(project / "a"), old_string="one", new_string="1")
    for remedy in (hit, call("bash", command="echo 2 > a")):
        model.script(miss, Calls(remedy), "Done.")
        assert (await session.run("Again.")).text == "Done."
    notes = await history(covey, session.id, ContextNote)
    [reminder] = [note.text for note in notes if note.topic == "failed-edit"]
    assert reminder.startswith("Your last change to a failed")
