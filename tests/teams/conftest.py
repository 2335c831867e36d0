from tests.support.background import background_host  # noqa: F401
from tests.support.web import door, web  # noqa: F401
