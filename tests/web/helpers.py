"""Finding things on a page, and the steps that many tests take."""

import re
import subprocess


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def button_with(scope, pattern):
    return scope.get_by_role("button", name=re.compile(pattern))


def box(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def write(page, text, key="Enter"):
    box(page).fill(text)
    box(page).press(key)


def open_panel(page, name):
    button(page, "Panels").click()
    page.get_by_role("menuitem", name=name, exact=True).click()
    return page.get_by_role("region", name=name, exact=True).last


def make_repository(folder):
    """With one commit, of whatever the folder holds."""
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@covey.invalid"]
    for arguments in ["init"], ["add", "."], ["commit", "--allow-empty", "-m", "Begin"]:
        subprocess.run([*git, *arguments], cwd=folder, check=True, capture_output=True)
