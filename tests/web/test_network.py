"""A folder's servers and a command's ask for a host, in the app and on the command line."""

import socket
import sys

import pytest
from playwright.sync_api import expect

from covey.testing import Calls, call
from tests.shell.conftest import sandboxed  # noqa: F401
from tests.support.browser import open_session, serious_findings
from tests.support.web import WebHost, create
from tests.web.helpers import button


@pytest.mark.usefixtures("sandboxed")
def test_servers_are_listed_links_corrected_and_hosts_asked_for(new_page, cli, model, project):
    # Covey's own port is taken on the machine, and free in the folder.
    web = WebHost(cli).start()
    page, port = new_page(web.link), web.port
    with socket.create_server(("127.0.0.1", 0)) as server:
        host = f"127.1:{server.getsockname()[1]}"
        get = f"{sys.executable} -c \"import urllib.request as u; u.urlopen('http://{host}')\""
        serve = f"{sys.executable} -m http.server -b 127.0.0.1 {port}"
        model.script(
            Calls(call("bash", command=serve, background=True)),
            Calls(call("bash", command=get)),
            f"It runs at http://localhost:{port}/app.",
        )
        session_id = create(web, project, mode="auto", prompt="Start the dev server")
        open_session(page, web, session_id)
        card = page.get_by_role("group", name="Let a command connect to this host?")
        expect(card).to_contain_text(host)
        assert serious_findings(page) == []
        button(card, "Deny").click()
        page.keyboard.press("Enter")

    page.get_by_role("button", name="Servers in this folder: 1").click()
    (listed,) = web.call("network.servers", sessionId=session_id)["servers"]
    address = f"localhost:{listed['publicPort']}"
    items = [f"{address} (port {port} in this folder)", "Preview"]
    expect(page.get_by_role("menuitem")).to_have_text(items)
    expect(page.get_by_role("link", name=f"http://{address}/app")).to_be_visible()
    assert f"http://{address}  port {port} in {project}" in cli("servers").stdout
    assert f"It runs at http://{address}/app." in cli("sessions", "show", session_id).stdout
