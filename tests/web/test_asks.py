"""Approvals and questions: in the conversation, in an ancestor's, and in the inbox."""

import json
import re

from playwright.sync_api import expect

from covey.testing import Calls, call
from tests.support.browser import open_session, serious_findings, small_targets
from tests.support.waiting import until
from tests.support.web import WebHost, create
from tests.web.helpers import box, button


def card(page, title):
    return page.get_by_role("group", name=title, exact=True)


def start_asking(web, project, **settings):
    session_id = create(web, project, mode="ask", prompt="go", **settings)
    until(lambda: web.call("session.get", sessionId=session_id)["asks"])
    return session_id


def test_a_phone_denies_with_a_reason_allows_and_saves_an_edited_rule(phone, web, model, project):
    model.script(
        Calls(call("bash", command="touch '<b>\u202etxt.sh'")),
        Calls(call("write", path="notes.txt", content="first line\n")),
        Calls(call("bash", command="mkdir one")),
        Calls(call("bash", command="mkdir two")),
        "All done.",
    )
    open_session(phone, web, start_asking(web, project))
    command = card(phone, "Run this command?")
    expect(command).to_contain_text("touch '<b>\\u{202e}txt.sh'")
    expect(box(phone)).to_be_editable()
    assert small_targets(command) == []
    button(command, "Deny").tap()
    phone.keyboard.insert_text("Write notes instead")
    phone.keyboard.press("Enter")

    edit = card(phone, "Change this file?")
    expect(edit.get_by_role("figure")).to_contain_text("first line")
    assert "Write notes instead" in model.requests[1].results[-1].text
    assert serious_findings(phone) == []
    button(edit, "Allow").tap()

    expect(command).to_contain_text("mkdir one")
    button(command, "Always…").tap()
    rules = command.get_by_label("Rules to save")
    expect(rules).to_have_value(re.compile(r"bash\(mkdir"))
    rules.fill("bash(mkdir")
    button(command, "Save and allow").tap()
    expect(command.get_by_role("alert")).to_contain_text("bash(mkdir")
    rules.fill("bash(mkdir one)\nbash(mkdir two)")
    button(command, "Save and allow").tap()

    expect(phone.get_by_text("All done.").first).to_be_visible()
    assert sorted(path.name for path in project.iterdir()) == ["notes.txt", "one", "two"]
    saved = [rule["rule"] for rule in web.call("rule.list")["rules"]]
    assert saved == ["bash(mkdir one)", "bash(mkdir two)"]


def test_an_edit_that_a_hook_asks_about_is_shown_as_a_diff(phone, web, model, project):
    answer = json.dumps({"hookSpecificOutput": {"permissionDecision": "ask"}})
    hook = {"matcher": "Edit", "hooks": [{"type": "command", "command": f"echo '{answer}'"}]}
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text(json.dumps({"hooks": {"PreToolUse": [hook]}}))
    web.call("folder.trust", path=str(project))
    edit = call("edit", path="a.py", old_string="one\ntwo", new_string="3\u202e", replace_all=True)
    model.script(Calls(edit))
    open_session(phone, web, start_asking(web, project))

    asked = phone.locator("[data-ask]")
    lines = ["\N{MINUS SIGN}one", "\N{MINUS SIGN}two", r"+3\u{202e}"]
    expect(asked.get_by_role("figure").locator("div")).to_have_text(lines)
    expect(asked.get_by_role("definition")).to_have_text(["a.py", "true"])
    assert serious_findings(phone) == []


def test_questions_take_options_and_free_text_or_are_skipped(page, web, model, project):
    questions = [
        {"text": "Which database?", "options": ["SQLite", "PostgreSQL"]},
        {"text": "Which checks?", "options": ["lint", "types", "tests"], "multiple": True},
        {"text": "Anything else?"},
    ]
    model.script(
        Calls(call("ask_user", questions=questions)),
        Calls(call("ask_user", questions=[{"text": "Sure?"}])),
        "Thanks.",
    )
    open_session(page, web, start_asking(web, project))
    asked = card(page, "A question for you")
    expect(button(asked, "Answer")).to_be_disabled()
    asked.get_by_label("SQLite").check()
    page.keyboard.press("ArrowDown")
    expect(asked.get_by_label("PostgreSQL")).to_be_checked()
    asked.get_by_label("lint").check()
    asked.get_by_label("tests").check()
    expect(button(asked, "Answer, and skip 1")).to_be_enabled()
    assert serious_findings(page) == []

    page.goto(f"{web.url}/#/inbox")
    expect(page.get_by_role("heading", name="Needs you", level=1)).to_be_visible()
    expect(asked.get_by_label("tests")).to_be_checked()
    asked.get_by_label("Your answer").fill("请保持简单")
    page.keyboard.press("Enter")
    expect(asked).to_contain_text("Sure?")
    answers = re.findall("A: (.*)", model.requests[1].results[-1].text)
    assert answers == ["PostgreSQL", "lint; tests", "请保持简单"]

    button(asked, "Skip").click()
    until(lambda: len(model.requests) == 3)
    assert "Skipped" in model.requests[2].results[-1].text


