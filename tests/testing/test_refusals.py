"""The scripted model refuses what providers refuse, whatever the protocol."""

import base64
import io

import pytest
from PIL import Image


def png(width):
    buffer = io.BytesIO()
    Image.new("1", (width, 1)).save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()


@pytest.fixture(autouse=True)
def always_answer(model):
    model.respond(lambda request: "ok")


async def test_calls_and_results_must_pair(wire, model):
    user = wire.user()
    await wire.text(user, wire.call(), wire.result())
    assert "c1" in await wire.refusal(user, wire.call(), user)
    await wire.refusal(user, wire.result())
    await wire.refusal(user, wire.call(), wire.result(), wire.result())
    assert [refusal.cause for refusal in model.refusals] == ["malformed"] * 3
    assert len(model.requests) == 1


async def test_broken_history_is_refused(wire):
    user, long_id = wire.user(), "c" * 65
    assert "content" in await wire.refusal(wire.user(""))
    assert "content" in await wire.refusal(user, {"role": "assistant", "content": ""}, user)
    assert "surrogate" in await wire.refusal(wire.user("cut \ud83d here and more"))
    await wire.refusal(user, wire.call(arguments='{"path":"a'), wire.result())
    await wire.refusal(user, wire.call(long_id), wire.result(long_id))
    assert "role" in await wire.refusal({"content": "whose?"})


async def test_tools_need_plain_names_and_object_schemas(wire):
    await wire.text(tools=[wire.tool()])
    assert "pattern" in await wire.refusal(tools=[wire.tool("cal.list")])
    assert "unique" in await wire.refusal(tools=[wire.tool(), wire.tool()])
    assert "anyOf" in await wire.refusal(tools=[wire.tool(schema={"type": "object", "anyOf": []})])
    assert "object" in await wire.refusal(tools=[wire.tool(schema={"type": "string"})])


async def test_images_must_be_what_they_claim(wire, model):
    await wire.text(wire.image("image/png", png(10)))
    assert [image.media_type for image in model.requests[0].images] == ["image/png"]
    assert "does not match" in await wire.refusal(wire.image("image/jpeg", png(10)))
    assert "one of" in await wire.refusal(wire.image("image/bmp", png(10)))
    assert "Could not process" in await wire.refusal(wire.image("image/png", "AAAA"))


async def test_the_key_and_the_model_must_be_known(wire, model):
    model.rules.key, model.rules.models = "secret", ["scripted"]
    key = {"Authorization": "Bearer secret"}
    await wire.text(headers=key)
    await wire.refusal(headers={"Authorization": "Bearer wrong"}, status=401)
    await wire.refusal(headers=key, model="other", status=404)
    assert [refusal.cause for refusal in model.refusals] == ["key", "model"]


async def test_the_prompt_and_the_output_cap_must_fit(wire, model):
    model.rules.context_window, model.rules.max_output = 1000, 500
    await wire.text(wire.user("x" * 2000))
    await wire.refusal(wire.user("x" * 4000))
    await wire.refusal(**{wire.cap: 501})
    assert [refusal.cause for refusal in model.refusals] == ["overflow", "malformed"]


@pytest.mark.parametrize("protocol", ["openai-chat", "anthropic"])
async def test_the_output_cap_counts_against_the_window(wire, model):
    model.rules.context_window = 1000
    assert "context" in await wire.refusal(wire.user("x" * 2000), max_tokens=600)


async def test_anthropic_wants_smaller_images_when_there_are_many(connect):
    wire = connect("anthropic")
    small, wide = wire.image("image/png", png(10)), wire.image("image/png", png(2001))
    await wire.text(wide, *[small] * 19)
    assert "2000 pixels" in await wire.refusal(wide, *[small] * 20)
    assert "5 MB" in await wire.refusal(wire.image("image/png", "A" * 6_000_000))


@pytest.mark.parametrize(
    ("protocol", "options", "complaint"),
    [
        ("openai-chat", {"tools": []}, "empty array"),
        ("openai-chat", {"tool_choice": "auto"}, "tool_choice"),
        ("openai-responses", {"max_output_tokens": 15}, "max_output_tokens"),
        ("openai-responses", {"temperature": 0}, "temperature"),
        ("openai-responses", {"previous_response_id": "resp_1"}, "not found"),
        ("anthropic", {"temperature": 0}, "temperature"),
        ("anthropic", {"thinking": {"type": "enabled", "budget_tokens": 1024}}, "budget_tokens"),
        ("anthropic", {"system": [{"type": "text", "text": " "}]}, "non-whitespace"),
    ],
)
async def test_options_are_judged(wire, options, complaint):
    assert complaint in await wire.refusal(**options)


async def test_a_strict_function_must_require_every_property(connect):
    wire = connect("openai-responses")
    assert "strict mode" in await wire.refusal(tools=[wire.tool() | {"strict": True}])


async def test_anthropic_wants_results_first_ids_unique_and_the_user_last(connect):
    wire = connect("anthropic")
    user, use, result = wire.user(), wire.call(), wire.result()
    assert "immediately after" in await wire.refusal(user, use, user, result)
    assert "unique" in await wire.refusal(user, use, result, use, result)
    assert "prefill" in await wire.refusal(user, {"role": "assistant", "content": "So"})
