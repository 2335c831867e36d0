"""What agents may do with worktrees, and the settings that hold in them."""

import pytest

from covey import CoveyError
from covey.host.actor import Actor
from covey.machine.local.project.settings import LocalSettings
from covey.protocol import events as ev
from covey.protocol.asks import Decision
from covey.protocol.methods import worktrees as api
from covey.protocol.methods.folders import FolderTrust
from covey.protocol.methods.sessions import SessionUpdate
from covey.protocol.methods.settings import SettingsGet
from covey.settings.home import Home
from covey.testing import Calls, call
from tests.support import history
from tests.support.cast import last_child, spawn
from tests.support.waiting import first_ask
from tests.worktrees.repositories import commit, git, in_worktree, write


def handle(action):
    return lambda request: Calls(call("worktree", session_id=last_child(request), action=action))


async def results(covey, session):
    return await history(covey, session.id, ev.ToolResult)


async def test_a_lead_reviews_merges_and_discards_with_a_tool_it_gets_late(covey, repository, cast):
    lead = await covey.create(repository, mode="auto")
    cast.role("worker", Calls(call("write", path="new.txt", content="fresh\n")))
    cast.role("lead", spawn("worker", worktree=True))
    await lead.run("lead")
    await lead.wait_idle()
    cast.role("lead", handle("review"), handle("merge"), handle("discard"))
    await lead.run("go on")
    _, review, merge, discard = await results(covey, lead)
    assert "+fresh" in review.text
    assert (merge.state, discard.state) == ("done", "done")
    assert (repository / "new.txt").read_text() == "fresh\n"
    assert git(repository, "branch") == "* main"
    offered = ["worktree" in request.tools for request in cast.requests["lead"]]
    assert offered[:2] == [False, True]


@pytest.mark.parametrize(("mode", "name"), [("auto", ".mcp.json"), ("ask", "a.txt")])
async def test_a_merge_asks_as_an_edit_would(covey, repository, cast, mode, name):
    lead = await covey.create(repository, mode=mode)
    child, folder = await in_worktree(covey, repository, parent_id=lead.id)
    write(folder, {name: "{}", "z.txt": "z"})
    cast.role("lead", Calls(call("worktree", session_id=child.id, action="merge")))
    await lead.prompt("lead")
    ask = await first_ask(lead)
    assert ask.request.target == str(repository / name)
    assert "z.txt" in ask.request.diff
    await covey.respond(ask.ask_id, Decision("allow"))
    await lead.wait_idle()
    assert (repository / name).read_text() == "{}"


async def test_dropping_unmerged_work_asks_and_leaves_a_ref(covey, repository, cast):
    lead = await covey.create(repository, mode="auto")
    child, folder = await in_worktree(covey, repository, parent_id=lead.id)
    write(folder, {"draft": "an hour of work"})
    cast.role("lead", Calls(call("worktree", session_id=child.id, action="discard")))
    await lead.prompt("lead")
    ask = await first_ask(lead)
    assert ask.request.why.endswith("drops work that is not merged: draft.")
    await covey.respond(ask.ask_id, Decision("allow"))
    await lead.wait_idle()
    kept = (await child.summary()).worktree.kept
    assert kept in (await results(covey, lead))[0].text
    assert git(repository, "show", f"{kept}:draft") == "an hour of work"


async def test_a_log_that_tests_left_does_not_make_a_discard_ask(covey, repository, cast):
    commit(repository, {".gitignore": "*.log\nlogs/\n"})
    lead = await covey.create(repository, mode="auto")
    child, folder = await in_worktree(covey, repository, parent_id=lead.id)
    write(folder, {"test.log": "passed", "logs/server.log": "up", "logs/notes.md": "work"})
    with pytest.raises(CoveyError, match="unmerged work"):
        await covey.call(api.WorktreeDiscard(child.id))
    (folder / "logs/notes.md").unlink()
    cast.role("lead", Calls(call("worktree", session_id=child.id, action="discard")))
    await lead.run("lead")
    assert not folder.exists()
    assert git(repository, "show", f"{(await child.summary()).worktree.kept}:test.log") == "passed"


