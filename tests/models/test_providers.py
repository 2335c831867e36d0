"""Listing, connecting and removing providers."""

import asyncio
import re
from pathlib import Path

import pytest

from covey.host.keys import key_variables
from covey.models.interface import ModelError
from covey.models.presets import PRESETS
from covey.protocol.errors import CoveyError
from covey.protocol.methods.providers import (
    ModelList,
    ProviderConnect,
    ProviderList,
    ProviderRemove,
)
from covey.settings.home import Home
from covey.settings.settings import Settings
from covey.testing import ScriptedModel
from tests.models.branches import SETUP, user

KNOWN = {"context_window": 100_000, "price": {"input": 1, "output": 1}}


async def listed(covey):
    return {info.name: info for info in (await covey.call(ProviderList())).providers}


def new_provider(model, **fields):
    given = {"protocol": "openai-chat", "base_url": model.base_url, "api_key": "right"}
    return ProviderConnect(name="mine", **given | fields)


async def test_the_list_says_where_each_key_comes_from(covey, environment):
    environment["GOOGLE_API_KEY"] = "from-the-environment"
    providers = await listed(covey)
    local = ["ollama", "llamacpp", "lmstudio", "vllm", "test"]
    assert [name for name, info in providers.items() if info.local] == local
    assert {name: info.key for name, info in providers.items() if info.key != "missing"} == {
        "gemini": "environment"
    } | dict.fromkeys(local, "not-needed")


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
    home.provider(name, **KNOWN)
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


async def test_every_variable_that_may_hold_a_key_is_known(home):
    home.provider(api_key_env="MY_KEY")
    assert {"MY_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"} <= key_variables(
        Settings(Home.locate()).config()
    )


async def test_each_preset_sends_its_own_key_and_is_in_the_manual(ask, model, home, environment):
    manual = (Path(__file__).parents[2] / "docs/guides/providers.md").read_text()
    for name, preset in PRESETS.items():
        assert re.search(rf"(?m)^\| `{name}` .*`{re.escape(preset.base_url)}`", manual), name
        model.rules.key = f"key-of-{name}" if preset.key_variables else None
        environment.update(dict.fromkeys(preset.key_variables, f"key-of-{name}"))
        home.provider(name, base_url=model.base_url, **KNOWN)
        model.script("Hi")
        assert (await ask(SETUP, user(), name=f"{name}/m")).text == "Hi", name


async def test_an_address_that_depends_on_the_account_names_what_it_lacks(
    ask, providers, environment
):
    environment["AZURE_OPENAI_API_KEY"] = "made-up"
    with pytest.raises(ModelError, match=r"set AZURE_OPENAI_ENDPOINT, or .* base_url"):
        await ask(SETUP, user(), name="azure/m")

    environment["AZURE_OPENAI_ENDPOINT"] = "https://shop.openai.azure.com/"
    environment["AWS_REGION"] = "eu-west-1"
    addresses = {info.name: info.base_url for info in providers.describe()}
    assert addresses["azure"] == "https://shop.openai.azure.com/openai/v1"
    assert addresses["bedrock"] == "https://bedrock-mantle.eu-west-1.api.aws/anthropic"


async def test_a_server_of_ones_own_never_gets_the_key_of_the_vendor_it_is_named_for(
    ask, model, home, environment
):
    environment["DASHSCOPE_API_KEY"] = "the-vendors"
    home.provider("qwen", protocol="openai-chat", base_url=model.base_url)
    model.script("Hi")
    await ask(SETUP, user(), name="qwen/m")
    assert "Authorization" not in model.requests[-1].headers


async def test_headers_are_sent_and_replace_coveys_own(ask, model, home, environment):
    headers = {"X-Team": "${TEAM}/a", "Authorization": "Token mine"}
    environment["MY_KEY"] = "replaced"
    home.provider(api_key_env="MY_KEY", headers=headers)
    with pytest.raises(ModelError, match="needs the variable TEAM"):
        await ask(SETUP, user())

    environment["TEAM"] = "blue"
    model.script("Hi")
    await ask(SETUP, user())
    sent = model.requests[-1].headers
    assert (sent["X-Team"], sent["Authorization"]) == ("blue/a", "Token mine")

    home.provider(headers={"X-Team": "a\r\nX-Other: b"})
    with pytest.raises(ModelError, match="characters that no header may have"):
        await ask(SETUP, user())


async def test_a_key_that_spans_workspaces_is_told_its_remedy(ask, play, model, environment):
    name = play("anthropic")
    model.rules.workspace = "wrkspc_1"
    with pytest.raises(ModelError, match=r"set ANTHROPIC_WORKSPACE_ID, or put headers = "):
        await ask(SETUP, user(), name=name)

    environment["ANTHROPIC_WORKSPACE_ID"] = "wrkspc_1"
    model.script("Hi")
    assert (await ask(SETUP, user(), name=name)).text == "Hi"


async def test_a_key_command_runs_once_for_all_and_again_when_its_key_expires(
    ask, model, home, tmp_path
):
    vault, runs = tmp_path / "vault", tmp_path / "runs"
    home.provider(api_key_command=["sh", "-c", f"echo >>{runs}; cat {vault}"])
    for count, key in enumerate(["first", "second"], 1):
        vault.write_bytes(f"{key}\r\nlogin: me\r\n".encode())
        model.rules.key = key
        model.script(*["Hi"] * 3)
        replies = await asyncio.gather(*(ask(SETUP, user()) for _ in range(3)))
        assert [reply.text for reply in replies] == ["Hi"] * 3
        assert runs.read_text().count("\n") == count

    model.rules.key = "third"
    with pytest.raises(ModelError, match=r"refused the key.*what the api_key_command"):
        await ask(SETUP, user())


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-vault"], "did not start"),
        (["sh", "-c", "echo half-a-key; echo locked >&2; exit 3"], r"exit code 3 \(locked\)"),
        (["true"], "must print the key"),
    ],
)
async def test_a_key_command_that_fails_is_named_with_the_cause(ask, home, command, cause):
    home.provider(api_key_command=command)
    with pytest.raises(ModelError, match=f"api_key_command .*{cause}") as caught:
        await ask(SETUP, user())
    assert "half-a-key" not in caught.value.message
