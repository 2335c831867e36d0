"""The manual's command lines, and the output that it shows."""

import io
import json
import shlex
import shutil

import pytest

from covey.testing import Calls, HttpError, call
from tests.docs.manual import find, runs, runs_each
from tests.docs.running import bash, masked
from tests.imports.histories import Claude, Codex
from tests.support import until
from tests.support.forge import StandInForge, begin_repository
from tests.worktrees.repositories import commit, git, write


def latest_session(enter):
    return json.loads(enter("covey sessions list --json").out)[0]["sessionId"]


@runs_each([find("README.md", "fix the failing"), find("teams.md", "covey run")])
def test_a_task_reaches_the_model_and_its_answer_is_printed(enter, model, text):
    model.script("Done.")
    assert enter(text).out == "Done.\n"
    assert f'"{model.requests[0].prompt}"' in text


@runs("spending.md", report="--by model", budget="--budget 20")
def test_usage_is_shown_and_a_budget_is_set(enter, model, report, budget):
    model.script("Done.")
    enter("covey run hello")
    assert "test/scripted" in enter(report).out
    assert "of the daily budget of $20.00" in enter(budget).out


@runs("unattended.md", nightly="--worktree", once="--at", goal="@daily", listing="schedule list")
def test_schedules_are_added_and_listed(
    enter, project, background_host, nightly, once, goal, listing
):
    git(project, "init")
    commit(project, {"a.py": ""})
    for command in (nightly, once.replace("2027", "2999"), goal):
        enter(command)
    assert enter(listing).out.count("next: ") == 3


@runs(
    "git.md",
    status="git status",
    committing="git commit",
    opening="pr open",
    showing="pr show",
    adding="forge add",
    listing="forge issues",
    starting="forge start",
)
def test_work_goes_to_a_forge_and_comes_from_it(
    enter,
    model,
    project,
    scratch,
    background_host,
    monkeypatch,
    status,
    committing,
    opening,
    showing,
    adding,
    listing,
    starting,
):
    begin_repository(project)
    with StandInForge(scratch, project) as forge:
        monkeypatch.setattr("sys.stdin", io.StringIO(forge.token))
        enter(adding.replace("https://git.example.com", forge.url))
        forge.open_issue("Tax is wrong", "")
        git(project, "switch", "-c", "tax")
        model.script(
            Calls(call("write", path="a.py", content="")), "Done.", "Add a", "Add a", "Yes."
        )
        enter("covey run hello")
        assert "added      a.py" in enter(status).out
        enter(committing)
        enter(opening)
        assert "#2 Add a (open, into main)" in enter(showing).out
        assert "Tax is wrong" in enter(listing).out
        enter(starting)
        until(lambda: "Fix this, and add a test" in str(model.requests[-1].body))


@runs("README.md", doctor="covey doctor")
def test_the_doctor_says_how_to_get_what_is_missing(enter, home, doctor):
    home.configure(agents={name: {"command": ["missing"]} for name in ("claude", "codex")})
    assert "npm install -g" in enter(doctor).out


@runs("tour.md", key="export ANTHROPIC", doctor="covey doctor", run="covey run")
def test_the_tour_ends_with_a_question_that_changes_nothing(
    enter, home, model, project, environment, key, doctor, run
):
    home.configure(agents={name: {"command": ["missing"]} for name in ("claude", "codex")})
    variable, _, value = key.removeprefix("export ").partition("=")
    environment.update({variable: value, "ANTHROPIC_BASE_URL": model.origin})
    enter(doctor)
    model.script(Calls(call("write", path="notes", content="")), "It is a parser.")
    assert enter(run).out == "It is a parser.\n"
    assert not (project / "notes").exists()


@runs("providers.md", key="export ANTHROPIC", run="covey run")
def test_a_built_in_provider_needs_only_its_key(enter, model, environment, key, run):
    variable, _, model.rules.key = key.removeprefix("export ").partition("=")
    environment.update({variable: model.rules.key, "ANTHROPIC_BASE_URL": model.origin})
    model.script("It is a parser.")
    assert enter(run).out == "It is a parser.\n"
    assert model.requests[0].protocol == "anthropic"


@runs("cli.md", fix="fix the failing", review="git diff", go_on="now update")
def test_a_diff_is_piped_in_and_a_session_goes_on(enter, model, project, fix, go_on, review):
    git(project, "init")
    commit(project, {"a.py": "wrong\n"})
    model.script(Calls(call("edit", path="a.py", old_string="wrong", new_string="right")), "Fixed.")
    model.script("Updated.", "Sound.")
    enter(fix)
    enter(go_on)
    assert model.requests[-1].user_texts == ["fix the failing test", "now update the docs"]
    bash(review)
    assert model.requests[-1].prompt.endswith("-wrong\n+right")
    assert (project / "review.md").read_text() == "Sound.\n"


