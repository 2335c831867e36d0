from tests.notifications.receiver import receiver  # noqa: F401
from tests.support.web import door, web  # noqa: F401
