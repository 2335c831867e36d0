"""Rules for paths and hosts, and rules that are wrong."""

import pytest

from covey.machine.local.policy.policy import Allow, AskFirst, Deny
from covey.machine.local.policy.rules import rule_error
from covey.machine.local.project.rules import LocalRules
from covey.machine.local.project.settings import LocalSettings
from covey.machine.needs import EditFile, FetchUrl, ReadPath, UseTool
from covey.protocol.errors import CoveyError
from covey.settings.home import Home


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        (".env", [".env", "a/b/.env", "../.env"], [".env.example", "env"]),
        ("./.env", [".env"], ["a/.env"]),
        ("*.pem", ["a.pem", "a/.b.pem"], ["a.pem.txt"]),
        ("docs/**", ["docs", "docs/a/b"], ["a/docs/b", "docs2/a"]),
        ("secrets/", ["secrets/a", "a/secrets/b"], ["secrets.txt"]),
        ("src/*/key?", ["src/a/key1"], ["src/a/b/key1", "src/a/key"]),
        ("app/[id]/**", ["app/[id]/page"], ["app/i/page"]),
        ("~/私人/**", ["../user/私人/a"], ["私人/a"]),
    ],
)
async def test_a_denied_path_can_be_neither_read_nor_edited(
    judge, rules, project, pattern, inside, outside
):
    rules(deny=[f"read({pattern})"], allow=["edit(/**)"])
    for name in inside + outside:
        path, expected = (project / name).resolve(), Deny if name in inside else Allow
        assert type(await judge(ReadPath(path), "full")) is expected, name
        assert type(await judge(EditFile(path, ""), "full")) is expected, name


async def test_a_link_widens_a_deny_rule_but_no_allow_rule(judge, rules, project, scratch):
    (project / "docs").symlink_to(scratch / "user")
    edit = EditFile(scratch / "user/a", "")
    rules(allow=["edit(docs/**)"])
    assert isinstance(await judge(edit), AskFirst)
    rules(deny=["edit(docs/**)"])
    assert isinstance(await judge(edit), Deny)


@pytest.mark.parametrize("name", [".git/hooks/pre-commit", ".mcp.json", ".covey/rules.toml"])
async def test_only_a_rule_that_names_a_protected_file_allows_editing_it(
    judge, rules, project, name
):
    edit = EditFile(project / name, "")
    rules(allow=["edit(**)"])
    asked = await judge(edit)
    assert (asked.flag, asked.approval.rules) == ("--mode full", [])
    rules(allow=[f"edit({name})"])
    assert await judge(edit) == Allow()


async def test_no_allow_rule_unhides_a_path_or_lets_plan_mode_edit(judge, rules, project, key):
    rules(allow=["read(~/.ssh/**)", "edit(~/.ssh/**)", "edit(**)"])
    assert isinstance(await judge(ReadPath(key)), Deny)
    assert isinstance(await judge(EditFile(key, "")), Deny)
    assert isinstance(await judge(EditFile(project / "a", ""), "plan"), Deny)


@pytest.mark.parametrize("name", ["a.txt", "docs/a/b.md", "$x/a", "~/a", "a (1).txt", "../out/a"])
async def test_the_rule_offered_for_an_edit_allows_it_and_little_else(judge, project, name):
    edit = EditFile((project / name).resolve(), "")
    LocalSettings(Home.locate()).rules.add(
        "allow", (await judge(edit, "ask")).approval.rules, project
    )
    assert await judge(edit, "ask") == Allow()
    assert isinstance(await judge(EditFile(project / "other" / "a.txt", ""), "ask"), AskFirst)


async def test_fetch_rules_go_by_host_and_port(judge, rules):
    rules(allow=["fetch(localhost:3000)", "fetch([::1])"], deny=["fetch(*.bücher.example)"])
    for url, private, expected in [
        ("http://LOCALHOST:3000/a", True, Allow),
        ("http://[::1]:9/", True, Allow),
        ("http://localhost:3001/", True, AskFirst),
        ("http://localhost:3000@intranet.example/", True, AskFirst),
        ("https://docs.example/", False, Allow),
        ("https://a.xn--bcher-kva.example./", False, Deny),
        ("http://localhost:port/", True, Deny),
    ]:
        assert type(await judge(FetchUrl(url, private), "plan")) is expected, url


async def test_an_ask_rule_beats_an_allow_rule_and_the_mode(judge, rules, project):
    rules(ask=["edit(*.lock)"], allow=["edit(**)"])
    asked = await judge(EditFile(project / "a.lock", "+x"), "full")
    assert (asked.flag, asked.approval.diff, asked.approval.rules) == ("", "+x", [])
    assert "edit(*.lock)" in asked.approval.why


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("git status", "kind(pattern)"),
        ("wirte(a)", "not one of"),
        ("bash()", "empty"),
        ("bash(a | b)", "one command"),
        ("bash(echo 'a)", "quote"),
        ("bash(cat <<EOF\nx\nEOF)", "one line"),
        ("read(*.{pem,key})", "braces"),
        ("read($HOME/a)", "cannot start"),
        ("fetch(https://a.example/b)", "not a URL"),
        (f"bash({'a' * 500})", "limit"),
    ],
)
async def test_a_malformed_rule_is_explained_and_refused(rule, cause):
    assert cause in rule_error(rule)
    settings = LocalSettings(Home.locate())
    with pytest.raises(CoveyError, match="is not valid"):
        await LocalRules(settings).check("allow", {"first": "bash(ls)", "second": rule})


