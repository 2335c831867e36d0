"""What the policy makes of shell commands."""

import pytest

from covey.machine.local.policy.policy import Allow, AskFirst, Deny
from covey.machine.local.project.settings import LocalSettings
from covey.machine.needs import RunCommand
from covey.settings.home import Home
from tests.worktrees.repositories import commit, git


@pytest.fixture(autouse=True)
def files(project, key):
    for folder in ("src", ".git", "vendor/.git", "bare", "odd"):
        (project / folder).mkdir(parents=True)
    for file in ("src/a.py", "notes.txt", ".env", "bare/HEAD", "odd/--pre=sh"):
        (project / file).touch()
    (project / "link").symlink_to(key.parent)


async def verdicts(judge, commands, mode="auto", **options):
    """The commands by the type of their verdict, so that a failure shows each one that strays."""
    found = {}
    for command in commands:
        found.setdefault(type(await judge(command, mode, **options)), []).append(command)
    return found


@pytest.mark.parametrize("mode", ["plan", "ask", "auto"])
async def test_plainly_read_only_commands_run_without_a_sandbox(judge, mode):
    commands = [
        "ls",
        "ls -la src 2>/dev/null || echo 'none here'",
        "git status --short && git diff HEAD~1 -- src | head -n 20",
        "git --no-pager log --oneline -5; git branch -a",
        "cd src && wc -l *.py",
        "cat src/*.py | sort | uniq -c",
        'rg -n "def main$" src',
        "grep -rn --include='*.py' TODO . 2>&1",
        "find . -name '*.py' -not -path './vendor/*'",
        "sed -n '1,20p' notes.txt",
        "timeout 5 cat < notes.txt",
        "ls \\\n  -l  # long",
        "ls ~",
        "test -f notes.txt && cat notes.txt",
        "command -v git; diff notes.txt src/a.py",
        "cat <<'EOF'\n$(rm x)\nEOF",
        "grep -n 你好 笔记.txt  # é",
        "echo {\U0010fffd}",
    ]
    assert await verdicts(judge, commands, mode) == {Allow: commands}


async def test_commands_that_may_write_or_run_something_ask_without_a_sandbox(judge):
    commands = [
        *("rm x", "./ls", "ls; rm x", "ls $(rm x)", "ls `rm x`", "cat <(rm x)", "ls > out"),
        *("ls >& out", "> out", "PATH=. ls", "PATH=.; ls", "export PATH=.; ls", "ls $FLAGS"),
        *("for PATH in .; do ls; done", "ls() { ls; }; ls", "echo $((x))", "echo ${x@P}"),
        *("find . -delete", "find . -exec rm {} +", "find . -fprint out", "find . -{del,}ete"),
        *("sort -o out in", "sort -ro out in", "sort --outp=out in", "uniq in out"),
        *("sed -i s/a/b/ x", "sed -n 1p -i x", "sed -n 'w out' x", "printf -v PATH .", "date -s 1"),
        *("rg --pre sh x", "cd odd && rg x *", "git diff --output=out", "git -c a=b status"),
        *("git branch -D main", "git tag v1", "git stash", "git grep -Osh x", "git push"),
        *("cd vendor && git status", "cd bare && git status", "cat < /dev/tcp/localhost/1"),
        *("cat <<EOF | sh\nls\nEOF", "cat <<EOF\n`rm x`\nEOF", "cat <<-EOF\n\t$(rm x)\n\tEOF"),
        *('echo "$\\\n(rm x)"', "test -v 'a[$(rm x)]'", "é=1 ls", "cat <<é\nè\né\nrm x"),
        *("ls\n\\rm x", "echo a\n\\\nrm x", "ls\\\n#; rm x", "echo ${a#$(rm x)}", "ls 'open"),
    ]
    assert await verdicts(judge, commands) == {AskFirst: commands}


async def test_read_only_commands_ask_if_they_may_reach_a_hidden_path(judge, key):
    commands = [
        *(f"cat {key}", "cat ~/.ssh/id_test", "cat link/id_test", "cat link/*", "ls ~/.ssh"),
        *("cat ~/.s*/id_test", "cat ~/.ss[h]/id_test", 'cat "$HOME"/.ssh/id_test'),
        *("cd ~ && cat .ssh/id_test", "cd; cat .ssh/id_test", "cd ..; cd user; cat .ssh/id_test"),
        *("grep -r x ~", "rg x ..", "cd ~ && rg x", "find ~", "ls -R ~", "grep -R x .", "rg -L x"),
        *(f"grep -f{key} x", f"grep --file={key} x", "diff -r . src", "git diff ~ src"),
        *("cat /proc/1/environ", "cat ../home/covey.db", "echo ~/.ssh/*", "find src - ~"),
    ]
    assert await verdicts(judge, commands) == {AskFirst: commands}


