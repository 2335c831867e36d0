"""Opening a page for the person, where they have a desktop."""

import os
import subprocess
import sys


def show_in_browser(url: str) -> None:
    """Returns at once, and the browser may outlive this process."""
    # Without a desktop, `webbrowser` would take over the terminal with a text browser.
    has_desktop = any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
    if has_desktop or sys.platform == "darwin":
        opener = [sys.executable, "-P", "-m", "webbrowser", url]
        quiet = subprocess.DEVNULL
        subprocess.Popen(opener, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
