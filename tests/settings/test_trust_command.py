from covey import Client
from covey.protocol.events import StepWarning
from covey.settings.home import Home
from covey.settings.settings import Settings
from covey.testing import Say
from tests.support import history


async def test_a_run_warns_of_ignored_settings_until_the_folder_is_trusted(
    cli, inline, model, project
):
    (project / ".covey").mkdir()
    (project / ".covey/config.toml").write_text('model = "test/of-the-project"')
    model.script(Say("one"), Say("two"))
    assert f"covey trust {project}" in cli("run", "hi").stderr

    assert str(project) in cli("trust", ".").stdout
    async with Client.embedded() as covey:
        session = await covey.create(cwd=project)
        await session.run("hi")
        assert await history(covey, session.id, StepWarning) == []
    assert [request.model for request in model.requests] == ["scripted", "of-the-project"]

    assert (await inline("trust", "--remove", project)).returncode == 0
    assert not Settings(Home.locate()).trust.is_trusted(project)


async def test_a_missing_folder_is_wrong_usage(inline):
    done = await inline("trust", "nowhere")
    assert done.returncode == 2
    assert "nowhere" in done.stderr
