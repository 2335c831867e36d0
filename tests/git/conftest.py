import pytest

from tests.support.forge import StandInForge, begin_repository


@pytest.fixture
def forge(project, scratch):
    """`project` is a repository whose `origin` is on it."""
    begin_repository(project)
    with StandInForge(scratch, project) as forge:
        yield forge
