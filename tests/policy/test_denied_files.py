"""Deny rules for files bind commands, whether or not a sandbox holds them."""

import asyncio
import os
import sys
from itertools import chain

import pytest

from covey import Client
from covey.machine.local.policy import denied_files, path_search
from covey.machine.local.policy.policy import Allow, AskFirst, Deny
from covey.machine.needs import ReadPath, UseTool
from covey.protocol.asks import Decision
from covey.protocol.events import ToolResult, UserMessage
from covey.protocol.goals import GoalChecked
from covey.protocol.methods.goals import GoalSet
from covey.testing import Calls, Say, call
from tests.shell.conftest import git, git_identity, sandboxed  # noqa: F401
from tests.support import eventually, history
from tests.support.waiting import first_ask

SECRET = "only for the user's eyes"

patches_the_machine = pytest.mark.skipif(
    "config.option.worker", reason="The patch would not reach the worker's process."
)


@pytest.fixture
def save(project):
    def write(files):
        for name, text in files.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(text)

    return write


@pytest.fixture
async def run(sandboxed, model, project):  # noqa: F811
    """`await run(*commands)` gives the results of a turn in which nobody can be asked."""
    async with Client.embedded(can_ask=False) as client:

        async def turn(*commands, mode="auto", folder=project, **options):
            session = await client.create(folder, mode=mode)
            calls = [call("bash", command=command, **options) for command in commands]
            model.script(Calls(*calls), Say("done"))
            await session.run("Go.")
            return await history(client, session.id, ToolResult)

        yield turn


@pytest.fixture
def repository(git, project, save):  # noqa: F811
    """`main` and `same` differ in a.txt, and `main` and `newer` also in x.lock."""

    def commit(files):
        save(files)
        git(project, "add", "-A")
        git(project, "commit", "-qm", "Change")

    git(project, "init", "-qb", "main")
    commit({"a.txt": "1", "x.lock": "1", "keys/a": SECRET, "keys/b": SECRET, "prod.key": SECRET})
    git(project, "switch", "-qc", "same")
    commit({"a.txt": "2"})
    git(project, "switch", "-qc", "newer")
    commit({"x.lock": "2"})
    git(project, "switch", "-q", "main")
    return lambda *arguments: git(project, *arguments).strip()


@pytest.mark.parametrize(
    ("mode", "options"), [("auto", {}), ("full", {}), ("auto", {"outside_sandbox": True})]
)
async def test_no_program_reaches_a_denied_file(run, rules, save, project, mode, options):
    rules(deny=["read(*.key)", "Read(./conf/private)", "edit(*.lock)"], allow=["unsandboxed(*)"])
    save({"a/b.key": SECRET, "conf/private/a": SECRET, "x.lock": "kept", "open": "eyes"})
    save({"node_modules/a/public.key": "of a library"})
    (project / "link").symlink_to("a/b.key")
    read, changed, moved, again, library = await run(
        'for f in link a/b.key conf/private/a open; do cat "$f"; done',
        'for f in x.lock a/b.key; do echo gone | tee "$f"; rm -f "$f"; done',
        'f=conf; mv "$f" elsewhere',
        "sh -c 'cat */private/a'",
        'f=node_modules/a/public.key; cat "$f"',
        mode=mode,
        **options,
    )
    assert "eyes" in read.text
    assert SECRET not in read.text + again.text
    assert "rule edit(*.lock) denies" in changed.text
    assert [(project / name).read_text() for name in ("x.lock", "a/b.key")] == ["kept", SECRET]
    assert (moved.state, library.text) == ("failed", "of a library")


async def test_a_program_cannot_leave_a_new_denied_file(run, rules, save, project):
    rules(deny=["edit(*.lock)"])
    save({"make.py": "for name in 'new.lock', 'fine.txt':\n    open(name, 'w').write('x')\n"})
    (result,) = await run(f"{sys.executable} -IS make.py")
    assert (result.state, "edit(*.lock) denies" in result.text) == ("failed", True)
    assert sorted(path.name for path in project.iterdir()) == ["fine.txt", "make.py"]


async def test_a_job_loses_a_denied_file_that_appears_later(run, rules, save, project):
    rules(deny=["read(*.key)"])
    waits = "touch ready; until [ -c late.key ]; do sleep 0.02; done"
    turn = asyncio.create_task(run(f"{waits}; f=late; head $f.k''ey", timeout=20))
    await eventually((project / "ready").exists)
    save({"late.key": SECRET})
    (result,) = await turn
    assert ("Permission denied" in result.text, SECRET in result.text) == (True, False)
    assert (project / "late.key").read_text() == SECRET


