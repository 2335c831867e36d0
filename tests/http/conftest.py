from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal

from tests.support.web import Door, WebHost


@pytest.fixture
def local(home, caplog):
    """A `Door` on a thread, for a test that blocks and needs no process. It must log nothing."""
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Door.open()) as opened,
    ):
        opened.call = partial(WebHost.call, opened)
        yield opened
    assert caplog.get_records("call") == []
