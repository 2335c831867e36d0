"""A wait for a provider, in the conversation, the sidebar and the team view."""

import re

from playwright.sync_api import expect

from covey.testing import HttpError
from tests.support.browser import open_session, serious_findings
from tests.support.cast import spawn
from tests.support.web import create
from tests.web.helpers import button, open_panel

LIMITED = HttpError(429, "The 5-hour usage limit is reached", headers={"Retry-After": "16000"})


def test_a_wait_is_shown_everywhere_and_cut_short(page, web, cast, project, home):
    home.configure(retry={"attempts": None})
    cast.role("lead", LIMITED, spawn("worker"), "Waiting.", LIMITED)
    cast.role("worker", HttpError(503, "Overloaded", headers={"Retry-After": "100"}))
    open_session(page, web, create(web, project, prompt="lead"))

    card = page.get_by_role("region", name="test/scripted is at its usage limit")
    expect(card).to_contain_text("The 5-hour usage limit is reached")
    expect(card).to_contain_text(re.compile(r"Retrying at .*\d:\d\d.*Covey keeps trying until"))
    expect(page.get_by_role("img", name=re.compile("usage limit · Retrying at"))).to_be_visible()
    assert serious_findings(page) == []

    button(card, "Retry now").click()
    expect(card).to_be_hidden()
    team = open_panel(page, "Team")
    expect(team).to_contain_text("test/scripted is unavailable · Retrying at")
    button(team, "Retry now").click()

    button(card, "Stop waiting").click()
    expect(card).to_be_hidden()
    expect(page.get_by_role("region", name="Conversation")).to_contain_text("Stopped")
