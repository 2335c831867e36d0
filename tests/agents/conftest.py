import pytest

from tests.agents.strings import Puppet


@pytest.fixture
def puppet(home, scratch):
    """The agent `puppet`."""
    puppet = Puppet(scratch / "puppet")
    home.configure(agents={"puppet": {"command": puppet.command}})
    return puppet


@pytest.fixture
async def session(puppet, covey, project):
    return await covey.create(cwd=str(project), agent="puppet")
