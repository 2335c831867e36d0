"""What is sent to each provider, and what is learned from it."""

import sys

import pytest

from covey.models.interface import ModelError
from covey.testing import HttpError, Say, Tokens
from tests.models.branches import SETUP, assistant, user

ADAPTIVE = {"type": "adaptive", "display": "summarized"}
EFFORT_FIELDS = {
    "thinking",
    "output_config",
    "reasoning",
    "reasoning_effort",
    "chat_template_kwargs",
}


@pytest.fixture(autouse=True)
def always_answers(model):
    model.respond(lambda _: "ok")


@pytest.mark.parametrize(
    ("name", "effort", "expected"),
    [
        (
            "anthropic/claude-opus-4-6",
            "max",
            {"thinking": ADAPTIVE, "output_config": {"effort": "max"}},
        ),
        (
            "anthropic/claude-sonnet-5-5",
            "low",
            {"thinking": ADAPTIVE, "output_config": {"effort": "low"}},
        ),
        (
            "anthropic/claude-haiku-4-5-20251001",
            "max",
            {"thinking": {"type": "enabled", "budget_tokens": 48_000}},
        ),
        (
            "anthropic/claude-sonnet-4-20250514",
            "low",
            {"thinking": {"type": "enabled", "budget_tokens": 2_048}},
        ),
        ("anthropic/claude-opus-5", "off", {"thinking": {"type": "disabled"}}),
        ("openai/m", "high", {"reasoning": {"effort": "high", "summary": "auto"}}),
        ("openai/m", "off", {"reasoning": {"effort": "none"}}),
        ("deepseek/m", "medium", {"thinking": {"type": "enabled"}, "reasoning_effort": "high"}),
        ("deepseek/m", "off", {"thinking": {"type": "disabled"}}),
        ("openrouter/a/b", "max", {"reasoning": {"effort": "max"}}),
        ("gemini/m", "max", {"reasoning_effort": "high"}),
        ("zai/m", "off", {"thinking": {"type": "disabled"}}),
        ("ollama/m", "off", {"reasoning_effort": "none"}),
        ("llamacpp/m", "off", {"chat_template_kwargs": {"enable_thinking": False}}),
    ],
)
async def test_effort_is_sent_in_each_providers_words(ask, model, play, name, effort, expected):
    play(name.partition("/")[0])
    await ask(SETUP, user(), name=name, effort=effort)
    await ask(SETUP, user(), name=name)

    chosen, default = (request.body for request in model.requests)
    assert {field: chosen[field] for field in EFFORT_FIELDS & chosen.keys()} == expected
    assert not EFFORT_FIELDS & default.keys()


@pytest.mark.parametrize(
    ("name", "field"), [("openai", "max_completion_tokens"), ("deepseek", "max_tokens")]
)
async def test_the_output_cap_has_the_name_that_the_provider_wants(ask, model, play, name, field):
    await ask(SETUP, user(), name=play(name, protocol="openai-chat", max_output_tokens=500))
    assert model.requests[0].body[field] == 500


async def test_openai_stores_nothing(ask, model, play):
    await ask(SETUP, user(), name=play("openai"))
    body = model.requests[0].body
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])
    assert body["tools"][0]["strict"] is False


@pytest.mark.parametrize(
    ("name", "field"), [("openai", "prompt_cache_key"), ("openrouter", "session_id")]
)
async def test_each_session_has_a_key_of_its_own(covey, project, model, play, name, field):
    play(name)
    first, second = [await covey.create(cwd=str(project)) for _ in range(2)]
    for session in (first, second, first):
        await session.run("Hi")
    assert [request.body[field] for request in model.requests] == [first.id, second.id, first.id]


async def test_claude_and_deepseek_get_the_models_own_cap(ask, model, play):
    model.rules.models, model.rules.max_output = ["claude-x"], 96_000
    play("anthropic")
    await ask(SETUP, user(), name="anthropic/claude-x")
    model.rules.models = None
    await ask(SETUP, user(), name=play("deepseek", context_window=1_000_000), effort="off")
    assert [request.body["max_tokens"] for request in model.requests] == [96_000, 256_000]


async def test_a_servers_own_low_cap_is_raised_once_it_has_cut_a_reply(ask, model):
    cut = [SETUP, user(), assistant("Half", stop="length"), user()]
    await ask(*cut)
    model.script(HttpError(400, "Invalid API parameter"))
    await ask(*cut)
    assert [request.body.get("max_tokens") for request in model.requests] == [32_000, 32_000, None]


@pytest.mark.parametrize("protocol", ["anthropic"])
async def test_a_gateway_that_hides_why_it_refuses_gets_a_modest_cap(protocol, ask, model):
    model.respond(lambda sent: HttpError(400) if sent.body["max_tokens"] > 32_000 else "ok")
    assert (await ask(SETUP, user(), name="test/claude-opus-5")).text == "ok"


async def test_a_small_balance_gets_a_cap_that_it_covers(ask, model, play):
    name = play("openrouter")
    model.rules.affordable_tokens = 3_000
    assert (await ask(SETUP, user(), name=name)).text == "ok"
    assert 2_000 < model.requests[0].body["max_tokens"] <= 3_000

    model.rules.affordable_tokens = 12
    with pytest.raises(ModelError, match="out of credit"):
        await ask(SETUP, user(), name=name)
    assert len(model.take_refusals()) == 2