def test_the_inbox_and_the_root_show_who_asks_even_after_a_crash(cli, new_page, model, project):
    web = WebHost(cli).start()
    model.respond(
        lambda request: "Done." if request.results else Calls(call("bash", command="mkdir made"))
    )
    root = create(web, project, mode="ask", title="Lead")
    child = create(web, project, mode="ask", title="Middle", parentId=root)
    start_asking(web, project, title="Tester", parentId=child)
    start_asking(web, project, title="Stranger")

    page = new_page(f"{web.link}#/s/{root}")
    cards = card(page, "Run this command?")
    expect(page).to_have_title("(2) Lead · Covey")
    expect(cards.get_by_role("link")).to_have_text(["Tester"])

    other = page.context.new_page()
    other.goto(f"{web.url}/#/inbox")
    listed = card(other, "Run this command?")
    expect(listed.get_by_role("link")).to_have_text(["Tester", "Stranger"])
    expect(listed.first).to_contain_text("under Lead")
    assert serious_findings(other) == []

    web.kill()
    expect(button(cards, "Allow")).to_be_disabled()
    web.start()
    button(cards, "Allow").click()
    expect(other).to_have_title("(1) Needs you · Covey")
    until((project / "made").exists)
    button(listed, "Allow").click()
    expect(other.get_by_text("Nothing needs you")).to_be_visible()
    expect(page).to_have_title("Lead · Covey")


def test_a_phone_sends_a_plan_back_edits_the_next_and_approves_it(phone, web, model, project):
    model.script(
        Calls(call("present_plan", plan="## Steps\n1. Write `a`\n2. Test it")),
        Calls(call("present_plan", plan="1. Write b")),
        Calls(call("bash", command="until [ -e go ]; do sleep 0.01; done; echo built", wake=True)),
        "It builds.",
        "All done.",
    )
    open_session(phone, web, create(web, project, mode="plan", prompt="go"))
    plan = card(phone, "Carry out this plan?")
    expect(plan.get_by_role("heading", name="Steps")).to_be_visible()
    assert small_targets(plan) == []
    assert serious_findings(phone) == []
    plan.get_by_role("textbox").fill("Not a")
    button(plan, "Send back").tap()

    expect(plan).to_contain_text("Write b")
    button(plan, "Edit").tap()
    plan.get_by_label("The plan", exact=True).fill("1. Build it")
    phone.reload()
    expect(plan.get_by_label("The plan", exact=True)).to_have_value("1. Build it")
    button(plan, "Approve in Auto").tap()

    expect(phone.get_by_role("status").filter(has_text="Waiting for")).to_contain_text("echo built")
    (project / "go").touch()
    expect(phone.get_by_text("All done.").first).to_be_visible()
    expect(phone.get_by_role("article").filter(has_text="Result of")).to_contain_text("with 0")
    assert "Not a" in model.requests[1].results[-1].text
    assert "1. Build it" in model.requests[2].results[-1].text


def test_a_reason_survives_a_reload_and_the_focus_moves_on_in_chinese(
    new_page, web, model, project
):
    model.script(Calls(call("bash", command="touch a")), "As you wish.")
    page = new_page(f"{web.link}#/s/{start_asking(web, project)}", locale="zh-CN")
    asking = page.locator("[data-ask]")
    expect(asking).to_contain_text("在询问模式下，每条命令都需要批准。")
    button(asking, "拒绝").click()
    page.keyboard.insert_text("not now")
    page.reload()
    expect(asking.get_by_role("textbox")).to_have_value("not now")
    asking.get_by_role("textbox").press("Enter")
    expect(page.get_by_text("As you wish.").first).to_be_visible()
    expect(page.locator("[data-composer] textarea")).to_be_focused()
