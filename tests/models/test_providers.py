"""Listing, connecting and removing providers."""

import pytest

from covey.models.interface import ModelError
from covey.protocol.errors import CoveyError
from covey.protocol.methods.providers import (
    ModelList,
    ProviderConnect,
    ProviderList,
    ProviderRemove,
)
from covey.testing import ScriptedModel
from tests.models.branches import SETUP, user


async def listed(covey):
    return {info.name: info for info in (await covey.call(ProviderList())).providers}


def new_provider(model, **fields):
    given = {"protocol": "openai-chat", "base_url": model.base_url, "api_key": "right"}
    return ProviderConnect(name="mine", **given | fields)


async def test_the_list_says_where_each_key_comes_from(covey, environment):
    environment["GOOGLE_API_KEY"] = "from-the-environment"
    providers = await listed(covey)
    assert {name: info.key for name, info in providers.items()} == {
        "anthropic": "missing",
        "openai": "missing",
        "deepseek": "missing",
        "openrouter": "missing",
        "gemini": "environment",
        "ollama": "not-needed",
        "llamacpp": "not-needed",
        "test": "not-needed",
    }
    assert [name for name, info in providers.items() if info.local] == [
        "ollama",
        "llamacpp",
        "test",
    ]


async def test_models_come_from_each_provider_that_is_set_up(protocol, covey, model, home):
    model.rules.models = ["a", "b"]
    home.provider("broken", protocol=protocol, base_url=f"{model.origin}/wrong")
    found = await covey.call(ModelList())
    assert [info.id for info in found.models] == ["test/a", "test/b"]
    assert list(found.errors) == ["broken"]


async def test_a_connected_provider_works_until_it_is_removed(covey, model, home, project):
    model.rules.key = "right"
    found = await covey.call(new_provider(model, api_key=" right\n"))
    assert [info.id for info in found.models] == ["mine/scripted"]
    assert (await listed(covey))["mine"].key == "stored"
    assert "right" not in home.config_file.read_text()

    model.script("Hi")
    session = await covey.create(cwd=str(project), model="mine/scripted")
    assert (await session.run("Hello")).text == "Hi"

    await covey.call(ProviderRemove(name="mine"))
    assert "mine" not in await listed(covey)
    assert "right" not in (home.path / "secrets.json").read_text()


async def test_a_failed_connection_saves_nothing(covey, model, home):
    model.rules.key = "right"
    for mistake in ({"api_key": "wrong"}, {"protocol": None}, {"base_url": "x"}):
        with pytest.raises(CoveyError) as caught:
            await covey.call(new_provider(model, **mistake))
        assert caught.value.code == "invalid", mistake
    assert "mine" not in await listed(covey)
    assert not (home.path / "secrets.json").exists()


async def test_a_saved_key_is_never_sent_to_a_new_address(covey, model):
    await covey.call(new_provider(model))
    async with ScriptedModel() as elsewhere:
        elsewhere.rules.key = "right"
        with pytest.raises(CoveyError, match="new address"):
            await covey.call(ProviderConnect(name="mine", base_url=elsewhere.base_url))
    assert (await listed(covey))["mine"].base_url == model.base_url


@pytest.mark.parametrize(
    ("name", "path"), [("anthropic", ""), ("anthropic", "/v1/"), ("openai", "/v1")]
)
async def test_a_built_in_provider_takes_its_usual_variables(
    ask, providers, model, home, environment, name, path
):
    environment[f"{name.upper()}_BASE_URL"] = model.origin + path
    home.provider(name, context_window=100_000, price={"input": 1, "output": 1})
    assert {info.name: info.base_url for info in providers.describe()}[name] == model.origin + path
    with pytest.raises(ModelError, match=f"set {name.upper()}_API_KEY"):
        await ask(SETUP, user(), name=f"{name}/m")

    environment[f"{name.upper()}_API_KEY"] = model.rules.key = "right"
    model.script("Hi")
    assert (await ask(SETUP, user(), name=f"{name}/m")).text == "Hi"


async def test_a_malformed_model_name_is_refused_with_the_known_providers(covey, project):
    for name in ("scripted", "test/", "/scripted", "nobody/scripted"):
        with pytest.raises(CoveyError, match="anthropic, openai"):
            await covey.create(cwd=str(project), model=name)


async def test_every_variable_that_may_hold_a_key_is_known(providers, home, project):
    home.provider(api_key_env="MY_KEY")
    assert {"MY_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"} <= providers.key_variables(project)
