from covey.testing import Gate, Say
from tests.http.wire import create, log_of, rpc, wait_idle
from tests.support.web import web  # noqa: F401