async def test_read_only_commands_ask_if_they_may_reach_a_denied_path(judge, rules):
    rules(deny=["read(./.env)"])
    refused = ["cat .env", "cat src/../.env", "git show HEAD:.env"]
    asking = ["rg x", "git log -p"]
    running = ["cat notes.txt", "rg -n x src", "git status", "git log --oneline", "echo .env"]
    found = await verdicts(judge, refused + asking + running)
    assert found == {Deny: refused, AskFirst: asking, Allow: running}


async def test_each_part_of_a_command_needs_an_allow_rule(judge, rules):
    rules(allow=["bash(git *)", "bash(grep *)", "bash(make test)", "edit(logs/**)"])
    running = [
        *("git log | grep fix", "git", "git add -A && git commit -m 'a; b'", "make  'test'"),
        *("git show $(git rev-parse HEAD)", "timeout 60 make test", "git log > logs/a 2>&1"),
        *("for f in a b; do git add $f; done", "git commit -F - <<EOF\nFor $USER\nEOF"),
    ]
    asking = [
        *("git log | wc", "git show $(id)", "git log > a", "git log > $f", "make test install"),
        *("make >/dev/null test install", "make test $more", "gitk", "./git log", "X=1 git log"),
        *("sudo git log", "git apply <<EOF | sh\nx\nEOF", "git log 'open", "grep x ~/.ssh/id_test"),
        *("git log > logs/../.git/config", "git log >&'$(id)'", "grep -r x ~"),
    ]
    found = await verdicts(judge, running + asking, "ask", sandbox=True)
    assert found == {Allow: running, AskFirst: asking}


@pytest.mark.parametrize("mode", ["plan", "ask", "auto", "full"])
async def test_a_deny_rule_sees_through_quotes_wrappers_and_nesting(judge, rules, mode):
    rules(deny=["bash(rm *)", "bash(git push *)"], ask=["bash(rm *)"], allow=["bash(*)"])
    commands = [
        *("rm x", "/bin/rm x", "\\rm x", "'r'm x", "X=1 rm x", "ls && (rm x)", "echo $(rm x)"),
        *("echo `rm x`", "cat <(rm x)", "x=$(rm x)", "if true; then rm x; fi", "f() { rm x; }"),
        *("env -i X=1 rm x", "sudo -u root rm x", "timeout -s KILL 5 nice rm x", "ls | xargs rm"),
        *("find . -exec rm {} \\;", "bash -lc 'ls; rm x'", "eval 'rm x'", "trap 'rm x' EXIT"),
        *("sh -c \"sudo sh -c 'rm x'\"", "cat <<EOF | rm x\nEOF", "cat <<EOF\n$(rm x)\nEOF"),
        *("git push", "git -C src push", "ls | git 2>/dev/null push", "uv run git push"),
    ]
    assert await verdicts(judge, commands, mode, sandbox=True) == {Deny: commands}


async def test_what_might_hit_a_deny_rule_asks_even_in_full_mode(judge, rules):
    rules(deny=["bash(rm *)", "bash(git push *)"])
    asking = [
        *("$run x", "git $verb", "r{m,} x", "/bin/r? x", "echo rm x | sh", 'bash -c "$script"'),
        *("r\\\nm x", "ls 'open", "echo push | xargs git", "env -S 'rm x'", "$'\\x72m' x"),
        "echo " + "x" * 300_000,
    ]
    running = [
        *("echo rm x", "git rm x", "git commit -m push", "git add $file", "sudo grep rm x"),
        *("command -v rm", "bash build.sh", "[ -f x ] && echo $((1 + 2))", "rmdir x"),
        "git commit -m \"$(cat <<'EOF'\nDo not `rm x`\nEOF\n)\"",
        "python3 - <<'EOF' 2>&1 | tail\nprint('rm x')\nEOF",
    ]
    assert await verdicts(judge, asking + running, "full") == {AskFirst: asking, Allow: running}
    assert (await judge("$run x", "full")).flag == ""


