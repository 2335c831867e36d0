"""What cannot be undone asks first, and what a script removes unasked comes back."""

import sys

import pytest

from covey.machine.local.policy.policy import Allow, AskFirst, Deny
from covey.machine.needs import RunCommand
from covey.protocol import events as ev
from covey.protocol.asks import Decision
from covey.settings.home import Home
from covey.testing import Calls, call
from tests.policy.test_commands import verdicts
from tests.support import history
from tests.support.waiting import first_ask
from tests.worktrees.repositories import commit, git, in_worktree, write

LARGE = "x" * 5_000_001


@pytest.fixture
def repository(project):
    """Its last commit is not pushed, and nor is that of the branch `draft`."""
    git(project, "init", "-b", "main")
    commit(project, {".gitignore": "data/\nbuild/\nnode_modules/\n", "src/a.py": "a"})
    git(project, "update-ref", "refs/remotes/origin/main", "HEAD")
    git(project, "branch", "merged")
    git(project, "switch", "-c", "draft")
    commit(project, {"draft.txt": "d"})
    git(project, "switch", "main")
    commit(project, {"src/b.py": "b"})
    return project


@pytest.fixture
def crowded(repository):
    """With large files of each kind, a stash, an alias and two repositories inside."""
    commit(repository, {"assets/committed.bin": LARGE, "assets/edited.bin": LARGE})
    write(repository, {"src/a.py": "stashed"})
    git(repository, "stash")
    names = ("data/big one.csv", "build/program", "node_modules/m/big.js", "server.log")
    write(repository, dict.fromkeys((*names, "assets/edited.bin"), LARGE + "y"))
    write(repository, {"data/small.txt": "s", "src/a.pyc": "", ".git/index.lock": ""})
    write(repository, {"release.sh": "make\ngit push --force\n"})
    git(repository, "config", "alias.pf", "push --force")
    git(repository, "init", "inner")
    commit(repository / "inner", {"file": "f"})
    git(repository, "clone", "inner", "clone")
    return repository


async def test_what_cannot_be_undone_asks(judge, crowded):
    commands = [
        *("rm -rf .git", "rm -r -f ./.git/", "/bin/rm -fR .git/objects", "rm .git/refs/heads/*"),
        *("sudo rm -rf .git", "bash -c 'rm -rf .git'", "cd src && rm -rf ../.git", "rm -rf .g*"),
        *("rm -rf .[a-z]*", 'rm -rf "$PWD/.git"', "d=.git; rm -rf $d", "rm -rf {x,.git}"),
        *("rm -rf $(git rev-parse --git-dir)", "(cd src; ls); rm -rf .git", "mv .git /tmp/x"),
        *("find . -name .git -exec rm -rf {} +", "find . -delete", "ls -A | xargs rm -rf"),
        *("rm -rf inner", "rm -rf inner/.git", f"rm -rf {crowded}", r"\rm -rf '.'git"),
        *("git push -f", "git push origin +main", "git push --force-with-lease", "git pf"),
        *("git -C src push -uf origin x", "env A=1 git push --mirror", "git push origin :old"),
        *("git push -d origin old", "git branch -D draft", "git branch -df draft"),
        *("git branch | grep dr | xargs git branch -D", "git branch -M main draft"),
        *("git update-ref -d refs/heads/draft", "git checkout -B draft", "git stash clear"),
        *("git reset --hard origin/main", "git reflog expire --all", "git gc --prune=now"),
        *("rm -rf data", "rm data/*.csv", "cd data; rm *", "git clean -fdx", "git clean -fdXq"),
        *('for f in data/*; do rm "$f"; done', "find data -size +1M -delete", "shred data/b*"),
        *("find data -type f | while read f; do rm $f; done", "rm $(find data -name '*.csv')"),
        *("truncate -s0 data/b*", ": > 'data/big one.csv'", "mv src/a.py data/big*"),
        *("git checkout -- assets", "git reset --hard", "rsync -a --delete src/ data/"),
        *("./release.sh", "bash -e release.sh", "sh <<'END'\ncd src\nrm -rf ../.git\nEND"),
    ]
    assert await verdicts(judge, commands, sandbox=True) == {AskFirst: commands}
    verdict = await judge("rm -rf data", sandbox=True)
    assert "data/big one.csv" in verdict.approval.why
    assert await judge("rm -rf .git data", "full") == Allow("none")
    assert (crowded / "data/big one.csv").exists()


