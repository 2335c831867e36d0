from tests.support import until
from tests.support.processes import is_running


def test_after_a_kill_no_server_lives_no_mount_is_starting_and_the_turn_goes_on(
    servers, web, model, project, tmp_path
):
    server = servers.stdio().set("held").set("stubborn")
    idle = web.call("session.create", cwd=str(tmp_path))
    prompted = web.call("session.create", cwd=str(project), prompt="hi")
    assert idle["mounts"][0]["state"] == "starting"
    until(lambda: len(server.pids) == 2)

    web.kill()
    until(lambda: not any(map(is_running, server.pids)))
    server.unset("held")
    model.script("Hello.")
    web.start()

    summary = web.call("session.get", sessionId=idle["sessionId"])
    (mount,) = summary["mounts"]
    assert (mount["state"], mount["retryable"]) == ("failed", True)
    assert (summary["startup"]["stage"], summary["startup"]["retryable"]) == ("mounts", True)
    assert web.call("mcp.reload", sessionId=idle["sessionId"])["mounts"][0]["state"] == "ready"

    until(lambda: web.call("session.get", sessionId=prompted["sessionId"])["status"] == "idle")
    (request,) = model.requests
    assert request.user_texts == ["hi"]
    assert "mcp__s__echo" in request.tools
