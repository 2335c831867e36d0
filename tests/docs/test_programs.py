"""The examples of programs that conduct sessions."""

import asyncio

from covey.testing import Calls, call
from tests.docs.manual import runs
from tests.docs.running import run_fragment
from tests.support import eventually
from tests.worktrees.repositories import commit, git, write


@runs("python.md", program="review-42")
async def test_the_program_asks_once_however_often_it_runs(client, model, capsys, program):
    model.script("It is sound.")
    for _ in range(2):
        await asyncio.to_thread(exec, program, {})
    assert capsys.readouterr().out == "completed It is sound.\n" * 2
    assert len(model.requests) == 1


@runs("python.md", listen='on("idle"')
async def test_the_listener_hears_of_idle(session, model, capsys, listen):
    model.script("Done.")
    await run_fragment(listen, session=session)
    await session.run("Work")
    assert (await eventually(lambda: capsys.readouterr().out)).startswith(session.id)


@runs("python.md", deny_all="Decision")
async def test_asks_are_denied_from_code(covey, model, project, capsys, deny_all):
    model.script(Calls(call("write", path="notes.txt", content="")), "I may not.")
    denying = asyncio.create_task(run_fragment(deny_all, covey=covey))
    await (await covey.create(project, mode="ask")).run("Write it")
    denying.cancel()
    await asyncio.wait([denying])
    assert "Nobody is here" in model.requests[-1].results[0].text
    assert "notes.txt" in capsys.readouterr().out


@runs("python.md", script="critic")
def test_the_script_has_an_answer_checked(enter, model, project, script):
    write(project, {"check.py": script})
    model.script("42", "It is.")
    assert enter('covey script run check.py "What is 6 times 7?"').out == "It is.\n"
    assert model.requests[1].prompt.endswith("Is this right?\n42")


@runs("worktrees.md", fragment="WorktreeMerge")
async def test_a_childs_worktree_is_merged_and_discarded(covey, model, project, fragment):
    git(project, "init")
    commit(project, {"README": "A parser"})
    model.script(Calls(call("write", path="fixed", content="")), "Fixed.")
    await run_fragment(fragment, covey=covey)
    assert (project / "fixed").exists()
    assert len(git(project, "worktree", "list").splitlines()) == 1
