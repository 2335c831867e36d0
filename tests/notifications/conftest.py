from tests.notifications.receiver import receiver  # noqa: F401
