"""Opening a page for the person, where they have a desktop."""

import os
import sys
import threading


def show_in_browser(url: str) -> None:
    """Returns at once: some browsers' commands last until their window is closed."""
    # Without a desktop, `webbrowser` would take over the terminal with a text browser.
    has_desktop = any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
    if has_desktop or sys.platform == "darwin":
        import webbrowser

        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
