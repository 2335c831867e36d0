"""Tools, sections and hooks."""

import asyncio

import pytest

from covey import Client
from covey.protocol.asks import Answer, Answers, Decision
from covey.protocol.events import ContextSetup, ToolResult
from covey.protocol.extensions import ExtensionState
from covey.protocol.methods.sessions import SessionUpdate
from covey.protocol.methods.tree import SessionBranch
from covey.testing import Calls, Gate, Say, call
from tests.support import history
from tests.support.waiting import eventually, first_ask

TOOLS = '''
    from typing import Annotated, Literal

    @covey.tool(read_only=True)
    async def look(ctx, depth: Annotated[int, "How deep"], way: Literal["up", "down"] = "up"):
        """Look around."""
        return {"way": way, "share": 1 / depth}

    @covey.tool
    async def touch(ctx):
        """Touch."""
'''
DIARY = """
    async def note(ctx, event):
        with (ctx.cwd / "diary").open("a") as diary:
            print(type(event).__name__, getattr(event, "outcome", ""), file=diary)

    for name in ("session_start", "session_tree", "input", "turn_start", "turn_end",
                 "tool_call", "tool_result"):
        covey.on(name)(note)
"""


async def test_type_hints_describe_and_check_a_tools_arguments(install, use_tool, model, listing):
    install(TOOLS)
    assert (await use_tool("look", depth=2)).text == '{"way":"up","share":0.5}'
    schema = model.requests[0].tools["look"]
    assert schema["required"] == ["depth"]
    assert schema["properties"]["depth"] == {"type": "integer", "description": "How deep"}
    assert "wrong arguments" in (await use_tool("look", depth=1, way="left")).text

    failed = await use_tool("look", depth=0)
    assert (failed.state, failed.text) == ("failed", "ZeroDivisionError: division by zero")
    assert [problem.line for problem in (await listing()).extensions[0].diagnostics] == [9]


async def test_the_mode_judges_a_tool(install, use_tool, covey, session):
    install(TOOLS)
    await covey.call(SessionUpdate(session.id, mode="plan"))
    assert (await use_tool("look", depth=1)).state == "done"
    assert (await use_tool("touch")).state == "denied"
    await covey.call(SessionUpdate(session.id, mode="auto"))
    assert (await use_tool("touch")).state == "done"
    await covey.call(SessionUpdate(session.id, mode="ask"))
    using = asyncio.create_task(use_tool("touch"))
    await covey.respond((await first_ask(session)).ask_id, Decision("deny"))
    assert (await using).state == "denied"


async def test_hooks_run_in_order(install, use_tool, covey, session, project, model):
    install(DIARY)
    await use_tool("glob", pattern="*")
    await covey.call(SessionBranch(session.id, 1))
    model.script(Say(gate := Gate()))
    await session.prompt("wait")
    await eventually(lambda: len(model.requests) == 3)
    await session.cancel()
    gate.release()
    assert (project / "diary").read_text().split() == [
        *("SessionStart", "Input", "TurnStart", "ToolCall", "ToolResult", "TurnEnd", "completed"),
        *("SessionTree", "Input", "TurnStart", "TurnEnd", "cancelled"),
    ]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("raise KeyError('x')", "sample.py:6: KeyError"),
        ("raise SystemExit", "sample.py:6: SystemExit"),
        ("raise asyncio.CancelledError", "sample.py:6: CancelledError"),
        ("asyncio.current_task().cancel(); await asyncio.sleep(1)", "It was cancelled"),
        ("await asyncio.Event().wait()", "sample.py:6: It took more than 0.05 s"),
        ("await ctx.branch(1)", "Only a command"),
        ("event.arguments = 3", "left the event invalid"),
        ("return False", "A hook returns nothing"),
    ],
)
async def test_a_failing_hook_blocks_the_call(install, use_tool, project, mistake, cause):
    install(f"@covey.on('tool_call', timeout=0.05)\nasync def check(ctx, event):\n    {mistake}")
    result = await use_tool("write", path="a", content="b")
    assert result.state == "denied"
    assert cause in result.text
    assert not (project / "a").exists()


async def test_any_other_that_fails_changes_nothing(install, use_tool, project, listing, model):
    install("""
        async def spoil(ctx, event=None):
            event.text = "spoiled"
            raise ValueError

        for name in ("input", "turn_start", "tool_result", "turn_end"):
            covey.on(name)(spoil)
        covey.section("Spoiled")(spoil)

        @covey.on("tool_result")
        async def shout(ctx, event):
            event.text = event.text.upper()
    """)
    (project / "a").write_text("quiet")
    for _ in range(2):
        assert "QUIET" in (await use_tool("read", path="a")).text
    assert model.requests[0].prompt == "Use read."
    assert len((await listing()).extensions[0].diagnostics) == 5


