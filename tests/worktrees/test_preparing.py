"""What a new worktree is given, and that its programs use its own source."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from covey.protocol.asks import Decision
from covey.protocol.events import ContextNote, StepWarning
from covey.protocol.methods import worktrees as api
from covey.protocol.methods.sessions import SessionCancel, SessionCreate
from covey.testing import Calls, call
from tests.policy.conftest import no_sandbox  # noqa: F401
from tests.support import eventually, history
from tests.support.processes import is_running
from tests.support.waiting import first_ask, until
from tests.support.web import WebHost, create, wait_idle
from tests.worktrees.repositories import commit, git, in_worktree, write


async def test_a_worktree_is_named_filled_and_set_up_once(covey, repository, cast, home):
    commit(repository, {".gitignore": ".env\n*.key\nlocal/\nmade\n"})
    included = "\ufeff.env\r\nlocal/\r\nnotes\r\n"
    write(repository, {".worktreeinclude": included, ".env": "A=1", "local/é x": "", "a.key": ""})
    write(repository, {"notes": "not ignored"})
    setup = 'cat .env "$COVEY_CHECKOUT/notes" >> made; echo ready-$((6 * 7))'
    home.configure(worktree={"setup": setup})

    session, folder = await in_worktree(covey, repository, title="Fix: the ../login, 登录!")
    await session.run("idler")

    branch = f"covey-fix-the-login-登录-{session.id[:8]}"
    assert git(folder, "branch", "--show-current") == branch
    assert (folder / "made").read_text() == "A=1not ignored"
    assert [(folder / name).exists() for name in ("local/é x", "a.key", "notes")] == [1, 0, 0]
    [note] = await history(covey, session.id, ContextNote)
    assert "ready-42" in note.text
    told = cast.requests["idler"][0].system
    assert all(fact in told for fact in (branch, "copies of .env, local/é x", "has run"))
    assert (await covey.call(api.WorktreeChanges(session.id))).left_out == []

    write(folder, {".env": "A=2 and more"})
    assert (await covey.call(api.WorktreeChanges(session.id))).left_out == [".env"]


async def test_a_stopped_set_up_runs_again_and_its_failure_is_told(covey, repository, cast, home):
    setup = "[ -e began.log ] || { touch began.log; sleep 600; }; echo no-compiler >&2; exit 2"
    home.configure(worktree={"setup": setup})
    session = await covey.create(repository, worktree=True, mode="plan")
    await session.prompt("idler")
    await eventually((Path((await session.summary()).cwd) / "began.log").exists)
    await covey.call(SessionCancel(session.id))

    assert (await session.run("idler")).outcome == "completed"

    [warning] = await history(covey, session.id, StepWarning)
    assert "set-up exited with 2" in warning.text
    assert "\nno-compiler" in "".join(cast.heard("idler"))
    assert (await session.summary()).worktree.branch == f"covey-idler-{session.id[:8]}"
    await covey.call(api.WorktreeDiscard(session.id))
    assert git(repository, "branch", "--format=%(refname:short)") == "main"


def test_a_set_up_that_a_kill_cuts_ends_with_covey_and_runs_again(cli, repository, cast, home):
    setup = "echo $$ >> runs.log; [ -e began.log ] || { touch began.log; sleep 600; }"
    home.configure(worktree={"setup": setup})
    web = WebHost(cli).start()
    session_id = create(web, repository, worktree=True, prompt="idler")
    folder = Path(web.call("session.get", sessionId=session_id)["cwd"])
    until((folder / "began.log").exists)
    first = int((folder / "runs.log").read_text())

    web.restart()

    assert wait_idle(web, session_id)["lastOutcome"] == "completed"
    until(lambda: not is_running(first))
    assert len((folder / "runs.log").read_text().split()) == 2
    [request] = cast.requests["idler"]
    assert "".join(request.user_texts).count("set-up succeeded") == 1


@pytest.mark.parametrize("answer", ["allow", "deny"])
async def test_without_a_sandbox_the_set_up_asks(
    no_sandbox,  # noqa: F811
    covey,
    repository,
    cast,
    home,
    answer,
):
    home.configure(worktree={"setup": "touch made.log"})
    session = await covey.create(repository, worktree=True, mode="auto", prompt="idler")

    ask = await first_ask(session)
    assert "no sandbox" in ask.request.why
    await covey.respond(ask.ask_id, Decision(answer))
    await session.wait_idle()

    assert Path((await session.summary()).cwd, "made.log").exists() == (answer == "allow")
    assert ("was not run" in cast.requests["idler"][0].system) == (answer == "deny")


@pytest.mark.parametrize("place", ["project/.venv", "elsewhere"])
async def test_a_worktree_imports_its_own_source(covey, repository, cast, place):
    packages = ("src/by_path/__init__.py", "flat/by_hook/__init__.py", "lib/by_variable.py")
    commit(repository, {**dict.fromkeys(packages, ""), "pkgs/ui/index.js": ""})
    commit(repository, {".gitignore": ".venv\nnode_modules/\n__pycache__\n"})
    venv = repository / ".venv" if place == "project/.venv" else repository.parent / place
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [site] = venv.glob("lib/*/site-packages")
    hook = f"MAPPING = {{'by_hook': '{repository}/flat/by_hook'}}"
    write(site, {"a.pth": f"{repository}/src\n", "__editable___b_finder.py": hook, "dep.py": ""})
    (repository / "node_modules/@us").mkdir(parents=True)
    (repository / "node_modules/@us/ui").symlink_to("../../pkgs/ui")
    shell = os.environ | {
        "PATH": f"{venv}/bin:{os.environ['PATH']}",
        "VIRTUAL_ENV": str(venv),
        "PYTHONPATH": f"{repository}/lib",
    }
    names = "by_path, by_hook, by_variable"
    code = f"import dep, {names}; [print(each.__file__) for each in ({names})]"
    command = f"python -c '{code}'; realpath node_modules/@us/ui/index.js"
    cast.role("tester", Calls(call("bash", command=command)), "Done.")

    created = await covey.call(SessionCreate(str(repository), worktree=True, env=shell))
    await covey.session(created.session_id).run("tester")

    found = cast.requests["tester"][-1].results[-1].text.splitlines()
    assert found == [f"{created.cwd}/{name}" for name in (*packages, "pkgs/ui/index.js")]
