"""What browser tests share."""

from pathlib import Path

DESK = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}

LAN_NAME = "covey.test"
"""The browser finds this on loopback but treats it as remote, so its pages are not secure."""

_AXE = Path(__file__).parents[2] / "web/node_modules/axe-core/axe.min.js"

# What passes is most of a result, and it is slow to describe and to carry over.
_VIOLATIONS = "axe.run({ resultTypes: ['violations'] }).then(({ violations }) => violations)"


def open_session(page, web, session_id):
    page.goto(f"{web.url}/#/s/{session_id}")


def serious_findings(page):
    """What axe finds serious or critical on the page as it stands."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(_AXE.read_text())
    page.evaluate("document.getAnimations().forEach((animation) => animation.cancel())")
    return [
        (violation["id"], [node["html"] for node in violation["nodes"]])
        for violation in page.evaluate(_VIOLATIONS)
        if violation["impact"] in ("serious", "critical")
    ]


def small_targets(scope):
    """The buttons, links and options in `scope` that are under 44 px in either direction."""
    return scope.locator("button, a, label:has(input), [role=option]").evaluate_all(
        """(all) => all.filter((one) => {
            const { width, height } = one.getBoundingClientRect();
            return width > 0 && Math.min(width, height) < 43.5;
        }).map((one) => one.outerHTML)"""
    )