@runs("cli.md", progress="Attempt 1 failed", header="covey-session")
def test_progress_and_an_export_look_as_shown(enter, home, model, progress, header):
    home.configure(retry={"attempts": None})
    home.provider("local", protocol="openai-chat", base_url=model.base_url)
    model.script(
        HttpError(503, "Busy"), Calls(call("write", path="hello.txt", content="hi\n")), "Done."
    )
    assert masked(enter("covey run -m local/my-model greet").err) == masked(progress)
    export = enter(f"covey sessions export {latest_session(enter)}").out
    assert masked(export.splitlines()[0]) == masked(header)


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
@runs("cli.md", line="| jq")
def test_events_are_filtered_with_jq(home, model, line):
    model.script(Calls(call("grep", pattern="TODO")), "None.")
    assert bash(line) == "grep\n"


@runs("branches.md", tree="← here")
def test_the_tree_looks_as_shown(enter, model, tree):
    model.script("It now uses a lookup table.", "Fixed, but it is slower again.")
    model.script("It now scans each line once.")
    enter("covey run Make the parser faster")
    enter("covey run -c /label tables")
    enter("covey run -c That breaks on emoji")
    enter("covey run -c /branch tables")
    enter("covey run -c /retry")
    assert masked(tree) in masked(enter("covey run -c /tree").out)


@runs("unattended.md", goal="/goal")
def test_a_goal_goes_on_until_its_check_passes(enter, model, project, goal):
    write(project, {"Makefile": "test:\n\ttest -e mended\n"})
    model.script(
        "It does already.", Calls(call("write", path="mended", content="")), "Now it does."
    )
    assert enter(f"covey run {shlex.quote(goal)}").out.endswith("Now it does.\n")
    assert "test -e mended" in model.requests[1].prompt


@runs("worktrees.md", start="--worktree", diff="/worktree diff", merge="/worktree merge")
def test_a_worktree_is_reviewed_and_merged(enter, model, project, start, diff, merge):
    git(project, "init")
    commit(project, {"README": "An uploader"})
    model.script(Calls(call("write", path="retry.py", content="again\n")), "Added.")
    enter(start)
    session_id = latest_session(enter)
    assert "+again" in enter(diff.replace("ID", session_id)).out
    assert not (project / "retry.py").exists()
    enter(merge.replace("ID", session_id))
    assert (project / "retry.py").exists()


@runs("agents.md", everything="everything on", some="backup/")
def test_histories_are_imported(enter, project, everything, some):
    Claude(project).exchange("On this machine", "Yes.")
    Codex(project, home=project / "backup").exchange("In a folder", "Yes.")
    loose = Claude(project, "loose", home=project / "elsewhere")
    loose.exchange("In a file", "Yes.")
    loose.path.rename("chat.jsonl")
    assert len(enter(everything).out.split()) == 1
    assert len(enter(some).out.split()) == 2


@runs("mcp.md", local="add files", remote="add tracker", show="mcp list")
def test_servers_are_added_and_listed(enter, home, local, remote, show):
    enter(local)
    enter(remote)
    servers = json.loads((home.path / "mcp.json").read_text())["mcpServers"]
    assert (servers["files"]["command"], servers["tracker"]["type"]) == ("npx", "http")

    # Listing starts the servers, and those two are on the internet.
    switched_off = {"mcpServers": {"files": {"command": "true", "disabled": True}}}
    (home.path / "mcp.json").write_text(json.dumps(switched_off))
    assert "disabled" in enter(show).out


@runs("permissions.md", trust="covey trust . ", withdraw="--remove")
def test_trust_lets_a_projects_settings_load(enter, model, project, trust, withdraw):
    write(project, {".covey/config.toml": 'model = "test/the-projects"'})
    model.script("One.", "Two.")
    for line in (trust, withdraw):
        enter(line)
        enter("covey run hello")
    assert [request.model for request in model.requests] == ["the-projects", "scripted"]


@runs("remote-access.md", create="--name", show="--list", revoke="--revoke")
def test_a_token_is_made_listed_and_revoked(enter, create, show, revoke):
    token = enter(create).out.strip()
    listed = enter(show).out
    assert "nightly" in listed
    assert token not in listed
    enter(revoke)
    assert enter(show).out == ""


@runs("extensions.md", sizes="async def measure", run="covey run")
def test_an_extension_is_loaded_for_one_run(enter, model, project, sizes, run):
    write(project, {"sizes.py": sizes, "README.md": "hello"})
    model.script(Calls(call("measure", path="README.md")), lambda request: request.results[0].text)
    assert enter(run).out == "5 bytes\n"
