"""The team view, goals, scripts and worktrees."""

import re
from pathlib import Path

from playwright.sync_api import expect

from covey.testing import Calls, Gate, HttpError, Say, Tokens, call
from tests.support.browser import open_session, serious_findings, small_targets
from tests.support.cast import last_child, spawn
from tests.support.waiting import until
from tests.support.web import create
from tests.web.helpers import box, button, make_repository, open_panel, write
from tests.worktrees.repositories import commit, git

ESCAPE_OF_AN_INPUT_METHOD = {"key": "Escape", "isComposing": True}


def member(page, title):
    members = page.get_by_role("list", name="Members").get_by_role("listitem")
    return members.filter(has=page.get_by_text(title, exact=True))


def test_a_team_is_watched_answered_stopped_and_resumed(page, web, home, cast, project):
    home.provider(price={"input": 100, "output": 100})
    thinking, writing = Gate(), Gate()
    cast.role("lead", spawn("builder", "writer"), "Waiting.")
    cast.role("builder", spawn("tester"), "Waiting.")
    cast.role("tester", Say(thinking, call("bash", command="echo <b> && sleep 60")))
    cast.role("writer", Say("Half", writing, " a page."))
    lead = create(web, project, prompt="lead", mode="ask")
    open_session(page, web, lead)
    page.get_by_role("button", name="Team of 4").click()
    expect(member(page, "lead")).to_contain_text("Waits for builder, writer")
    expect(member(page, "builder")).to_contain_text("Waits for tester")
    expect(member(page, "writer")).to_contain_text("Writing…")
    expect(member(page, "tester")).to_contain_text("Thinking…")
    expect(member(page, "tester")).to_have_attribute("aria-level", "3")
    sidebar = page.get_by_role("complementary")
    expect(sidebar.get_by_role("link", name="Waiting for its children lead")).to_be_visible()

    thinking.release()
    expect(member(page, "tester")).to_contain_text("Needs you · Run echo <b> && sleep 60")
    expect(sidebar.get_by_role("link", name="Its team needs you lead")).to_be_visible()
    assert serious_findings(page) == []

    # From a sibling's page, the ask is answered in the panel, which has come along.
    member(page, "writer").get_by_role("link").click()
    expect(page.get_by_role("heading", name="writer", level=1)).to_be_visible()
    panel = page.get_by_role("region", name="Team")
    button(panel, "Deny").click()
    page.keyboard.press("Escape")
    expect(button(panel, "Allow")).to_be_visible()
    button(page, "Stop builder").click()
    expect(member(page, "tester")).to_contain_text("Stopped")
    expect(member(page, "lead")).to_contain_text("Waits for writer")
    button(page, "Resume builder").click()
    expect(button(page, "Resume builder")).to_be_hidden()

    writing.release()
    page.get_by_role("link", name="Parent: lead").click()
    expect(member(page, "writer")).to_contain_text("Done")
    expect(member(page, "lead")).to_contain_text("Done")
    expect(member(page, "writer")).to_contain_text(re.compile(r"Covey · scripted\$0\.\d\d"))
    expect(member(page, "lead").get_by_role("link")).to_have_attribute("aria-current", "page")


def test_a_phone_shows_two_hundred_members_under_an_outside_agent(phone, web, project):
    root = create(web, project, agent="outside", title="Outside")
    for number in range(199):
        create(web, project, parentId=root, title=f"child {number}")
    open_session(phone, web, root)
    expect(phone.get_by_text("It takes no messages.")).to_be_visible()
    expect(phone.get_by_role("textbox")).to_have_count(0)
    phone.get_by_role("button", name="Team of 200").tap()
    # Looking for roles among so many rows is slow.
    sheet = phone.locator("dialog, [role=dialog]")
    expect(sheet.locator("li[aria-level]")).to_have_count(200)
    assert small_targets(sheet) == []
    sheet.get_by_text("child 198").tap()
    expect(phone.get_by_role("link", name="Parent: Outside")).to_be_visible()
    expect(sheet).to_be_hidden()