async def test_ordinary_work_does_not_ask(judge, crowded):
    commands = [
        *("rm -rf node_modules build", "rm -rf src", "rm data/small.txt", "rm -f .git/index.lock"),
        *("rm assets/committed.bin", "rm -rf clone", "rm -rf missing /tmp/scratch", "rm -f data"),
        *("find . -name '*.pyc' -delete", "find . -name __pycache__ | xargs rm -rf"),
        *("find . -type d -empty -delete", "cd /tmp/copy && rm -rf .git", "echo rm -rf .git"),
        *('t=$(mktemp -d); ls -A; cd "$t"; rm -rf .git; rm -rf "$t"', "mv data old-data"),
        *("git rebase main", "git rebase -i HEAD~2", "git commit --amend -m 'push -f'"),
        *(
            "git push -u origin main",
            "git push -nf",
            "git branch -d merged",
            "git branch -D merged",
        ),
        *("git branch -d draft", "git merge draft && git branch -D draft", "git branch -M trunk"),
        *("git branch --merged | xargs git branch -D", "git reset --soft HEAD~1", "git stash pop"),
        *("git stash apply && git stash drop", "git checkout -B new", "git checkout draft"),
        *("git checkout -- src", "git restore --staged .", "git clean -fd src", "git clean -nx"),
        *('rm -rf "$PWD/{x,.git}"', f"echo \"$HOME\"'{'{1,2}' * 5000}' > list"),
        *("cat release.sh", "cat > notes <<'END'\nrm -rf .git\nEND"),
        *("git clean -fdX build", "git gc", "make > server.log", "echo x >> 'data/big one.csv'"),
    ]
    assert await verdicts(judge, commands, sandbox=True) == {Allow: commands}


async def test_a_long_loop_is_followed_and_one_past_the_limit_asks(judge, repository):
    def loop(body, last=""):
        return f"for f in {' '.join(f'v{n}' for n in range(800))} {last}; do {body} done"

    losing = await judge(loop("echo x; " * 800 + "rm -rf $f;", ".git"), sandbox=True)
    assert "cannot be undone" in losing.approval.why
    padded = f"echo {'x' * 300_000}; git reset --hard"
    for command in (loop("rm $f; " * 800), "cd x; " * 1000 + "rm x", padded):
        assert "too long to check" in (await judge(command, sandbox=True)).approval.why


@pytest.mark.parametrize(
    "command",
    [
        "cat > new.sh <<'E' && \\\nrm -rf .git\nBODY\nE",
        "cat <<'E'\nBODY\nE\nrm -rf .git",
        "cat <<'E' | sh\nBODY\nE",
        "# write it with <<'E'\nrm -rf .git\ncat <<'E'\nBODY\nE",
        "cat <<'E' && \\\nrm -rf .git\nBODY\nE",
        "echo BODY > data.csv",
        "sh <<'E'\nBODY\nE",
        "echo \"<<'E'\"\nBODY\nrm -rf .git",
    ],
)
async def test_a_command_too_long_to_read_asks_if_it_could_lose_anything(
    judge, repository, command
):
    verdict = await judge(command.replace("BODY", "x" * 300_000), sandbox=True)
    assert "too long to check" in verdict.approval.why


async def test_the_text_of_a_long_file_is_no_loss_and_hides_none(judge, repository):
    heredoc = "<<'END'\n" + "git reset --hard; rm -rf .git\n" * 10_000 + "END"
    assert await judge(f"cat > new.sh {heredoc}", sandbox=True) == Allow("folder")
    write(repository, {"data/large.csv": LARGE})
    for losing in (f"cat > data/large.csv {heredoc}", f"cat > new.sh {heredoc}\nrm -rf .git"):
        assert "cannot be undone" in (await judge(losing, sandbox=True)).approval.why