async def test_an_approval_does_not_cover_later_changes(covey, repository, cast):
    lead = await covey.create(repository, mode="ask")
    child, folder = await in_worktree(covey, repository, parent_id=lead.id)
    write(folder, {"a.txt": "shown"})
    cast.role("lead", Calls(call("worktree", session_id=child.id, action="merge")))
    await lead.prompt("lead")
    ask = await first_ask(lead)
    write(folder, {"a.txt": "swapped"})
    await covey.respond(ask.ask_id, Decision("allow"))
    await lead.wait_idle()
    assert "changed meanwhile" in (await results(covey, lead))[0].text
    assert git(repository, "rev-list", "--count", "HEAD") == "1"


async def test_a_script_does_only_what_its_agent_could_without_asking(door, repository):
    async with door.connect() as covey:
        lead = await covey.create(repository, mode="auto")
        stranger = await covey.create(repository)
        child, folder = await in_worktree(covey, repository, parent_id=lead.id)

        async def refusal(request, actor=lead):
            with pytest.raises(CoveyError) as refused:
                await door.host.request(request, Actor(actor.id))
            assert refused.value.code == "forbidden"
            return refused.value.message

        assert "own children" in await refusal(api.WorktreeChanges(child.id), stranger)
        assert "own children" in await refusal(api.WorktreeMerge(child.id), child)
        write(folder, {"fine": "x"})
        merged = await door.host.request(api.WorktreeMerge(child.id), Actor(lead.id))
        assert merged.files == ["fine"]

        write(folder, {".mcp.json": "{}"})
        assert "needs approval" in await refusal(api.WorktreeMerge(child.id))
        write(folder, {"lib/b.txt": "private words"})
        LocalSettings(Home.locate()).rules.add("deny", ["read(lib/**)"], repository)
        assert "denies this" in await refusal(api.WorktreeMerge(child.id))
        patch = await door.host.request(api.WorktreeDiff(child.id), Actor(lead.id))
        assert ".mcp.json" in patch.diff
        assert "private words" not in patch.diff

        assert "needs approval" in await refusal(api.WorktreeDiscard(child.id, force=True))
        await covey.call(SessionUpdate(lead.id, mode="plan"))
        assert "plan mode" in await refusal(api.WorktreeDiscard(child.id, force=True))
        assert (await child.summary()).mode == "plan"


@pytest.mark.parametrize("kind", ["relative", "absolute", "project"])
async def test_a_denial_holds_in_the_checkout_and_its_worktrees(covey, repository, cast, kind):
    if kind == "project":
        write(repository, {".covey/rules.toml": 'deny = ["read(lib/**)"]'})
    else:
        pattern = "lib/**" if kind == "relative" else f"{repository}/lib/**"
        LocalSettings(Home.locate()).rules.add("deny", [f"read({pattern})"], repository)
    lead = await covey.create(repository)
    child, folder = await in_worktree(covey, repository, parent_id=lead.id)
    for session in (lead, child):
        reads = [call("read", path=str(root / "lib/b.txt")) for root in (repository, folder)]
        cast.role("idler", Calls(*reads))
        await session.run("idler")
        assert [result.state for result in await results(covey, session)] == ["denied"] * 2


async def test_an_allow_rule_opens_the_worktree_and_not_the_checkout(covey, repository, cast):
    LocalSettings(Home.locate()).rules.add("allow", ["edit(lib/**)"], repository)
    session, folder = await in_worktree(covey, repository, mode="ask")
    writes = [
        call("write", path=str(root / "lib/new"), content="x") for root in (folder, repository)
    ]
    cast.role("idler", Calls(*writes))
    await session.prompt("again")
    assert (await first_ask(session)).request.target == str(repository / "lib/new")
    assert (folder / "lib/new").exists()


async def test_a_worktree_has_the_trust_and_settings_of_its_checkout(covey, repository):
    commit(repository, {".covey/config.toml": 'effort = "high"'})
    write(repository, {".covey/config.toml": 'effort = "low"'})
    _, folder = await in_worktree(covey, repository)
    in_home, in_folder = SettingsGet(), SettingsGet(str(folder))
    assert (await covey.call(in_folder)).effort == (await covey.call(in_home)).effort != "low"
    await covey.call(FolderTrust(str(repository)))
    assert (await covey.call(in_folder)).effort == "low"
