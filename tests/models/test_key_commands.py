"""A key that a command prints is as secret as any other."""

from covey.protocol.events import StepRetry, ToolResult
from covey.testing import Calls, HttpError, Say, StreamError, call
from tests.support import history

KEY = "c0mmand-Hv7Tq2Wn5Xz8Lb"


async def test_the_key_is_masked_in_outputs_and_in_the_providers_errors(
    covey, session, model, home, project
):
    (project / "vault").write_text(KEY)
    home.provider(api_key_command=["cat", str(project / "vault")])
    home.configure(retry={"first_delay": 0})
    model.rules.key = KEY
    model.script(
        Calls(call("read", path="vault"), call("grep", pattern="c0mm")),
        HttpError(503, f"No room for {KEY}"),
        Say("Half", StreamError(f"No room for {KEY}")),
        "Done.",
    )

    assert (await session.run("Go")).outcome == "completed"

    results = await history(covey, session.id, ToolResult)
    assert ["[masked-secret:api_key]" in each.text for each in results] == [True, True]
    retries = await history(covey, session.id, StepRetry)
    assert ["No room for [key]" in each.cause for each in retries] == [True, True]
    stored = b"".join(file.read_bytes() for file in home.path.glob("*.db*"))
    assert stored
    assert KEY.encode() not in stored + b"".join(request.raw for request in model.requests)
