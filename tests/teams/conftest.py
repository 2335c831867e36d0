from tests.support.web import door, web  # noqa: F401
