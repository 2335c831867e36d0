"""Files, the terminal and the preview, as a person uses them at a desk and on a phone."""

import re
import socket
import threading
import urllib.request
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from covey.testing import Calls, call
from tests.shell.conftest import sandboxed  # noqa: F401
from tests.support.browser import LAN_NAME, PHONE, open_session, serious_findings, small_targets
from tests.support.vite import SERVE, make_vite_project
from tests.support.web import WebHost, create, wait_idle
from tests.web.helpers import box, button, open_panel

FIRST_LOAD_BYTES = 250_000


def test_files_are_browsed_found_and_linked(page, web, model, project, tmp_path):
    (project / "src").mkdir()
    (project / "src/app.py").write_text("".join(f"value_{n} = {n}\n" for n in range(1, 301)))
    (project / "README.md").write_text("# Guide\n\n![Logo](logo.png) See [the app](src/app.py).")
    Image.new("RGB", (40, 30), "teal").save(project / "logo.png")
    Image.new("RGB", (320, 200), "orange").save(shot := tmp_path / "shot.png")
    model.script(
        Calls(call("read", path="logo.png")),
        f"See app.py:200 and `gone.py:3`, not example.com:443.\n\n![The page]({shot})",
    )
    open_session(page, web, create(web, project, prompt="Look"))

    expect(page.get_by_role("img", name="The page")).to_have_js_property("naturalWidth", 320)
    expect(page.get_by_role("img", name="logo.png")).to_be_visible()
    expect(page.get_by_role("link", name="example.com")).to_have_count(0)
    page.get_by_role("link", name="app.py:200").click()
    panel = page.get_by_role("region", name="Files")
    expect(panel.get_by_role("heading", name="src/app.py")).to_be_visible()
    mark, number = (
        panel.locator("[data-line]"),
        panel.locator("code").get_by_text("200", exact=True),
    )
    expect(number).to_be_in_viewport()
    assert number.bounding_box()["y"] == pytest.approx(mark.bounding_box()["y"], abs=5)
    assert serious_findings(page) == []

    page.get_by_role("link", name="gone.py:3").click()
    expect(panel.get_by_role("alert")).to_contain_text("gone.py")

    page.keyboard.press("Control+p")
    expect(panel.get_by_role("combobox")).to_be_focused()
    page.keyboard.type("rdme")
    page.keyboard.press("Enter")
    expect(panel.get_by_role("heading", name="Guide")).to_be_visible()
    expect(panel.get_by_role("img", name="Logo")).to_have_js_property("naturalWidth", 40)
    panel.get_by_role("link", name="the app").click()
    expect(panel.locator("code")).to_contain_text("value_300")

    page.set_viewport_size(PHONE["viewport"])
    sheet = page.get_by_role("dialog", name="Files")
    button(sheet, "Back to the files").click()
    expect(button(sheet, "app.py")).to_be_visible()
    assert small_targets(sheet) == []
    button(sheet, "logo.png").click()
    expect(sheet.get_by_role("img", name="logo.png")).to_be_visible()


def run(page, command):
    expect(page.get_by_role("textbox", name="Terminal input")).to_be_focused()
    page.keyboard.insert_text(command)
    page.keyboard.press("Enter")


