"""The review, from the header's button to a revert and its Undo."""

import re

from playwright.sync_api import expect

from covey.testing import Calls, call
from tests.support.browser import open_session, serious_findings
from tests.support.web import create
from tests.web.helpers import box, button, button_with, make_repository

SOURCE = "".join(
    f"def step_{number}(value):\n    return value + {number}\n" for number in range(40)
)
EDITED = SOURCE.replace("value + 1\n", "total + 1\n").replace("+ 30\n", "* 30\n")


def change_files(page, web, model, project):
    """The person adds `notes.md`, and the agent changes `steps.py` and adds a lock file."""
    (project / "steps.py").write_text(SOURCE)
    make_repository(project)
    (project / "notes.md").write_text("mine\n")
    model.script(
        Calls(call("read", path="steps.py")),
        Calls(call("write", path="steps.py", content=EDITED)),
        Calls(call("write", path="uv.lock", content="pinned\n")),
        "Done.",
    )
    open_session(page, web, create(web, project, prompt="Change the steps"))
    expect(page.get_by_text("Done.")).to_be_visible()
    button(page, "Changes").click()


def card(page, path):
    return page.get_by_role("article", name=path, exact=True)


def test_changes_are_read_compared_and_marked_as_viewed(page, web, model, project):
    change_files(page, web, model, project)
    panel, steps = page.get_by_role("region", name="Changes"), card(page, "steps.py")
    expect(steps.locator(".hljs-keyword").first).to_have_text("def")
    expect(steps.locator(".diff-code-edit")).to_have_text(["value", "total", "+", "*"])
    expect(card(page, "uv.lock")).to_contain_text("Generated")
    expect(panel).not_to_contain_text("pinned")
    button_with(panel.get_by_role("navigation"), "uv.lock").click()
    expect(panel).to_contain_text("pinned")

    button(steps, "51 more lines").click()
    button(steps, "11 more lines").click()
    expect(steps).to_contain_text("def step_15(value)")
    button(panel, "Side by side").click()
    expect(steps.get_by_role("row", name=re.compile(r"value \+ 1 .*total \+ 1"))).to_be_visible()
    assert serious_findings(page) == []

    edge = panel.get_by_role("separator").bounding_box()
    page.mouse.move(edge["x"] + 3, 400)
    page.mouse.down()
    page.mouse.move(edge["x"] + 103, 400)
    page.mouse.up()
    steps.get_by_role("checkbox", name="Viewed").check()
    expect(steps.get_by_role("figure")).to_have_count(0)
    page.reload()
    button(page, "Changes").click()
    expect(panel).to_contain_text("1 of 2 viewed")
    assert abs(panel.get_by_role("separator").bounding_box()["x"] - edge["x"] - 100) < 5

    choice = panel.get_by_label("Changes of")
    choice.select_option(label="1. Change the steps")
    expect(panel).to_contain_text("0 of 2 viewed")
    choice.select_option(label="The branch")
    expect(panel.get_by_label("Base")).to_have_value(re.compile("main|master"))
    choice.select_option(label="Uncommitted")
    card(page, "notes.md").get_by_role("checkbox").check()
    expect(panel).to_contain_text("1 of 3 viewed")
    (project / "notes.md").write_text("mine again\n")
    button(panel, "Refresh").click()
    expect(card(page, "notes.md")).to_contain_text("mine again")
    expect(panel).to_contain_text("0 of 3 viewed")


def test_a_phone_reverts_undoes_and_comments(phone, web, model, project):
    change_files(phone, web, model, project)
    file, steps = project / "steps.py", card(phone, "steps.py")
    expect(steps).to_contain_text("total + 1")
    file.write_text(EDITED + "# mine\n")
    button(steps, "Revert hunk").first.tap()
    expect(steps).not_to_contain_text("total + 1")
    assert file.read_text() == SOURCE.replace("+ 30\n", "* 30\n") + "# mine\n"
    phone.get_by_role("status").get_by_role("button", name="Undo").tap()
    expect(steps).to_contain_text("total + 1")
    assert file.read_text() == EDITED + "# mine\n"

    button(steps, "Revert file").tap()
    expect(phone.get_by_text("1 revert")).to_be_visible()
    assert file.read_text() == SOURCE + "# mine\n"
    phone.reload()
    button(phone, "Changes").tap()
    phone.get_by_text("1 revert").tap()
    button(phone, "Undo").tap()
    expect(steps).to_contain_text("total + 1")

    button(steps, "Comment on removed line 4").tap()
    phone.keyboard.insert_text("Keep this")
    assert serious_findings(phone) == []
    button(steps, "Add to the message").tap()
    button(phone, "Close").tap()
    expect(box(phone)).to_have_value("steps.py:4 (removed line)\n> return value + 1\nKeep this")