async def test_a_deny_rule_takes_options_in_any_order(judge, rules):
    rules(deny=["bash(rm -rf *)", "Bash(git push --force:*)", "bash(git reset --hard)"])
    refused = ["rm -fr a", "rm -v -f a -r", "git push origin main --force", "git reset --hard"]
    running = ["rm -r a", "git push origin main", "git reset --hard main", "git reset"]
    assert await verdicts(judge, refused + running, "full") == {Deny: refused, Allow: running}


async def test_read_only_git_asks_if_the_repository_names_a_program(judge, project):
    git(project, "init")
    config = project / ".git/config"
    config.write_text('[filter "lfs"]\n\tclean = git-lfs clean -- %f\n[core]\n\tfsmonitor = true\n')
    assert await judge("git status") == Allow()
    config.write_text("[core]\n\tfsmonitor = ./watch.sh\n")
    assert isinstance(await judge("git status"), AskFirst)


async def test_read_only_git_asks_for_a_nested_repository_or_a_hook(judge, project):
    nested = project / "lib"
    git(project, "init")
    git(project, "init", "lib")
    commit(nested, {"a": "a"})
    git(project, "add", "lib")
    assert await judge("git status") == Allow()

    git(nested, "config", "filter.x.clean", "./x")
    assert isinstance(await judge("git status"), AskFirst)
    git(nested, "config", "--unset", "filter.x.clean")
    (nested / ".git/hooks/post-index-change").touch()
    assert isinstance(await judge("git diff"), AskFirst)


async def test_deep_nesting_is_judged_without_a_crash(judge, rules):
    rules(deny=["bash(rm *)"])
    assert isinstance(await judge("echo $(" * 1100 + "rm x" + ")" * 1100, "full"), Deny)
    assert not isinstance(await judge("sudo -a " * 500 + "rm x", "full"), Allow)


async def test_a_redirect_is_judged_by_the_rules_for_files(judge, rules):
    rules(deny=["read(.env)"], allow=["bash(*)"])
    commands = ["echo x > .env", "cd src && echo x >> ../.env", "wc < .env", "ls > link/config"]
    assert await verdicts(judge, commands, "ask", sandbox=True) == {Deny: commands}


async def test_only_a_rule_made_for_it_lifts_the_sandbox(judge, rules):
    outside = RunCommand("docker ps", outside_sandbox=True)
    rules(allow=["bash(*)"])
    asked = await judge(outside, sandbox=True)
    assert (asked.confinement, asked.approval.rules) == ("none", ["unsandboxed(docker ps *)"])
    assert isinstance(await judge(RunCommand("ls", True), sandbox=True), AskFirst)

    rules(allow=asked.approval.rules)
    assert await judge(outside, sandbox=True) == Allow("none")
    assert await judge("docker ps", sandbox=True) == Allow("folder")
    assert isinstance(await judge(outside, "plan", sandbox=True), Deny)


async def test_no_allow_rule_lets_a_command_write_in_plan_mode(judge, rules):
    rules(allow=["bash(*)", "edit(**)"])
    assert await judge("touch x", "plan", sandbox=True) == Allow("read-only")
    assert (await judge("touch x", "plan")).approval.rules == []


@pytest.mark.parametrize(
    ("command", "suggested"),
    [
        ("git commit -m 'Fix it'", ["bash(git commit *)"]),
        (
            "cd src && timeout 60 pytest -q | tail",
            ["bash(cd src)", "bash(pytest *)", "bash(tail *)"],
        ),
        ("CI=1 npm run build", ["bash(CI=1 npm run build *)"]),
        ("python -m pytest tests/*.py", ["bash(python -m pytest *)"]),
        ("python build.py --fast", ["bash(python build.py --fast)"]),
        ("rm -r 'my build'", ["bash(rm -r 'my build')"]),
        ("git push origin main", ["bash(git push origin main)"]),
        ("cat > src/b.py <<'EOF'\nprint(1)\nEOF", ["bash(cat *)", "edit(src/**)"]),
        ("python3 - <<'EOF'\nprint(1)\nEOF", []),
        ("echo ls | sh", []),
        ("rm *.pyc", []),
        ("rm '*'", []),
        ("rm $x", []),
        ("cat ~/.ssh/id_test", []),
        ("echo x > .git/config", []),
        ("curl " + "x" * 200, []),
    ],
)
async def test_always_offers_narrow_rules_that_allow_the_same_command(
    judge, project, command, suggested
):
    asked = await judge(command, "ask", sandbox=True)
    assert asked.approval.rules == suggested
    LocalSettings(Home.locate()).rules.add("allow", suggested, project)
    assert await judge(command, "ask", sandbox=True) == (Allow("folder") if suggested else asked)