def test_a_terminal_survives_a_reload_and_a_close(page, phone, web, project, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/bash")
    session_id = create(web, project)
    open_session(page, web, session_id)
    screen = open_panel(page, "Terminal").locator(".xterm-rows")
    run(page, "kept=你好$((6*7)); echo in-${PWD##*/}")
    expect(screen).to_contain_text(f"in-{project.name}")
    page.keyboard.press("Escape")
    page.keyboard.press("Control+c")
    expect(screen).to_be_visible()

    page.reload()
    expect(box(page)).to_be_visible()
    page.keyboard.press("Control+j")
    expect(screen).to_contain_text(f"in-{project.name}")
    button(page, "Close this terminal").click()
    expect(page.get_by_text("No terminal is open")).to_be_visible()
    button(page, "Undo").click()
    expect(screen).to_contain_text(f"in-{project.name}")
    assert serious_findings(page) == []

    open_session(phone, web, session_id)
    open_panel(phone, "Terminal")
    screen = phone.locator(".xterm-rows")
    screen.tap(force=True)
    run(phone, 'sh -c "echo $kept; exec sleep 600"')
    expect(screen).to_contain_text("你好42")
    assert small_targets(phone.get_by_role("dialog")) == []
    button(phone, "Ctrl").tap()
    phone.keyboard.type("c")
    expect(screen).to_contain_text(re.compile(r"你好42\s*\^C"))
    run(phone, "exit")
    expect(phone.get_by_text("The shell exited with code 130.")).to_be_visible()
    button(phone, "Start another").tap()
    expect(button(phone, "bash 2")).to_be_visible()


CALL_THE_API = """async (url) => {
  const [type, method, payload] = ["client-request", "session.create", { cwd: "." }];
  const body = JSON.stringify({ type, rpcId: "1", method, payload });
  const request = { method: "POST", body, mode: "no-cors", credentials: "include" };
  for (const referrerPolicy of ["no-referrer", "unsafe-url"]) {
    await fetch(url, { ...request, referrerPolicy }).catch(() => {});
  }
}"""


@pytest.mark.usefixtures("sandboxed")
def test_vite_reloads_hot_on_a_phone_and_gets_no_cookie(new_page, web, model, project):
    make_vite_project(project)
    model.script(Calls(call("bash", command=SERVE, background=True)), "It runs.")
    session_id = create(web, project, mode="auto", prompt="Start the dev server")
    url = f"http://{LAN_NAME}:{web.port}"
    phone = new_page(f"{url}/?token={web.token}#/s/{session_id}", **PHONE)
    open_panel(phone, "Preview")
    heading = phone.frame_locator("iframe").get_by_role("heading")
    expect(heading).to_have_text("First, hot")
    assert small_targets(phone.get_by_role("dialog")) == []

    frame = phone.frames[1]
    frame.evaluate("window.wasHere = true")
    (project / "word.js").write_text('export default "Second";')
    expect(heading).to_have_text("Second, hot")
    assert frame.evaluate("window.wasHere")

    frame.evaluate(CALL_THE_API, f"{url}/api/session.create")
    assert len(web.call("session.list")["sessions"]) == 1
    frame.evaluate("document.cookie = 'own=1'")
    assert frame.evaluate("document.cookie") == "own=1"
    assert frame.evaluate("fetch('/cookies').then((answer) => answer.text())") == "own=1"

    with phone.context.expect_page() as opened:
        button(phone, "Open in a new tab").tap()
    tab = opened.value
    expect(tab.get_by_role("heading")).to_have_text("Second, hot")
    assert tab.evaluate("opener") is None
    # The page could lead the browser past the preview, to the port that the machine offers.
    (server,) = web.call("network.servers", sessionId=session_id)["servers"]
    seen = tab.goto(f"http://{LAN_NAME}:{server['publicPort']}/cookies").text()
    assert set(re.findall(r"=covey_(\w+)", seen)) == {"0" * 48}

    stranger = new_page(frame.url)
    expect(stranger.get_by_role("heading")).to_have_text("This preview needs sign-in")


def test_a_preview_under_its_own_name_outlasts_a_restart(new_page, cli, project):
    (project / "index.html").write_text("<h1>By name</h1>")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ("--preview-url", f"http://*.covey.localhost:{port}", "--preview-port", str(port))
    web = WebHost(cli, *options).start()
    url = f"http://covey.localhost:{web.port}/?token={web.token}#/s/{create(web, project)}"
    page = new_page(url)
    panel = open_panel(page, "Preview")
    expect(panel).to_contain_text("No server runs in this folder")
    handler = partial(SimpleHTTPRequestHandler, directory=project)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        panel.get_by_role("textbox").fill(str(server.server_port))
        page.keyboard.press("Enter")
        heading = page.frame_locator("iframe").get_by_role("heading")
        expect(heading).to_have_text("By name")
        assert re.fullmatch(rf"http://\w+\.covey\.localhost:{port}/", page.frames[1].url)

        web.kill()
        expect(page.locator("iframe")).to_have_count(0)
        web.start()
        expect(heading).to_have_text("By name")
        server.shutdown()


def test_the_first_load_is_small(page, web, model, project):
    model.script("Hello from src/app.py:1")
    session_id = create(web, project, prompt="hi")
    wait_idle(web, session_id)
    loaded = set()
    page.on("request", lambda request: request.method == "GET" and loaded.add(request.url))
    open_session(page, web, session_id)
    expect(page.get_by_role("link", name="src/app.py:1")).to_be_visible()

    def size_sent(url):
        request = urllib.request.Request(url, headers={"Accept-Encoding": "gzip"})
        with urllib.request.urlopen(request) as response:
            return len(response.read())

    sizes = {Path(url).name: size_sent(url) for url in loaded if "/api/" not in url}
    assert any(name.endswith(".js") for name in sizes)
    assert sum(sizes.values()) < FIRST_LOAD_BYTES, sizes
