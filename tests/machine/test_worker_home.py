"""A worker with a home of its own, on the computer of its host."""

import shlex

import pytest

from covey.protocol.events import ToolResult
from covey.testing import Calls, call
from tests.shell.conftest import sandboxed  # noqa: F401
from tests.support import history
from tests.support.cli import EXECUTABLE


@pytest.fixture(params=["inside the host's", "apart"])
def worker_home(request, environment, scratch):
    option = ["--home", str(scratch / "worker")] if request.param == "apart" else []
    environment["COVEY_WORKER"] = shlex.join([str(EXECUTABLE), "worker", *option])


@pytest.mark.usefixtures("worker_home", "sandboxed")
async def test_the_hosts_home_stays_hidden_and_outputs_readable(covey, session, model, home):
    secret = home.path / "note"
    secret.write_text("hush")
    model.script(
        Calls(call("read", path=str(secret))),
        Calls(call("bash", command=f"cat {secret}; seq 100000")),
        "Done.",
    )
    await session.run("Go")
    read, printed = await history(covey, session.id, ToolResult)
    assert read.state == "denied"
    assert "No such file" in printed.text

    (saved,) = home.path.parent.glob(f"**/worker/outputs/{session.id}/*")
    model.script(Calls(call("bash", command=f"tail -n 1 {saved}")), "Done.")
    await session.run("Go on")
    assert (await history(covey, session.id, ToolResult))[-1].text == "100000"


def test_the_home_of_another_covey_is_left_as_it_is(cli, tmp_path):
    (tmp_path / "covey.db").touch()
    (tmp_path / "rules.toml").write_text("deny = []")
    carrier = shlex.join([str(EXECUTABLE), "worker", "--home", str(tmp_path)])
    done = cli("run", "hi", env={"COVEY_WORKER": carrier})
    assert "is the home of another Covey" in done.stderr
    assert (tmp_path / "rules.toml").read_text() == "deny = []"


def test_no_call_runs_under_settings_that_could_not_be_saved(cli, home, model, tmp_path):
    (home.path / "prompts").mkdir()
    (home.path / "prompts/hi.md").write_text("Hi.")
    (tmp_path / "prompts").symlink_to("missing")
    carrier = shlex.join([str(EXECUTABLE), "worker", "--home", str(tmp_path)])
    done = cli("run", "hi", env={"COVEY_WORKER": carrier})
    assert f"cannot write in {tmp_path}" in done.stderr
    assert (done.returncode, model.requests) == (1, [])
