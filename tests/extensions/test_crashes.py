"""Effects and questions, across `kill -9` of the real host."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from covey.protocol.asks import Answer, Answers
from covey.protocol.errors import CoveyError
from covey.testing import Calls, Say, call
from tests.support.waiting import eventually, until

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


def test_a_kill_repeats_no_effect_and_leaves_no_commands_question(web, project):
    session_id = web.call("session.create", cwd=str(project))["sessionId"]

    def command(name, args=""):
        return web.call("session.command", sessionId=session_id, name=name, args=args)["text"]

    def asks():
        return web.call("session.get", sessionId=session_id)["asks"]

    assert command("send", "quick") == "quick"
    with ThreadPoolExecutor() as pool:
        pool.submit(command, "send", "slow")
        pool.submit(command, "enquire")
        until(lambda: "slow" in (project / "sent").read_text() and asks())
        web.restart()
    assert command("send", "quick") == "quick"
    assert "unknown: it had begun when Covey was interrupted" in command("send", "slow")
    assert (project / "sent").read_text() == "quick\nslow\n"
    assert asks() == []


async def test_the_question_of_a_call_outlives_a_kill(web, project, model):
    model.script(Calls(call("glob", pattern="*")), Say("ok"))
    session_id = web.call("session.create", cwd=str(project), prompt="go")["sessionId"]
    [ask] = until(lambda: web.call("session.get", sessionId=session_id)["asks"])
    web.restart()
    async with web.connect() as covey:
        answer = Answer(ask["request"]["questions"][0]["id"], text="Because.")
        assert await covey.respond(ask["askId"], Answers([answer]))
        await covey.session(session_id).wait_idle()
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