async def test_only_a_rule_that_names_the_loss_allows_it(judge, repository, rules):
    rules(allow=["bash(git *)", "bash(rm -rf *)", "unsandboxed(git push *)"])
    for need in ("git push -f", "rm -rf .git", RunCommand("git push -f", outside_sandbox=True)):
        assert isinstance(await judge(need, "ask", sandbox=True), AskFirst)
    rules(allow=["bash(git push --force-with-lease *)"])
    assert await judge("git push --force-with-lease origin x", sandbox=True) == Allow("folder")


async def test_deleting_another_sessions_worktree_is_refused(covey, judge, repository, cast):
    _, folder = await in_worktree(covey, repository)
    commands = ["git clean -ffdx", "rm -rf .covey", f"git worktree remove -f {folder.name}"]
    for mode in ("auto", "full"):
        assert await verdicts(judge, commands, mode, sandbox=True) == {Deny: commands}
    assert "Split it up" in (await judge("true; " * 2001 + "rm -rf .covey", "full")).reason
    assert await judge("git clean -fdx", sandbox=True) == Allow("folder")
    branch = git(folder, "branch", "--show-current")
    moving = await judge(f"git checkout -B {branch}", sandbox=True)
    assert "another checkout is on" in moving.approval.why


def python(script):
    return Calls(call("bash", command=f'{sys.executable} -c "import os, shutil; {script}"'))


async def test_history_that_a_script_removes_comes_back(covey, repository, cast):
    before = git(repository, "for-each-ref", "refs/heads")
    draft = git(repository, "rev-parse", "draft")
    purge = "git branch -D draft; git reflog expire --expire=now --all; git gc --prune=now"
    cast.role(
        "worker",
        python("shutil.rmtree('.git', ignore_errors=True)"),
        python("os.system('find .git/objects -type f -delete')"),
        Calls(call("bash", command="git gc && git for-each-ref refs/heads")),
        python(f"os.system('{purge}')"),
    )
    session = await covey.create(repository, mode="auto")
    await session.run("worker")
    wiped, emptied, tidied, purged = await history(covey, session.id, ev.ToolResult)
    assert "put them back" in wiped.text
    assert "put them back" in emptied.text
    assert tidied.text == before
    assert f"kept as refs/covey/kept/{draft[:12]}" in purged.text
    assert git(repository, "show", f"refs/covey/kept/{draft[:12]}:draft.txt") == "d"
    assert git(repository, "status", "--porcelain") == ""
    git(repository, "fsck")
    assert len(await history(covey, session.id, ev.StepWarning)) == 4


async def test_history_that_a_script_overwrites_comes_back(covey, repository, cast):
    each = "for file in .git/objects/??/*; do chmod u+w $file; echo junk | {}; done"
    in_place = each.format("tee $file")
    replaced = each.format("tee new; install new $file")
    cast.role(
        "worker", *(python(f"os.system('{it}')".replace("$", "\\$")) for it in (in_place, replaced))
    )
    session = await covey.create(repository, mode="auto")
    await session.run("worker")
    results = await history(covey, session.id, ev.ToolResult)
    assert ["were overwritten" in result.text for result in results] == [True, True]
    git(repository, "fsck")
    assert git(repository, "show", "draft:draft.txt") == "d"


async def test_what_a_person_removes_or_approves_stays_removed(covey, repository, cast):
    session = await covey.create(repository, mode="auto")
    cast.role("worker", Calls(call("bash", command="touch one")))
    await session.run("worker")
    assert any((Home.locate().path / "git-backups").iterdir())
    git(repository, "branch", "-D", "draft")
    cast.role(
        "worker",
        Calls(call("bash", command="rm -rf .git/objects .git/refs")),
        Calls(call("bash", command="touch two")),
    )
    await session.prompt("again")
    ask = await first_ask(session)
    assert git(repository, "for-each-ref", "refs/covey") == ""
    await covey.respond(ask.ask_id, Decision("allow"))
    await session.wait_idle()
    assert (repository / "two").exists()
    assert not (repository / ".git/refs").exists()
    assert await history(covey, session.id, ev.StepWarning) == []