def test_a_phone_shows_a_leads_title_and_whose_worktree_it_reviews(phone, web, cast, project):
    def review(request):
        return Calls(call("worktree", session_id=last_child(request), action="review"))

    make_repository(project)
    cast.role("lead", spawn("builder", worktree=True), review, "Reviewed.")
    title = "Get the release ready"
    open_session(phone, web, create(web, project, prompt="lead", title=title))
    thread = phone.get_by_role("region", name="Conversation")
    expect(thread).to_contain_text("Reviewed.")
    row = thread.locator("[data-entry]").filter(has_text="Worktreereview")
    expect(row.get_by_role("link")).to_have_text("builder")
    for chip in "Team of 2", "Git: ", "Usage":
        expect(phone.get_by_role("button", name=chip)).to_be_in_viewport(ratio=1)
    heading = phone.get_by_role("heading", name=title)
    assert heading.evaluate("(title) => title.scrollWidth <= title.clientWidth")


def test_a_goal_is_set_paused_met_and_dropped(page, web, model, project):
    model.script("Not yet.", Say(Gate(), "Never."))
    # The conversation arrives while a menu is open, and its box leaves the focus there.
    held = []
    page.route("**/api/session.history", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/session.history"):
        open_session(page, web, create(web, project))
    button(page, "Panels").click()
    expect(page.get_by_role("menu")).to_be_focused()
    held[0].continue_()
    expect(box(page)).to_be_visible()
    page.get_by_role("menuitem", name="Goal").click()

    form = page.get_by_role("region", name="Goal").last
    form.get_by_label("What should be true").dispatch_event("keydown", ESCAPE_OF_AN_INPUT_METHOD)
    form.get_by_label("What should be true").fill("Make it <i>so</i>")
    form.get_by_label("Check command").fill("test -f done")
    button(form, "Set the goal").click()
    bar = page.get_by_role("region", name="Goal").first
    expect(bar).to_contain_text(re.compile("Make it <i>so</i>.*Turn 2 of 50.*test -f done"))
    until(lambda: len(model.requests) == 2)
    button(page, "Stop").click()
    expect(bar).to_contain_text("Paused")
    assert serious_findings(page) == []

    model.script(Calls(call("write", path="done", content="")), "There.", Say(Gate(), "Never."))
    button(bar, "Resume").click()
    expect(bar).to_contain_text("Met")
    button(bar, "Change the goal").click()
    button(page, "Set the goal").click()
    button(page, "Drop the goal").click()
    expect(bar).to_contain_text("Dropped")
    button(bar, "Dismiss").click()
    expect(bar).to_be_hidden()


def test_an_agents_script_is_shown_before_it_runs_and_can_be_stopped(page, web, model, project):
    source = (
        '"""Say the arguments."""\nimport sys, time\nprint(sys.argv[1:], flush=True)\n'
        'if "wait" in sys.argv:\n    time.sleep(60)\nsys.exit(3)\n'
    )
    model.script(Calls(call("write", path=".covey/scripts/say.py", content=source)), "Written.")
    open_session(page, web, create(web, project, prompt="go", mode="full"))
    panel = open_panel(page, "Scripts")
    expect(panel).to_contain_text("Say the arguments.")
    expect(page.get_by_text("Written.", exact=True).first).to_be_visible()
    button(panel, "Run say").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("time.sleep(60)")
    dialog.get_by_label("Arguments").fill("'二 words")
    expect(button(dialog, "I have read it: run")).to_be_disabled()
    dialog.get_by_label("Arguments").fill("'二 words' $HOME")
    assert serious_findings(page) == []
    button(dialog, "I have read it: run").click()
    expect(panel).to_contain_text("['二 words', '$HOME']")
    expect(panel).to_contain_text("Exited with 3")

    button(panel, "Run say").click()
    dialog.get_by_label("Arguments").fill("wait")
    dialog.get_by_label("Detached").check()
    button(dialog, "Run").click()
    expect(panel).to_contain_text("['wait']")
    button(panel, "Stop the task").click()
    expect(panel).to_contain_text("Stopped")


def test_worktrees_are_merged_refused_kept_and_discarded(page, web, cast, project):
    (project / "notes.txt").write_text("old\n")
    make_repository(project)
    sessions = {}
    for name in ("first", "second", "third"):
        change = call("write", path="notes.txt", content=f"from {name}\n")
        cast.role(name, Calls(call("read", path="notes.txt")), Calls(change))
        sessions[name] = create(web, project, prompt=name, worktree=True)
    until(lambda: all(one["status"] == "idle" for one in web.call("session.list")["sessions"]))
    web.call("session.delete", sessionId=sessions["third"])

    open_session(page, web, sessions["first"])
    sidebar = page.get_by_role("complementary")
    expect(sidebar.get_by_role("img", name="In a worktree")).to_have_count(2)
    expect(sidebar.get_by_role("link", name="New session in")).to_have_count(1)
    page.get_by_role("button", name="Worktree: ").click()
    panel = page.get_by_role("region", name="Worktree", exact=True)
    panel.get_by_role("button", name="notes.txt").click()
    expect(page.get_by_role("figure", name="Diff of notes.txt")).to_contain_text("from first")
    page.get_by_role("button", name="Worktree: ").click()
    expect(panel).to_contain_text("Merges into the branch ")
    button(panel, "Merge").click()
    expect(panel).to_contain_text("Nothing to merge.")
    assert (project / "notes.txt").read_text() == "from first\n"
    expect(panel.get_by_role("status")).to_have_text("Merged.")
    cast.forget("first")
    cast.role("first", Calls(call("write", path="more.txt", content="more\n")))
    write(page, "first")
    expect(button(panel, "Merge")).to_be_enabled()
    expect(panel).not_to_contain_text("Merged.")

    page.keyboard.press("Control+Shift+O")
    expect(page.get_by_role("button", name="Folder:")).to_have_text(str(project))

    open_session(page, web, sessions["second"])
    expect(page.get_by_role("heading", name="second", level=1)).to_be_visible()
    page.get_by_role("button", name="Worktree: ").click()
    button(panel, "Merge").click()
    expect(panel.get_by_role("alert").get_by_role("listitem")).to_have_text(["notes.txt"])
    assert serious_findings(page) == []
    folder = Path(web.call("session.get", sessionId=sessions["second"])["cwd"])
    commit(folder, {"committed.txt": "a\n", "gone.txt": "b\n", ".gitignore": ".env\n"})
    (folder / "gone.txt").unlink()
    (folder / ".env").write_text("mine\n")
    state = git(folder, "status", "--porcelain=2", "--branch", "--ignored")
    button(panel, "Discard").click()
    button(page.get_by_role("dialog"), "Discard").click()
    button(page, "Undo").click()
    expect(button(panel, "Merge")).to_be_enabled()
    assert (folder / "notes.txt").read_text() == "from second\n"
    assert git(folder, "status", "--porcelain=2", "--branch", "--ignored") == state
    button(panel, "Discard").click()
    expect(page.get_by_role("dialog")).to_contain_text("with its unmerged work")
    button(page.get_by_role("dialog"), "Discard").click()
    expect(panel).to_contain_text(f"git branch recovered refs/covey/kept/{sessions['second']}")
    assert not folder.exists()
    assert (project / "notes.txt").read_text() == "from first\n"

    expect(panel.get_by_role("region", name="Kept worktrees")).to_contain_text("third")
    page.goto(f"{web.url}/#/settings/worktrees")
    expect(page.get_by_text("is kept when its session is deleted")).to_be_visible()
    button(page, "Review").click()
    panel.get_by_role("button", name="notes.txt").click()
    expect(page.get_by_role("figure", name="Diff of notes.txt")).to_contain_text("from third")


def test_a_failed_team_is_resumed_and_asks_at_its_ceiling(page, web, home, cast, project):
    home.provider(price={"input": 10_000, "output": 0})
    gate, refusal, thirty_dollars = Gate(), HttpError(400, "no more"), Tokens(3_000, 0)
    free, look = Tokens(0, 1), call("glob", pattern="*")
    cast.role("lead", Calls(*spawn("a", "b").parts, usage=free))
    cast.role("lead", Calls(gate, look, usage=free), refusal)
    cast.role("lead", *[Say("Waiting.", usage=free)] * 4)
    for name in "ab":
        cast.role(name, refusal, Calls(look, usage=thirty_dollars), Say("done", usage=free))
    lead = create(web, project, prompt="lead")
    web.call("session.prompt", sessionId=lead, text="then deploy")
    open_session(page, web, lead)
    page.get_by_role("button", name="Team of 3").click()
    expect(button(page, "Resume the 2 that failed")).to_be_visible()
    gate.release()
    expect(page.get_by_text("1 message is held behind the failed turn.")).to_be_visible()

    button(page, "Resume the 3 that failed").click()
    expect(page.get_by_text("Go on for another $50?")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile(r"^Usage.*\$60"))).to_be_visible()
    page.get_by_role("radio", name="Go on").check()
    button(page, "Answer").click()
    until(lambda: web.call("session.get", sessionId=lead)["status"] == "idle")
    assert [len(cast.requests[name]) for name in "ab"] == [3, 3]
    assert "then deploy" in cast.heard("lead")