@pytest.mark.parametrize(
    ("denied", "inside", "outside"),
    [
        (["Read(/bin/**)"], ["bin/a"], ["/bin/a", "a/bin/b"]),
        (["Read(//opt/keys)", "read(//opt/more)"], ["/opt/keys/a", "/opt/more"], ["opt/keys"]),
        (["Read(/opt/keys/**)"], ["opt/keys/a", "/opt/keys/a"], ["a/opt/keys/b"]),
        (["Read(secrets/**)"], ["secrets/a", "a/secrets/b"], ["secrets.txt"]),
        (["Grep(a/b/**)"], ["a/b/c"], ["x/a/b/c"]),
        (["Read(*.[pk]ey)", r"Read(./a\*)"], ["a/b.key", "b.pey", "a*"], ["b.hey", "ab"]),
        (["Read(.env*)", "Read(!.env.example)"], [".env", ".env.local"], ["a/.env.example"]),
        (["read(keys/**)", "read(!keys/public)"], ["keys/public"], []),
        (["read(\xa0my\xa0notes\xa0)"], ["my notes", "my\xa0notes"], ["notes"]),
        (["Read"], ["a", "/opt/a"], []),
    ],
)
async def test_paths_in_other_spellings(judge, rules, project, denied, inside, outside):
    rules(deny=denied)
    verdicts = {name: type(await judge(ReadPath(project / name))) for name in inside + outside}
    assert verdicts == dict.fromkeys(inside, Deny) | dict.fromkeys(outside, Allow)


@pytest.mark.parametrize(
    "rule",
    ["Bash(touch:*)", "bash(touch:*)", "bash(touch*)", "bash(touch\xa0*)", "Bash(t*a b)", "Bash"],
)
async def test_each_spelling_of_a_command_denies_it(judge, rules, rule):
    rules(deny=[rule])
    assert isinstance(await judge("ls; touch -a a b", "full"), Deny)
    assert (await judge("ls $x touched", "full") == Allow()) == (rule != "Bash")


async def test_a_tilde_in_a_rule_for_commands_is_the_home(judge, rules):
    rules(deny=["Bash(touch ~/a)"])
    assert isinstance(await judge("touch ~/a", "full"), Deny)


async def test_allow_rules_of_claude_code_grant_no_more_than_there(judge, rules, project):
    rules(allow=["Bash(npm test:*)", "Bash(make b*)", "Write(/docs/**)", "Edit(src/**)", "*"])
    running = ["npm test", "npm test -- a", "make build all", "make b > docs/a", "make b > src/a"]
    asking = ["npm tests", "'npm test' a", "make $b", "make b > /docs/a", "make b > a/src/b"]
    found = {it: type(await judge(it, "ask", sandbox=True)) for it in running + asking}
    assert found == dict.fromkeys(running, Allow) | dict.fromkeys(asking, AskFirst)


async def test_hosts_and_tools_in_claude_codes_spelling(judge, rules):
    rules(deny=["WebFetch(domain:a.example)", "mcp__git", "Agent(model:big*)", "Skill(ship *)"])
    assert isinstance(await judge(FetchUrl("https://a.example/b", False)), Deny)
    for tool, arguments, expected in [
        ("mcp__git__push", "{}", Deny),
        ("mcp__github__push", "{}", Allow),
        ("create_session", '{"model": "bigger"}', Deny),
        ("create_session", '{"model": null}', Allow),
        ("skill", '{"name": "ship"}', Deny),
        ("Skill", '{"skill": "test"}', Allow),
    ]:
        assert type(await judge(UseTool(arguments, ""), "full", tool=tool)) is expected, tool


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("read(a, b)", "several paths"),
        ("read(.env *.pem)", "several paths"),
        ("Read(a) Read(b)", "several paths"),
        ("read(/home/$USER/a)", "variables"),
        (r"read(keys\a)", "with /"),
        ("read(.env\u200b)", "U+200B"),
        ("read(\u201c.env\u201d)", "quotes"),
        ("bash(rm *, mv *)", "several commands"),
        ("bash('rm *')", "quotes"),
        ("bash(git push \u2013force)", "dash"),
        ("Bash(git:* push)", "only at the end"),
        ("Bash(run_in_background:true)", "command itself"),
        ("rm", "not one of"),
    ],
)
async def test_a_deny_rule_that_would_be_void_makes_calls_ask(judge, rules, project, rule, cause):
    rules(deny=[rule])
    for need in ("ls", ReadPath(project / "c"), FetchUrl("https://a.example", False)):
        assert cause in (await judge(need, "full")).approval.why


async def test_saved_rules_hold_only_in_their_folder(judge, project):
    settings = LocalSettings(Home.locate())
    settings.rules.add("allow", ["bash(make)"], project / "below")
    assert isinstance(await judge("make"), AskFirst)
    settings.rules.add("allow", ["bash(make)"], project.parent)
    assert await judge("make") == Allow()
