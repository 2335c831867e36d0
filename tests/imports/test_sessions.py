"""Importing again, and carrying on."""

import asyncio
import shutil

from covey.protocol.methods.imports import ImportList
from covey.protocol.methods.sessions import SessionSearch, SessionUpdate
from covey.protocol.methods.tree import SessionFork
from tests.agents.strings import Puppet
from tests.imports.histories import Claude, Codex


async def states(covey):
    return [each.state for each in (await covey.call(ImportList())).histories]


async def test_a_history_is_imported_once_and_follows_its_file(covey, project, bring_in, said):
    file = Claude(project)
    file.user("Build it")
    file.call("a", "make")
    assert await states(covey) == ["new"]
    both = await asyncio.gather(bring_in(file), bring_in(file))
    assert sorted(report.outcome for report in both) == ["created", "unchanged"]
    assert await states(covey) == ["imported"]
    await covey.call(SessionUpdate(both[0].session.session_id, title="Mine"))
    early = file.path.read_bytes()

    file.result("a", "ok")
    file.say("Built")
    file.write(type="ai-title", aiTitle="Theirs")
    assert await states(covey) == ["changed"]
    report = await bring_in(file)

    assert (report.outcome, report.session.last_outcome) == ("updated", "completed")
    assert (report.session.title, report.session.usage.output_tokens) == ("Mine", 10)
    assert await states(covey) == ["imported"]
    file.path.write_bytes(early)
    assert (await bring_in(file)).outcome == "unchanged"
    assert await said(report) == ["Build it", "Built"]


async def test_a_session_follows_a_rewind_and_keeps_the_old_turn(covey, project, bring_in, said):
    file = Claude(project)
    kept = file.exchange("One", "1")
    file.exchange("A wrong turn", "Wrong")
    await bring_in(file)
    file.exchange("Two", "2", parent=kept)

    assert await said(await bring_in(file)) == ["One", "1", "Two", "2"]
    [hit] = (await covey.call(SessionSearch("wrong turn"))).hits
    assert hit.off_branch


async def test_a_session_that_went_on_here_is_left_alone(covey, project, model, bring_in, said):
    file = Codex(project)
    file.exchange("One", "1")
    session = covey.session((await bring_in(file)).session.session_id)
    model.script("Here")
    await session.run("In Covey")
    file.exchange("In Codex", "There")

    report = await bring_in(file)

    assert report.outcome == "continued"
    assert await said(report) == ["One", "1", "In Covey", "Here"]


async def test_a_fork_of_an_imported_session_runs(covey, project, model, bring_in):
    file = Claude(project)
    file.exchange("One", "1")
    fork = await covey.call(SessionFork((await bring_in(file)).session.session_id))
    model.script("2")
    assert (await covey.session(fork.session_id).run("Two")).text == "2"


async def test_an_installed_agent_carries_on_and_its_new_file_is_not_imported(
    covey, home, scratch, project, bring_in
):
    puppet = Puppet(scratch / "puppet")
    puppet.quirks(modes=["agent-full-access"])
    home.configure(agents={"codex": {"command": puppet.command}})
    file = Codex(project)
    file.exchange("The password is plover", "Noted")
    summary = (await bring_in(file)).session
    puppet.play("plover")

    reply = await covey.session(summary.session_id).run("What was it?")

    assert (summary.agent, reply.text) == ("codex", "plover")
    assert "User: The password is plover" in puppet.prompts[0]
    own = Codex(project, puppet.heard("session/prompt")[0]["sessionId"])
    own.exchange("What was it?", "plover")
    Codex(project, "of-a-deleted-session").exchange(puppet.prompts[0], "plover")
    found = await covey.call(ImportList())
    assert (len(found.histories), found.run_by_covey) == (1, 2)
    assert (await bring_in(own)).outcome == "run-by-covey"


async def test_a_folder_that_is_gone_is_named_when_the_session_goes_on(covey, tmp_path, bring_in):
    file = Claude(tmp_path / "gone")
    file.exchange("One", "1")

    reply = await covey.session((await bring_in(file)).session.session_id).run("Two")

    assert reply.outcome == "failed"
    assert f"{tmp_path / 'gone'} is gone" in reply.error.message


def test_the_command_finds_both_programs_and_makes_no_duplicate(cli, project, tmp_path):
    claude = Claude(project, home=tmp_path / "克劳德")
    claude.exchange("One", "1")
    claude.raw(b"{torn")
    Codex(project, home=tmp_path / "codex").exchange("Two", "2")
    env = {"CLAUDE_CONFIG_DIR": str(tmp_path / "克劳德"), "CODEX_HOME": str(tmp_path / "codex")}

    first, second = cli("sessions", "import", env=env), cli("sessions", "import", env=env)

    assert (first.returncode, len(first.stdout.split())) == (0, 2)
    assert "2 imported" in first.stderr
    assert "skipped: 1" in first.stderr
    assert (second.stdout, second.stderr) == ("", "Sessions: 2 here already.\n")


async def test_the_command_takes_a_folder_of_histories_and_exports(
    cli, inline, project, tmp_path, bring_in
):
    file = Claude(project)
    file.exchange("One", "1")
    session_id = (await bring_in(file)).session.session_id
    await inline("sessions", "export", session_id, "-o", tmp_path / "export.jsonl")
    shutil.copy(file.path, tmp_path / "copy.jsonl")
    Codex(project, home=tmp_path).exchange("Two", "2")
    (tmp_path / "notes.jsonl").write_text('{"note": 1}\n')

    done = cli("sessions", "import", tmp_path, env={"COVEY_HOME": str(project / "other")})
    refused = await inline("sessions", "import", tmp_path / "notes.jsonl")

    assert (done.returncode, len(done.stdout.split())) == (0, 2)
    assert session_id in done.stdout
    assert refused.returncode == 2
    assert "notes.jsonl is not a" in refused.stderr
