"""Building Covey from a copy of the checkout, and trying what was installed."""

import shutil
import subprocess
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import open_session
from tests.support.web import WebHost

ROOT = Path(__file__).parents[2]
NEEDED = ("src", "web", "hatch_build.py", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


def copy_checkout(target):
    """A build empties the folder of the built app, which other tests are serving."""
    target.mkdir()
    unwanted = shutil.ignore_patterns("node_modules", "static", "__pycache__")
    for name in NEEDED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, target / name, ignore=unwanted)
        else:
            shutil.copy(ROOT / name, target)
    return target


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_installed(venv, cli, new_page, model, project):
    """It serves the app to a browser, and runs a turn."""
    location = run(venv / "bin/python", "-c", "import covey; print(covey.__file__)", cwd=project)
    assert location.startswith(str(venv))
    web = WebHost(cli).start(executable=venv / "bin/covey")
    model.script("Hello from **the wheel**.")
    page = new_page(web.link)
    open_session(page, web, web.call("session.create", cwd=str(project))["sessionId"])
    page.get_by_role("main").locator("textarea").fill("hi")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Hello from the wheel.")).to_be_visible()
