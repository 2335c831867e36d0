"""For histories that a healthy session never has, tests hand a branch straight to a model."""

import pytest

from covey.models.providers import Providers
from covey.settings.home import Home
from covey.settings.settings import Settings
from tests.models.branches import Heard, home_config


@pytest.fixture
async def providers(home):
    opened = Providers(Settings(Home(home.path)), load_images=None)
    yield opened
    await opened.close()


@pytest.fixture
def heard():
    return Heard()


@pytest.fixture
def ask(providers, heard):
    """`await ask(*entries)` is one attempt at a reply to that branch."""

    async def one_attempt(*branch, name="test/scripted", effort="default"):
        return await providers.open(name, home_config()).reply(branch, effort, heard)

    return one_attempt


@pytest.fixture
def play(home, model, environment):
    """`play("deepseek")` points that built-in provider at the scripted model, which imitates it."""

    def built_in(name, **settings):
        model.rules.dialect = "generic" if name == "anthropic" else name
        if name == "deepseek":
            model.rules.max_output = 384_000
        environment[f"{name.upper()}_API_KEY"] = f"key-of-{name}"
        # With both of these set, the slow list of published prices stays unread.
        known = {"price": {"input": 1, "output": 2}, "context_window": 200_000}
        local = name in ("ollama", "llamacpp", "openrouter")
        home.provider(name, base_url=model.base_url, **({} if local else known) | settings)
        home.configure(model=f"{name}/scripted")
        return f"{name}/scripted"

    return built_in
