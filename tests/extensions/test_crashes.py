"""Effects and questions, across `kill -9` of the real host."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from covey.protocol.asks import Answer, Answers
from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import SessionCommand
from covey.testing import Calls, Say, call
from tests.support.waiting import eventually, until
from tests.support.web import Door

EFFECTS = """
    @covey.command("send")
    async def send(ctx, key):
        async def effect():
            with (ctx.cwd / "sent").open("a") as sent:
                print(key, file=sent)
            if key == "failing":
                raise OSError("no route")
            while key == "slow" and not (ctx.cwd / "go").exists():
                await asyncio.sleep(0.01)
            return {"receipt": key}

        try:
            return (await ctx.once(key, effect))["receipt"]
        except UnknownOutcomeError as error:
            return str(error)

    @covey.command("enquire")
    async def enquire(ctx, args):
        return await ctx.ask("Well?")

    @covey.on("tool_call")
    async def check(ctx, event):
        event.block(await ctx.ask("Why not?"))
"""


@pytest.fixture(autouse=True)
def _effects(install):
    install(EFFECTS)


async def test_a_kill_repeats_no_effect_and_keeps_only_the_question_of_a_call(web, project, model):
    model.script(Calls(call("glob", pattern="*")), Say("ok"))
    session_id = web.call("session.create", cwd=str(project), prompt="go")["sessionId"]

    def command(name, args=""):
        return web.call("session.command", sessionId=session_id, name=name, args=args)["text"]

    def asks():
        return web.call("session.get", sessionId=session_id)["asks"]

    [of_call] = until(asks)
    assert command("send", "quick") == "quick"
    with ThreadPoolExecutor() as pool:
        pool.submit(command, "send", "slow")
        pool.submit(command, "enquire")
        until(lambda: "slow" in (project / "sent").read_text() and len(asks()) == 2)
        web.kill()

    async with Door.open() as door, door.connect() as covey:
        quick = await covey.call(SessionCommand(session_id, "send", "quick"))
        slow = await covey.call(SessionCommand(session_id, "send", "slow"))
        assert quick.text == "quick"
        assert "unknown: it had begun when Covey was interrupted" in slow.text
        assert (project / "sent").read_text() == "quick\nslow\n"

        session = covey.session(session_id)
        [ask] = (await session.summary()).asks
        assert ask.ask_id == of_call["askId"]
        answer = Answer(ask.request.questions[0].id, text="Because.")
        assert await covey.respond(ask.ask_id, Answers([answer]))
        await session.wait_idle()
    assert model.requests[-1].results[0].text.endswith("Because.")


async def test_callers_at_the_same_time_share_one_effect(command, project):
    sending = asyncio.gather(*(command("send", "slow") for _ in range(3)))
    await eventually((project / "sent").exists)
    (project / "go").touch()
    assert await sending == ["slow"] * 3
    assert (project / "sent").read_text() == "slow\n"


async def test_an_effect_that_raised_is_not_run_again(command, project):
    with pytest.raises(CoveyError, match="no route"):
        await command("send", "failing")
    assert "it failed with OSError('no route')" in await command("send", "failing")
    assert (project / "sent").read_text() == "failing\n"
