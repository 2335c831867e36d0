"""Scripts that a person runs, and the examples."""

import asyncio
import signal
from pathlib import Path

import pytest

from covey import CoveyError
from covey.protocol.methods.scripts import ScriptList, ScriptReview, ScriptRun
from covey.protocol.methods.sessions import SessionDelete
from covey.protocol.methods.tasks import TaskOutput
from covey.protocol.methods.worktrees import WorktreeMerge
from covey.testing import Calls, Gate, Say, Tokens, call
from tests.support import eventually
from tests.worktrees.repositories import commit, git, in_worktree, write

EXAMPLES = Path(__file__).parents[2] / "examples/scripts"


async def run_script(covey, session, path, *args):
    """Its exit code and its output."""
    task = await covey.call(ScriptRun(session.id, str(path), list(args)))
    await session.wait_idle()
    ended = await covey.call(TaskOutput(session.id, task.task_id))
    return ended.task.exit_code, ended.text.strip()


async def test_what_an_agent_changed_is_shown_first(covey, session, use_tool, script, project):
    file = script("pass")
    assert [each.name for each in (await covey.call(ScriptList(session.id))).scripts] == ["job"]
    assert (await covey.call(ScriptReview(session.id, "job"))).sources == []

    await use_tool(
        "bash", command=f'echo \'open("ran", "w")\' > {file}; touch -d 2001-01-01 {file}'
    )
    await covey.call(SessionDelete(session.id))
    other = await covey.create(project)
    with pytest.raises(CoveyError, match="An agent may have changed"):
        await covey.call(ScriptRun(other.id, "job"))
    review = await covey.call(ScriptReview(other.id, "job"))
    assert [source.text for source in review.sources] == [file.read_text()]

    await covey.call(ScriptRun(other.id, "job", reviewed=review.digest))
    await other.wait_idle()
    assert (project / "ran").exists()
    assert (await covey.call(ScriptReview(other.id, "job"))).sources == []


async def test_an_agents_text_is_shown_also_after_a_copy(covey, session, use_tool, project):
    await use_tool("write", path=".covey/scripts/theirs.py", content="print('theirs')")
    folder = project / ".covey/scripts"
    (folder / "copy.py").write_text((folder / "theirs.py").read_text())
    (folder / "theirs.py").unlink()
    assert len((await covey.call(ScriptReview(session.id, "copy"))).sources) == 1


async def test_each_run_has_its_own_budget_and_may_use_a_subfolder(
    covey, project, home, model, script
):
    home.provider(price={"input": 1_000, "output": 0})
    home.configure(limits={"max_cost": 0.5})
    model.respond(lambda request: Say("done", usage=Tokens(input=1_000, output=0)))
    (project / "part").mkdir()
    script('await (await covey.create("part")).run("work")')
    session = await covey.create(project, mode="auto")
    for _ in range(2):
        await run_script(covey, session, "job")
    assert len(model.requests) == 2


async def test_the_command_shows_an_agents_script_and_exits_as_it_does(cli, use_tool):
    source = "import sys; print('héllo', sys.argv[1:]); sys.exit(7)"
    await use_tool("write", path="a.py", content=source)
    refused = cli("script", "run", "a.py")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert source in refused.stderr
    done = cli("script", "run", "--yes", "a.py", "--flag")
    assert (done.returncode, done.stdout) == (7, "héllo ['--flag']\n")


def test_a_killed_review_is_picked_up_where_it_stood(cli, model):
    gate = Gate()
    held = [Say(gate)]

    def respond(request):
        if "Merge these" in request.user_texts[0]:
            return held.pop() if held else f"merged {request.user_texts[0].count('a defect')}"
        return "a defect"

    model.respond(respond)
    command = ("script", "run", EXAMPLES / "fan_out_review.py", "label", "a.py", "b.py")
    first = cli.start(*command)
    gate.wait_reached()
    first.send_signal(signal.SIGKILL)
    first.wait()
    done = cli(*command)
    assert (done.returncode, done.stdout) == (0, "merged 2\n")
    assert len(model.requests) == 2 + 2


async def test_writing_goes_on_until_it_is_approved_in_the_running_host(cli, door, model):
    model.script("a draft", "Rename it.", "renamed", "Good.\nAPPROVED")
    environment = {"COVEY_URL": door.url, "COVEY_TOKEN": door.token}
    command = ("script", "run", EXAMPLES / "write_and_review.py", "a task")
    done = await asyncio.to_thread(cli, *command, env=environment)
    assert (done.returncode, done.stdout) == (0, "Approved in round 2.\n")
    assert model.requests[2].prompt.endswith("Rename it.")


async def test_its_socket_takes_no_token_of_a_persons_and_signs_nobody_in(door, project, script):
    script("""
        import aiohttp
        own = os.environ["COVEY_TOKEN"]
        socket = aiohttp.UnixConnector(os.environ["COVEY_URL"].removeprefix("unix:"))
        async with aiohttp.ClientSession("http://localhost", connector=socket) as http:
            for path, token in ("/api/events", own), ("/api/events", sys.argv[1]), ("/", own):
                headers = {"Authorization": f"Bearer {token}"}
                async with http.get(path, params={"token": token}, headers=headers) as response:
                    print(response.status, end=" ", file=open("statuses", "a"))
        open("done", "w").close()
    """)
    async with door.connect() as covey:
        session = await covey.create(cwd=project)
        await covey.call(ScriptRun(session.id, "job", [door.token]))
        await eventually((project / "done").exists)
    assert (project / "statuses").read_text() == "200 401 404 "


async def test_compiled_code_that_a_merge_brings_is_shown_too(covey, project, cast, script):
    file = script("import argparse")
    git(project, "init")
    commit(project, {})
    child, folder = await in_worktree(covey, project)
    write(folder, {".covey/scripts/argparse.pyc": "an agent's"})
    await covey.call(WorktreeMerge(child.id))
    (source,) = (await covey.call(ScriptReview((await covey.create(project)).id, "job"))).sources
    assert source.path == str(file.with_name("argparse.pyc"))
    assert "Compiled code" in source.text


async def test_the_best_of_three_is_merged_and_only_once(covey, session, model, project):
    git(project, "init")
    commit(project, {"README": "Start"})
    contents = ["poor", "best", "fair"]

    def respond(request):
        if "Which attempt" in request.user_texts[0]:
            attempts = request.user_texts[0].split("# Attempt ")
            return next(attempt[0] for attempt in attempts if "+best" in attempt)
        return "done" if request.results else Calls(call("write", path="a", content=contents.pop()))

    model.respond(respond)
    example = EXAMPLES / "best_of_three.py"
    exit_code, output = await run_script(covey, session, example, "a task")
    assert exit_code == 0, output
    assert (project / "a").read_text() == "best"
    assert "merged already" in (await run_script(covey, session, example, "a task"))[1]
