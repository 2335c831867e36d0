"""`covey demo` and its script. The test of the first minute looks at it in a browser."""

import asyncio
import re
import signal
from pathlib import Path

from covey.protocol.methods.sessions import SessionHistory, SessionUpdate
from tests.support.web import WebHost

ANSWERS = {
    "Run the tests": "test_no_cent_is_lost",
    "show money.py": "def with_tip",
    "show missing.py": "no file called",
    "What is a waiter? (*[": "tally/money.py",
    "$10 among 3": "$3.34",
    "undo that": "no fix to undo",
    "???": "scripted model",
    "今天天气如何": "演示模型",
}


class DemoHost(WebHost):
    def start(self):
        self.process = self._cli.start("demo", "--no-open", "--port", 0, env=self._env)
        self.process.wait_for("Sandbox:", timeout=90)  # It first plays dozens of turns.
        self.link, self.url = re.search(r"((http://\S+)/\?token=\S+)", self.process.out).group(1, 2)
        return self


async def check_answer(covey, sample, prompt, expected):
    session = await covey.create(sample)
    assert expected in (await session.run(prompt)).text, prompt


async def check_a_note_is_not_taken_for_a_prompt(covey, sample):
    session = await covey.create(sample)
    await session.run("thanks")
    await covey.call(SessionUpdate(session.id, mode="ask"))
    assert "$3.34" in (await session.run("$10 among 3")).text


async def check_team(covey, sample):
    session = await covey.create(sample)
    await session.run("Put a team on it for 2 seconds")
    await session.wait_idle()
    history = await covey.call(SessionHistory(session.id))
    assert any(b"Of 50 random bills, 0 came" in bytes(event.data) for event in history.events)


async def check_question(covey, sample):
    async with covey.events() as frames:
        session = await covey.create(sample, prompt="Ask me a question")
        async for _ in frames:
            summary = await session.summary()
            if summary.asks or summary.status == "idle":
                break
    assert summary.asks


async def check_all(demo, sample):
    """At once, since the model writes at a pace that one can see."""
    async with demo.connect() as covey:
        await asyncio.gather(
            *(check_answer(covey, sample, *exchange) for exchange in ANSWERS.items()),
            check_a_note_is_not_taken_for_a_prompt(covey, sample),
            check_team(covey, sample),
            check_question(covey, sample),
        )


def test_a_visitor_is_answered_without_their_keys_and_leaves_no_trace(cli, home, portal):
    demo = DemoHost(cli, env={"COVEY_MODEL": "test/own", "OPENAI_API_KEY": "dummy"}).start()
    sample = Path(demo.call("host.describe")["cwd"])
    keys = {one["key"] for one in demo.call("provider.list")["providers"]}
    assert keys == {"missing", "not-needed"}
    [long] = [one for one in demo.call("session.list")["sessions"] if "long" in one["title"]]
    assert demo.call("session.history", sessionId=long["sessionId"], limit=100)["hasMore"]

    portal.call(check_all, demo, sample)

    assert demo.stop(signal.SIGINT) == 130
    assert demo.process.err == ""
    assert not sample.parent.exists()
    assert list(home.path.iterdir()) == [home.config_file]