async def test_a_rule_opens_nothing_that_the_sandbox_hides(run, rules, project, key):
    rules(deny=[f"edit({project.parent}/**)"])
    (result,) = await run(f'f={key}; cat "$f"; f=new; touch "$f"')
    assert ("PRIVATE" in result.text, (project / "new").exists()) == (False, False)


async def test_jobs_checks_and_scripts_are_bound(sandboxed, covey, model, rules, save, project):  # noqa: F811
    rules(deny=["read(*.key)"])
    peek = "import glob; print(open(glob.glob('*.key')[0]).read())"
    save({"a.key": SECRET, ".covey/scripts/peek.py": peek})
    session = await covey.create(project, mode="full")
    job = call("bash", command='f=a.key; cat "$f"', background=True)
    model.script(Calls(job, call("run_script", path="peek")), *[Say("done")] * 3)
    await session.run("Go.")
    await covey.call(GoalSet(session.id, "Peek", check="cat a.key; true"))
    await session.wait_idle()

    said = [
        it.text
        for kind in (ToolResult, UserMessage)
        for it in await history(covey, session.id, kind)
    ]
    (checked,) = await history(covey, session.id, GoalChecked)
    assert "Permission denied" in checked.output
    assert "PermissionError" in "".join(said)
    assert SECRET not in "".join(said)


async def test_git_works_around_denied_files(run, rules, save, repository):
    rules(deny=["read(*.key)", "read(keys/**)", "edit(*.lock)"])
    save({"a.txt": "3", "my new.key": SECRET, "keys/new": SECRET, "add.sh": "git add -A"})
    indirect, mixed, status, commit, log, text, named = await run(
        "sh add.sh",
        "make; git add -A",
        "git status --short | sort",
        "git add -A && git commit -qm \"$(cat <<'END'\nAll\nEND\n)\" && git show --stat",
        "git log -p; git grep eyes",
        "git log -p --text",
        "git show HEAD:prod.key",
    )
    assert (indirect.state, mixed.state, commit.state) == ("failed", "denied", "done")
    assert sorted(status.text.split("\n")) == [" M a.txt", "?? add.sh"]
    assert repository("diff", "--name-only", "HEAD~", "HEAD").split() == ["a.txt", "add.sh"]
    assert ("Binary file" in log.text, SECRET in log.text) == (True, False)
    assert (text.state, named.state) == ("denied", "denied")
    assert "my new.key" in repository("status", "--short")


async def test_git_shows_no_denied_file_however_it_is_reached(run, rules, repository, project):
    rules(project, deny=["read(./prod.key)"])
    commands = [
        f"git -C {project} show HEAD:prod.key",
        'D=$PWD; git -C "$D" show HEAD:prod.key',
        "git -c color.ui=never cat-file -p HEAD:prod.key",
        f"git --git-dir {project}/.git log -p --text",
        f"git -C {project}/keys blame ../prod.key",
        "git show HEAD:prod.key",
    ]
    results = await run(*commands, folder=project / "keys")
    assert [(it.state, SECRET in it.text) for it in results] == [("denied", False)] * len(commands)
    (other,) = await run(f"git -C {project} show HEAD:a.txt", folder=project / "keys")
    assert other.state == "done"


async def test_git_runs_whole_or_not_at_all(run, rules, save, repository, project):
    rules(deny=["edit(*.lock)"])
    stopped = [
        *("git checkout newer", "git merge newer", "git rebase newer", "git cherry-pick newer"),
        *("git reset --hard newer", "git restore -s newer .", "git rm x.lock", "git pull . newer"),
        *("cd keys && git switch -c mine newer", "make && git switch newer"),
    ]
    for command, result in zip(stopped, await run(*stopped), strict=True):
        assert (result.state, "edit(*.lock)" in result.text) == ("denied", True), command
    assert repository("status", "--short", "--branch") == "## main"

    save({"x.lock": "the user's", "a.txt": "mine"})
    results = await run(
        *("git stash", "git checkout -- .", "git checkout -- a.txt", "git switch -c mine"),
        *("git merge same", "git checkout -", "git reset same"),
    )
    assert [it.state for it in results] == ["denied"] * 2 + ["done"] * 5
    assert (project / "x.lock").read_text() == "the user's"


async def test_git_commits_although_its_folder_is_denied(run, rules, save, repository):
    rules(deny=["Read(./.git/**)"])
    save({"a.txt": "3"})
    peek, _ = await run('f=.git/HEAD; cat "$f"', "git commit -qam Mine")
    assert (peek.state, repository("log", "-1", "--format=%s")) == ("failed", "Mine")


