"""The background host, as `covey chat` finds or starts it."""

import os
import signal
from contextlib import suppress

import pytest

from covey.cli.background import running_hosts
from covey.settings.home import Home
from tests.support.waiting import until


@pytest.fixture
def background_host(home):
    """Gives the home's running hosts when called, and ends them after the test."""
    located = Home.locate()
    yield lambda: running_hosts(located)
    for host in running_hosts(located):
        with suppress(ProcessLookupError):
            os.kill(host.pid, signal.SIGKILL)
    until(lambda: not running_hosts(located))
