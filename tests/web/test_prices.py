"""The price list is updated from the settings, and the command line sees the same one."""

import json
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from playwright.sync_api import expect

from tests.models.branches import newer_prices


@pytest.fixture
def price_file(tmp_path, home):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        home.configure(prices_url=f"http://127.0.0.1:{server.server_port}/prices.json")
        yield tmp_path / "prices.json"
        server.shutdown()


def test_prices_are_updated_from_the_app_and_the_command_line(price_file, page, web, cli):
    page.goto(web.url)
    page.get_by_role("link", name="Settings").click()
    row = page.get_by_role("listitem").filter(has_text="Price list")
    expect(row).to_contain_text("It came with Covey")
    row.get_by_role("button").click()
    expect(page.get_by_text("The prices are as they were")).to_be_visible()

    price_file.write_text(json.dumps(newer_prices() * 2))
    row.get_by_role("button").click()
    expect(row).to_contain_text("2 models. Downloaded on")

    price_file.write_text(json.dumps(newer_prices() * 3))
    assert "has 3 models" in cli("prices", "--update").stdout
