"""What a deleted session leaves outside the database."""

import threading
from contextlib import suppress

from covey.testing import Calls, call
from tests.support.waiting import until
from tests.support.web import create, wait_idle


def test_outputs_and_checkpoints_go_after_a_crash_in_mid_deletion(web, home, model, project):
    stubborn = "touch a; trap 'touch stopping' TERM; while true; do sleep 0.01; done"
    model.script(Calls(call("bash", command=stubborn, background=True)), "Started.")
    session_id = create(web, project, prompt="go")
    wait_idle(web, session_id)
    remains = [home.path / "outputs" / session_id, home.path / "checkpoints/sessions" / session_id]

    def delete():
        with suppress(Exception):
            web.call("session.delete", sessionId=session_id)

    threading.Thread(target=delete, daemon=True).start()
    until((project / "stopping").exists)
    web.kill()
    assert all(path.exists() for path in remains)
    web.start()
    until(lambda: not any(path.exists() for path in remains))