async def test_claude_is_asked_to_cache_the_setup_and_the_last_two_prompts(ask, model, play):
    play("openrouter")
    await ask(SETUP, user(), name="openrouter/anthropic/claude")
    await ask(SETUP, *[user(), assistant("Hi")] * 3, user(), name=play("anthropic"))

    routed, direct = (request.body for request in model.requests)
    assert routed["cache_control"] == direct["system"][0]["cache_control"] == {"type": "ephemeral"}
    marks = ["cache_control" in message["content"][-1] for message in direct["messages"]]
    assert marks == [False, False, False, False, True, False, True]


@pytest.mark.parametrize("protocol", ["anthropic", "openai-chat"])
@pytest.mark.parametrize("window_is_known", [True, False])
async def test_a_prompt_that_fits_is_not_refused_for_its_output_cap(
    protocol, window_is_known, ask, model, home
):
    model.rules.context_window = 128_000
    home.provider(max_output_tokens=65_000, context_window=128_000 if window_is_known else None)
    assert (await ask(SETUP, user("word" * 63_500))).text == "ok"
    assert 50_000 < model.requests[0].body["max_tokens"] < 64_500
    assert len(model.refusals) == (0 if window_is_known else 1)


async def test_a_cap_above_the_models_maximum_is_lowered(protocol, ask, model, home):
    model.rules.max_output = 8_192
    home.provider(max_output_tokens=32_000)
    assert (await ask(SETUP, user())).text == "ok"
    assert len(model.take_refusals()) == 1
    assert b'tokens":8192' in model.requests[0].raw


async def test_lowering_the_cap_is_tried_only_so_often(ask, model, home):
    home.provider(max_output_tokens=32_000)
    model.respond(lambda sent: HttpError(400, f"max_tokens > {sent.body['max_tokens'] - 1}"))
    with pytest.raises(ModelError):
        await ask(SETUP, user())
    assert len(model.requests) == 3


async def test_a_prompt_that_does_not_fit_is_an_overflow(protocol, ask, model):
    model.rules.context_window = 4_000
    with pytest.raises(ModelError) as caught:
        await ask(SETUP, user("word" * 5_000))
    assert caught.value.kind == "overflow"
    assert len(model.refusals) == 1


async def test_an_overflow_is_known_in_each_providers_words(ask, model):
    model.rules.context_window = 4_000
    for model.rules.dialect in ("qwen", "zai", "copilot", "openrouter"):
        with pytest.raises(ModelError) as caught:
            await ask(SETUP, user("word" * 5_000))
        assert caught.value.kind == "overflow", model.rules.dialect


@pytest.mark.parametrize(
    ("name", "configured", "limit"),
    [
        ("openai/gpt-5.4", None, 272_000),
        ("openai/gpt-5.4", 1_050_000, 922_000),
        ("openai/gpt-5", None, 272_000),
        ("gemini/gemini-3.1-pro-preview", None, 200_000),
        ("anthropic/claude-opus-5-6", None, 1_000_000),
    ],
)
async def test_prompts_stay_below_the_input_limit_and_the_price_step(
    ask, play, name, configured, limit
):
    play(name.partition("/")[0], context_window=configured, price=None)
    message = await ask(SETUP, user(), name=name)
    assert message.context_window == limit
    assert message.usage.cost > 0


async def test_a_session_is_compacted_before_the_price_steps_up(covey, project, model, play, home):
    play("openai", context_window=None, price=None)
    home.configure(model="openai/gpt-5.4")
    model.script(Say("word " * 2_000, usage=Tokens(250_000, 10)), "A summary")
    session = await covey.create(cwd=str(project))
    await session.run("One")
    await session.run("Two")
    assert "A summary" in "".join(model.requests[-1].user_texts)


async def test_the_providers_own_price_beats_the_published_one(ask, model, home, environment):
    environment["MY_KEY"] = "key"
    home.provider(api_key_env="MY_KEY", context_window=50_000)
    model.rules.models, model.rules.price = ["claude-haiku-4-5"], (2, 20)
    model.script(Say("ok", usage=Tokens(1_000, 100)))
    message = await ask(SETUP, user(), name="test/claude-haiku-4-5")
    assert message.usage.cost == pytest.approx(0.004)


@pytest.mark.parametrize("name", ["ollama", "llamacpp", "openrouter"])
async def test_the_window_is_learned_from_the_provider(ask, model, play, name):
    model.rules.context_window = 4_096
    assert (await ask(SETUP, user(), name=play(name))).context_window == 4_096


async def test_a_models_own_settings_beat_its_providers(protocol, ask, model, home):
    price = {"input": 2, "output": 10, "cache_read": 0.2, "cache_write": 2.5}
    home.provider(context_window=50_000, price={"input": 1, "output": 1})
    home.provider(models={"big": {"context_window": 90_000, "price": price}})
    model.respond(lambda _: Say("ok", usage=Tokens(1_000, 100, cache_read=500)))

    big, other = await ask(SETUP, user(), name="test/big"), await ask(SETUP, user())
    assert (big.context_window, big.usage.cost) == (90_000, pytest.approx(0.0021))
    assert (other.context_window, other.usage.cost) == (50_000, pytest.approx(0.0011))


async def test_a_well_known_model_has_its_published_price_and_window(ask, model):
    model.script(Say("ok", usage=Tokens(1_000, 100)))
    message = await ask(SETUP, user(), name="test/claude-haiku-4-5")
    assert (message.context_window, message.usage.cost) == (200_000, pytest.approx(0.0015))


async def test_an_unknown_model_does_not_load_the_price_list(ask, monkeypatch):
    monkeypatch.delitem(sys.modules, "genai_prices", raising=False)
    assert (await ask(SETUP, user())).usage.cost is None
    assert "genai_prices" not in sys.modules