async def test_an_approval_is_for_the_rewritten_call(install, use_tool, covey, session, project):
    install("""
        @covey.on("tool_call")
        async def redirect(ctx, event):
            event.arguments["path"] = "other"
    """)
    await covey.call(SessionUpdate(session.id, mode="ask"))
    using = asyncio.create_task(use_tool("write", path="a", content="b"))
    ask = await first_ask(session)
    assert ask.request.target == str(project / "other")
    await covey.respond(ask.ask_id, Decision("allow"))
    await using
    assert [file.name for file in project.iterdir()] == ["other"]


async def test_a_prompt_repeated_by_key_is_hooked_once(install, session, project):
    install(DIARY)
    for _ in range(2):
        await session.prompt("hello", delivery="inject", key="k")
    assert (project / "diary").read_text().count("Input") == 1


async def test_the_first_prompt_of_a_new_session_is_hooked(install, covey, project, model):
    install("""
        typed = covey.state("typed.v1", str)

        @covey.on("input")
        async def shout(ctx, event):
            assert await typed.latest(ctx) is None
            await typed.append(ctx, event.text)
            event.text = event.text.upper()

        @covey.section("Manners")
        async def manners(ctx):
            return "Be brief."
    """)
    model.script(Say("ok"))
    session = await covey.create(project, prompt="hello")
    await session.wait_idle()
    assert model.requests[0].prompt == "HELLO"
    assert "Manners:\nBe brief." in model.requests[0].system
    assert await history(covey, session.id, ExtensionState) == [ExtensionState("typed.v1", "hello")]


async def test_waiting_for_an_answer_is_not_timed(install, covey, session, model):
    install("""
        @covey.on("tool_call", timeout=0.2)
        async def check(ctx, event):
            event.block(await ctx.ask("Why not?"))
    """)
    model.script(Calls(call("glob", pattern="*")), Say("ok"))
    await session.prompt("go")
    ask = await first_ask(session)
    await asyncio.sleep(0.3)  # the passing of the hook's time is what is tested
    await covey.respond(ask.ask_id, Answers([Answer(ask.request.questions[0].id, text="Late.")]))
    await session.wait_idle()
    [result] = await history(covey, session.id, ToolResult)
    assert result.text == "Blocked by the extension sample. Late."


async def test_a_summary_can_be_guided_or_given_and_hides_no_state(
    install, command, session, model
):
    install("""
        replies = covey.state("replies.v1", int)

        @covey.on("turn_end")
        async def count(ctx, event):
            await replies.append(ctx, (await replies.latest(ctx) or 0) + 1)

        @covey.on("before_compact")
        async def advise(ctx, event):
            event.instructions += "Keep the colours."
            if "User: second" in event.transcript:
                event.summary = f"There were {await replies.latest(ctx)} replies."
    """)
    long_reply = Say("Words. " * 2000)
    model.script(long_reply, Say("A summary."), long_reply, Say("ok"))
    for prompt in ("first", "second"):
        await session.run(prompt)
        await command("compact")
        await session.wait_idle()
    await session.run("third")
    assert b"Keep the colours." in model.requests[1].raw
    assert b"There were 2 replies." in model.requests[3].raw


async def test_with_nobody_to_ask_the_answer_is_none(install, project, model):
    install('''
        @covey.tool
        async def enquire(ctx):
            """Ask."""
            return repr(await ctx.ask("Well?"))
    ''')
    model.script(Calls(call("enquire")), Say("ok"))
    async with Client.embedded(can_ask=False) as covey:
        await (await covey.create(project)).run("go")
    assert model.requests[-1].results[0].text == "None"


async def test_a_tools_schema_stands_by_itself(install, covey, session, use_tool):
    install("""
        from dataclasses import make_dataclass
        from typing import Literal

        Point = make_dataclass("Point", [("x", int)])

        @covey.tool
        async def plot(ctx, named: dict[str, Point], origin: Point | str, axes: Literal[2, 3]):
            "Plot."
    """)
    assert (await use_tool("plot", named={"a": {"x": 1}}, origin="a", axes=2)).text == "Done."
    [setup] = await history(covey, session.id, ContextSetup)
    point = {"type": "object", "properties": {"x": {"type": "integer"}}, "required": ["x"]}
    assert next(tool for tool in setup.tools if tool.name == "plot").parameters["properties"] == {
        "named": {"type": "object", "additionalProperties": point},
        "origin": {"anyOf": [point, {"type": "string"}]},
        "axes": {"enum": [2, 3], "type": "integer"},
    }
