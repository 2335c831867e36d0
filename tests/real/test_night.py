"""A team on a real model gets through an outage, and through a crash during that outage."""

import time

import pytest

from tests.real.llama import LlamaServer
from tests.support import until
from tests.support.web import WebHost, create

pytestmark = pytest.mark.real

OUTAGE_SECONDS = 120
PATIENCE_SECONDS = 900
FILES = {"lead.txt": "go", "one.txt": "red", "two.txt": "blue", "three.txt": "hi"}


@pytest.fixture
def llama(components, scratch):
    """A server of this test's own, since it is killed."""
    server = LlamaServer(components, scratch)
    try:
        server.start()
        yield server
    finally:
        server.kill()


def task(name):
    return f"create {name} containing {FILES[name]}, then read it back"


def test_a_team_and_its_goal_outlast_an_outage_and_a_kill(llama, home, cli, project):
    home.configure(model="test/tiny", mode=None, retry=None)
    home.provider(base_url=f"{llama.origin}/v1", context_window=8192)
    web = WebHost(cli).start()

    def team():
        time.sleep(0.5)  # the model needs the processor more
        return web.call("session.list")["sessions"]

    def waits():
        at_work = {it["sessionId"]: it["wait"] for it in team() if it["status"] != "idle"}
        return all(at_work.values()) and at_work

    lead = create(web, project)
    for name in list(FILES)[1:]:
        create(web, project, parentId=lead, prompt=task(name))
    web.call("goal.set", sessionId=lead, text=task("lead.txt"), check="grep go lead.txt")
    until(lambda: any(project.glob("*.txt")), PATIENCE_SECONDS)

    llama.kill()
    back_at = time.monotonic() + OUTAGE_SECONDS
    before = until(waits)
    web.restart()
    time.sleep(back_at - time.monotonic())
    after = until(waits)
    assert len(before) == len(FILES)
    for session_id, wait in after.items():
        assert (wait["reason"], wait["since"]) == ("outage", before[session_id]["since"])
    llama.start()

    until(lambda: all(it["status"] == "idle" for it in team()), PATIENCE_SECONDS)
    assert [it["lastOutcome"] for it in team()] == ["completed"] * len(FILES)
    assert web.call("session.get", sessionId=lead)["goal"]["state"] == "met"
    assert {name: (project / name).read_text().strip() for name in FILES} == FILES
    for session_id in before:
        events = web.call("session.log", sessionId=session_id)["events"]
        results = [event["data"] for event in events if event["type"] == "tool/result"]
        assert [result["state"] for result in results if result["name"] == "write"] == ["done"]
