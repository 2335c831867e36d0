"""The page of machines, and sessions on one."""

import shlex
from pathlib import Path

import pytest
from playwright.sync_api import expect

from covey.machine.build import build
from covey.machine.installer import FOLDER
from covey.testing import Calls, call
from tests.support.browser import open_session, serious_findings, small_targets
from tests.support.cli import EXECUTABLE
from tests.support.machines import Box
from tests.support.pool import SmallPool
from tests.support.waiting import until
from tests.support.web import create, wait_idle
from tests.web.helpers import box as message_box
from tests.web.helpers import button, make_repository, open_panel


@pytest.fixture
def box(home, scratch):
    box = Box(home, scratch / "box")
    yield box
    box.kill_workers()


def test_a_machine_is_added_tested_and_its_removal_undone(box, phone, web, home):
    home.configure(machines=None)
    account = box.folder / "user"
    phone.goto(f"{web.url}/#/machines")
    expect(phone.get_by_text("No other machines")).to_be_visible()
    button(phone, "Add a machine").click()
    phone.get_by_label("Name").fill("build")
    phone.get_by_label("Reach it with").select_option("Another command")
    phone.get_by_label("Command", exact=True).fill("no-such-program")
    button(phone, "Test and add").click()
    expect(phone.get_by_text("`no-such-program` cannot be run")).to_be_visible()
    phone.get_by_label("Command", exact=True).fill(shlex.join(box.command[:-2]))
    phone.get_by_label("Python").fill(str(EXECUTABLE.with_name("python")))
    button(phone, "Test and add").click()
    expect(phone.get_by_text("It has no worker of this version")).to_be_visible()
    assert list(account.iterdir()) == []

    # A real installation takes a minute, and is tested in tests/real.
    installed = account / Path(FOLDER).relative_to("~")
    (installed / "bin").mkdir(parents=True)
    (installed / "bin/covey").symlink_to(EXECUTABLE)
    (installed / "build").write_text(build())
    button(phone, "Install and add").click()
    card = phone.get_by_role("region", name="build")
    button(card, "Test").click()
    expect(card.get_by_text("Connected", exact=True)).to_be_visible()
    expect(card.get_by_text("GiB free")).to_be_visible()
    assert serious_findings(phone) == []
    assert small_targets(phone.get_by_role("main")) == []

    saved = home.config_file.read_text()
    button(card, "Remove").click()
    expect(phone.get_by_text("No other machines")).to_be_visible()
    button(phone, "Undo").click()
    expect(card).to_be_visible()
    assert home.config_file.read_text() == saved


def test_a_session_starts_in_a_folder_there_and_waits_through_a_cut(box, page, web, model):
    folder = box.folder / "user/app"
    folder.mkdir()
    model.script(Calls(call("bash", command="touch began; sleep 600")))
    page.goto(web.url)
    button(page, "Machine: This machine").click()
    page.get_by_role("menuitemradio", name="box").click()
    button(page, f"Folder: box:{folder.parent}").click()
    button(page, "app").click()
    button(page, "Use this folder").click()
    expect(button(page, f"Folder: box:{folder}")).to_be_visible()
    message_box(page).fill("Build it")
    button(page, "Start the session").click()
    until((folder / "began").exists)
    expect(page.get_by_role("main").get_by_text(f"box:{folder}")).to_be_visible()
    expect(button(page, "box:app")).to_be_visible()

    box.cut()
    wait = page.get_by_role("region", name="Waiting for the machine box")
    expect(wait).to_contain_text("Network is unreachable")
    wait.get_by_role("link", name="Show the machines").click()
    card = page.get_by_role("region", name="box")
    expect(card).to_contain_text("Unreachable")
    card.get_by_role("link", name="Build it").click()
    button(wait, "Stop the turn").click()
    expect(wait).to_contain_text("It stops when the link returns")
    box.mend()
    expect(wait).to_be_hidden()


def test_a_team_and_a_schedule_show_their_machines(box, page, web, project):
    lead = create(web, project, title="Lead")
    wait_idle(web, create(web, project, title="Far", parentId=lead, machine="box"))
    open_session(page, web, lead)
    open_panel(page, "Team")
    members = page.get_by_role("listitem").filter(has=page.get_by_role("img", name="Machine"))
    expect(members).to_have_count(1)
    expect(members).to_contain_text("Far")
    expect(members).to_contain_text("box")

    page.goto(f"{web.url}/#/schedules")
    button(page, "New schedule").click()
    page.get_by_label("Prompt", exact=True).fill("tidy up")
    button(page, "Machine: This machine").click()
    page.get_by_role("menuitemradio", name="box").click()
    button(page, "Save").click()
    expect(page.get_by_role("article", name="tidy up")).to_contain_text(f"box:{box.folder}/user")


def test_a_pool_is_picked_and_shows_its_nodes_and_its_line(
    page, web, portal, home, scratch, model, project
):
    make_repository(project)
    model.respond(lambda request: Calls(call("bash", command="sleep 600")))
    with portal.wrap_async_context_manager(SmallPool.start(home, scratch / "nodes", nodes=1)):
        page.goto(web.url)
        button(page, "Machine: This machine").click()
        page.get_by_role("menuitemradio", name="pool").click()
        expect(button(page, f"Folder: pool:{project}")).to_be_visible()
        expect(button(page, "Worktree")).to_have_attribute("aria-pressed", "true")
        message_box(page).fill("First")
        button(page, "Start the session").click()
        until(lambda: model.requests, 60)
        create(web, project, machine="pool", prompt="Second")

        page.get_by_role("link", name="Machines").click()
        node = page.get_by_role("region", name="node1")
        expect(node).to_contain_text("1 of 1 taken")
        expect(node.get_by_role("link", name="First")).to_be_visible()
        expect(page.get_by_text("1 in line for room")).to_be_visible()
