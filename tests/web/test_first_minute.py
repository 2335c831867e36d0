"""From a home with no model to a first reply. Every provider here is the scripted one."""

import subprocess
import sys

import psutil
import pytest
from playwright.sync_api import expect

from covey.testing import Say
from tests.support.browser import serious_findings
from tests.support.processes import is_running
from tests.support.waiting import until
from tests.support.web import WebHost


@pytest.fixture
def home(home, model):
    home.configure(model=None, providers=None)
    home.provider("anthropic", base_url=model.origin)
    home.provider("ollama", base_url=model.base_url)
    return home


def test_a_pasted_key_is_tested_and_leads_to_a_first_reply(web, new_page, home, model):
    model.rules.key = "right-key"
    model.rules.models = ["small", "large"]
    model.script(Say("Ready to work."))
    page = new_page(web.link)
    card = page.get_by_role("region", name="Paste a key")
    card.get_by_label("API key").fill("wrong-key")
    card.get_by_role("button", name="Connect").click()
    expect(card.get_by_role("alert")).to_contain_text("key")
    assert not (home.path / "secrets.json").exists()
    assert serious_findings(page) == []

    card.get_by_label("API key").fill(" right-key ")
    card.get_by_role("button", name="Connect").click()
    page.get_by_role("dialog").get_by_label("Model", exact=True).select_option("anthropic/large")
    page.get_by_role("button", name="Use this model").click()
    page.get_by_placeholder("Describe a task").fill("Hello")
    page.get_by_role("button", name="Start the session").click()
    expect(page.get_by_text("Ready to work.").first).to_be_visible()
    assert model.requests[0].model == "large"


def test_a_local_server_is_not_contacted_until_the_person_asks(new_page, web, model):
    model.rules.key = "makes the server refuse, and so count, every request"
    page = new_page(web.link)
    card = page.get_by_role("region", name="Use a local model")
    expect(card.get_by_label("Address")).to_have_value(model.base_url)
    card.get_by_role("button", name="Connect").click()
    expect(card.get_by_role("alert")).to_be_visible()
    assert len(model.take_refusals()) == 1

    model.rules.key = None
    card.get_by_label("Server").select_option("llama.cpp")
    card.get_by_label("Address").fill(model.base_url)
    card.get_by_role("button", name="Connect").click()
    page.get_by_role("button", name="Use this model").click()
    expect(page.get_by_placeholder("Describe a task")).to_be_visible()
    assert web.call("settings.get")["model"] == "llamacpp/scripted"


def run_tests(folder):
    command = [sys.executable, "-B", "-m", "unittest"]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode


def test_one_click_opens_a_demo_whose_fix_is_real_and_that_ends_with_the_host(
    cli, new_page, tmp_path
):
    web = WebHost(cli, env={"TMPDIR": str(tmp_path)}).start()
    page = new_page(web.link)
    page.get_by_role("button", name="Try the demo").click()
    expect(page.get_by_text("The model is scripted")).to_be_visible(timeout=60_000)
    expect(page.get_by_role("link", name="Start here")).to_be_visible()
    assert web.call("demo.start")["link"].startswith(page.url.partition("#")[0])

    [sample] = tmp_path.rglob("covey-demo-*/tally")
    assert run_tests(sample) == 1
    page.get_by_role("link", name="Waiting for its children Get tally ready").click()
    page.get_by_role("button", name="Team of 4").click()
    expect(page.get_by_role("list", name="Members")).to_contain_text("soak.py split 240")
    page.get_by_role("link", name="Waiting for you Fix the failing test").click()
    page.get_by_role("button", name="Allow", exact=True).click()
    expect(page.get_by_text("Fixed, and the tests pass.").first).to_be_visible()
    assert run_tests(sample) == 0

    for _ in range(3):
        page.go_back(wait_until="commit")
    expect(page.get_by_role("button", name="Try the demo")).to_be_enabled()
    assert web.call("session.list")["sessions"] == []

    children = psutil.Process(web.process.pid).children(recursive=True)
    assert web.stop() == 0
    until(lambda: not any(is_running(child.pid) for child in children))
    assert not list(tmp_path.rglob("covey-demo-*"))
