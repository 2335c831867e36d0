import pytest

from tests.support.cast import Cast
from tests.support.web import door, web  # noqa: F401


@pytest.fixture
def cast(model):
    return Cast(model)
