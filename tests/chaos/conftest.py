from tests.chaos.weather import weather  # noqa: F401
