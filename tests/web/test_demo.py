"""`covey demo`, as a visitor meets it."""

import re
import signal
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.support.waiting import until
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
        self.process.wait_for("Sandbox:")
        self.link, self.url = re.search(r"((http://\S+)/\?token=\S+)", self.process.out).group(1, 2)
        return self

    def reply(self, session_id, text):
        queued = self.call("session.prompt", sessionId=session_id, text=text)
        until(lambda: self.call("session.reply", sessionId=session_id, **queued)["reply"])
        return self.call("session.reply", sessionId=session_id, **queued)["reply"]["text"]


def run_tests(folder):
    command = [sys.executable, "-B", "-m", "unittest"]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode


def test_a_visitor_is_answered_approves_a_real_fix_and_leaves_no_trace(cli, home, new_page):
    demo = DemoHost(cli, env={"COVEY_MODEL": "test/own", "OPENAI_API_KEY": "dummy"}).start()
    sample = Path(demo.call("host.describe")["cwd"])
    assert {one["key"] for one in demo.call("provider.list")["providers"]} == {
        "missing",
        "not-needed",
    }
    [long] = [one for one in demo.call("session.list")["sessions"] if "long" in one["title"]]
    assert demo.call("session.history", sessionId=long["sessionId"], limit=100)["hasMore"]

    session_id = demo.call("session.create", cwd=str(sample))["sessionId"]
    # A change of mode reaches the model as a note, which it must not take for a prompt.
    demo.reply(session_id, "thanks")
    demo.call("session.update", sessionId=session_id, mode="ask")
    for prompt, expected in ANSWERS.items():
        assert expected in demo.reply(session_id, prompt), prompt

    lead = demo.call("session.create", cwd=str(sample))["sessionId"]
    demo.reply(lead, "Put a team on it for 2 seconds")
    until(lambda: demo.call("session.get", sessionId=lead)["status"] == "idle")
    assert "Of 50 random bills, 0 came" in str(demo.call("session.history", sessionId=lead))

    demo.call("session.prompt", sessionId=session_id, text="Ask me a question")
    until(lambda: demo.call("session.get", sessionId=session_id)["asks"])

    assert run_tests(sample) == 1
    page = new_page(demo.link)
    expect(page.get_by_text("The model is scripted")).to_be_visible()
    page.get_by_role("link", name="Waiting for its children Get tally ready").click()
    page.get_by_role("button", name="Team of 4").click()
    expect(page.get_by_role("list", name="Members")).to_contain_text("soak.py split 240")
    page.get_by_role("link", name="Waiting for you Fix the failing test").click()
    page.get_by_role("button", name="Allow", exact=True).click()
    expect(page.get_by_text("Fixed, and the tests pass.").first).to_be_visible()
    assert run_tests(sample) == 0

    assert demo.stop(signal.SIGINT) == 130
    assert demo.process.err == ""
    assert not sample.parent.exists()
    assert list(home.path.iterdir()) == [home.config_file]