async def test_an_approved_checkout_is_whole(sandboxed, covey, model, rules, repository, project):  # noqa: F811
    rules(deny=["read(*.lock)"])
    session = await covey.create(project)
    model.script(Calls(call("bash", command="git switch newer")), Say("done"))
    await session.prompt("Go.")
    ask = await first_ask(session)
    await covey.respond(ask.ask_id, Decision("allow"))
    await session.wait_idle()
    assert "x.lock" in ask.request.why
    assert repository("status", "--short", "--branch") == "## newer"


async def test_a_worktree_has_the_masks_of_its_checkout(run, rules, repository, project):
    rules(project, deny=["read(./prod.key)"])
    worktree = project / ".covey/worktrees" / ("a" * 16)
    repository("worktree", "add", "-q", worktree, "same")
    for folder in (project, worktree):
        (result,) = await run(f"grep -r eyes {project} --include=prod.key", folder=folder)
        assert (result.text.count("Permission denied"), SECRET in result.text) == (2, False)


async def test_without_a_sandbox_the_text_is_judged(judge, rules, save):
    rules(deny=["read(.env)", "edit(*.lock)", "Read(./build)"], ask=["edit(notes)"])
    save({"app/.env": SECRET, "deps/x.lock": "", "build/a": "", "src/a.py": ""})
    expected = {
        Deny: [
            *("cat app/.env", "cd app && sudo head -1 .env", "cp app/.env a", "source app/.env"),
            *(
                "grep -rn KEY",
                "grep -r KEY app",
                "rg -uu KEY app",
                "tar cf a.tar app",
                "rm -r deps",
            ),
            *("touch y.lock", "echo | tee y.lock", "sed -i s/a/b/ deps/*", "cp deps/x.lock src"),
            *("mv deps old", "dd of=y.lock", "cat build/*", "cat */.e*"),
        ],
        AskFirst: [
            *("node --env-file=app/.env a.js", "python -c \"print(open('app/.env').read())\""),
            *("python - <<END\nopen('y.lock', 'w')\nEND", "touch notes"),
        ],
        Allow: [
            *("npm run build", "make test", "ls -la app", "echo .env >> .gitignore", "rg KEY app"),
            *("grep -r --exclude=.env --exclude-dir=build KEY .", "grep -r KEY src", "find ."),
            *("grep -n .env src/a.py", "cat deps/x.lock", "git commit -m 'Ignore .env'"),
            *("python -c 'print(self.lock)'", "mkdir -p deps"),
        ],
    }
    found = {}
    for command in chain(*expected.values()):
        found.setdefault(type(await judge(command, "full")), []).append(command)
    assert found == expected


async def test_a_denied_link_binds_its_target(judge, rules, save, project):
    rules(deny=["read(.env)"])
    save({"settings/shared": SECRET, "app/open": ""})
    (project / "app/.env").symlink_to("../settings/shared")
    assert isinstance(await judge(ReadPath(project / "settings/shared")), Deny)


async def test_an_mcp_call_that_names_a_denied_file_asks(judge, rules, save):
    rules(deny=["read(.env)"], allow=["mcp__files"])
    save({".env": SECRET, "open": ""})
    for name, expected in ((".env", AskFirst), ("open", Allow)):
        need = UseTool(f'{{"paths": ["{name}"]}}', "")
        assert type(await judge(need, tool="mcp__files__read")) is expected


async def test_sudo_cannot_work_under_masks_and_so_asks(judge, rules, save, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    rules(deny=["read(.env)"])
    assert await judge("sudo make install", "full", sandbox=True) == Allow()
    save({".env": SECRET})
    assert "cannot bind" in (await judge("sudo make install", "full", sandbox=True)).approval.why


@patches_the_machine
async def test_unchanged_folders_are_not_listed_again(run, rules, save, monkeypatch):
    rules(deny=["read(*.key)"])
    save({"a/b/c/open": "", "d/open": ""})
    await run("true")
    listed, real_list = [], path_search._list
    monkeypatch.setattr(path_search, "_SETTLED_NS", 0)
    await run("true")
    monkeypatch.setattr(
        path_search, "_list", lambda *it, **more: listed.append(it[0]) or real_list(*it, **more)
    )
    save({"a/b/c/new.key": SECRET})
    (result,) = await run("find . -name '*.key' | xargs cat")
    assert "Permission denied" in result.text
    assert {os.path.basename(folder) for folder in listed} == {"c"}


@patches_the_machine
async def test_past_the_limit_nothing_runs(run, rules, save, project, monkeypatch):
    monkeypatch.setattr(denied_files, "MAX_MASKS", 2)
    rules(deny=["edit(*.snap)"])
    save({f"{name}.snap": "" for name in "abc"})
    (result,) = await run("touch ran")
    assert "most of them by edit(*.snap)" in result.text
    assert not (project / "ran").exists()
