"""What each failure is taken for, and what the person is told."""

import socket
import time
from email.utils import formatdate

import pytest

from covey.models.interface import ModelError
from covey.models.retries import RetryPolicy
from covey.settings.config import RetryConfig
from covey.testing import Html, HttpError, Raw, Say, ScriptedModel, StreamError, sse
from tests.models.branches import DONE, SETUP, chunk, picture, user


@pytest.fixture
def failure(ask):
    async def of(*branch, **options):
        with pytest.raises(ModelError) as caught:
            await ask(*(branch or [SETUP, user()]), **options)
        return caught.value

    return of


@pytest.fixture
def closed_port():
    """Bound, so that nothing else can take it, but not listening."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


KINDS = [
    *((HttpError(status), "transient") for status in (408, 409, 429, 500, 503, 529)),
    (HttpError(502, body="<html>Bad gateway</html>"), "transient"),
    (HttpError(429, "Quota exceeded for requests per minute"), "transient"),
    (HttpError(429, "Too many tokens for this context window, slow down"), "transient"),
    (HttpError(400, headers={"x-should-retry": "true"}), "transient"),
    (HttpError(500, "No such image: worker"), "transient"),
    (HttpError(500, headers={"x-should-retry": "false"}), "refused"),
    (HttpError(400), "refused"),
    (HttpError(422), "refused"),
    (HttpError(429, "You exceeded your quota", code="insufficient_quota"), "setup"),
    (HttpError(402), "setup"),
    (HttpError(403), "setup"),
    (HttpError(400, body=[{"error": {"message": "Please pass a valid API key"}}]), "setup"),
    (HttpError(400, "Model Not Exist"), "setup"),
    (HttpError(413), "overflow"),
    (HttpError(400, "prompt is too long: 210000 tokens > 200000 maximum"), "overflow"),
    (HttpError(400, "The input token count (9) exceeds the maximum (8)"), "overflow"),
    (HttpError(500, "the request exceeds the available context size"), "overflow"),
    (HttpError(400, "Invalid `signature` in `thinking` block"), "reasoning"),
    (HttpError(404, "Item with id 'rs_1' not found."), "reasoning"),
    (Raw(sse({"choices": [], "error": {"code": 402, "message": "No credit"}})), "setup"),
    (Raw('{"error": {"message": "Busy", "code": 503}}', content_type="text/plain"), "transient"),
    (Raw('{"status": "ok"}', content_type="application/json"), "setup"),
    (Raw(chunk("insufficient_system_resource", content="Half"), DONE), "transient"),
    (Raw(), "transient"),
]


async def test_each_failure_is_taken_for_what_it_is(failure, model):
    model.script(*(step for step, _ in KINDS))
    assert [(step, (await failure()).kind) for step, _ in KINDS] == KINDS


@pytest.mark.parametrize(("status", "kind"), [(529, "transient"), (400, "refused")])
async def test_an_error_inside_a_200_is_a_failure(protocol, failure, model, status, kind):
    model.script(Say("Half", StreamError("Went wrong", status)))
    error = await failure()
    assert error.kind == kind
    assert "Went wrong" in error.message


async def test_a_refused_image_is_named(failure, model):
    model.script(HttpError(400, "unknown variant `image_url`, expected `text`"))
    assert (await failure(SETUP, user(images=[picture()]))).kind == "images"


async def test_a_web_page_or_a_missing_path_points_at_the_address(protocol, failure, model, home):
    model.script(Html())
    page = await failure()
    home.provider(base_url=f"{model.origin}/wrong")
    for error in (page, await failure()):
        assert error.kind == "setup"
        assert "base_url" in error.message


async def test_a_wrong_model_is_named(protocol, failure, model):
    model.rules.models = ["other"]
    assert "has no model 'scripted'" in (await failure()).message


async def test_a_wrong_key_names_its_variable_and_is_never_shown(
    protocol, failure, model, home, environment
):
    environment["MY_KEY"] = "sk-secret/123"
    home.provider(api_key_env="MY_KEY")
    model.script(
        HttpError(401, "Bad key sk-secret/123"),
        HttpError(400, "x" * 395 + "sk-secret/123"),
        HttpError(400, body='{"got": "sk-secret\\/123"}'),
        Say(StreamError("sk-secret/123")),
        Raw("data: sk-secret/123\n\n"),
    )
    errors = [await failure() for _ in range(5)]
    assert "set MY_KEY" in errors[0].message
    assert not [error for error in errors if "sk-s" in error.message]


async def test_a_redirect_is_not_followed(failure, model):
    async with ScriptedModel() as elsewhere:
        elsewhere.script("Leaked")
        target = f"{elsewhere.base_url}/chat/completions"
        model.script(HttpError(307, headers={"Location": target}))
        assert "base_url" in (await failure()).message
        assert not elsewhere.requests


async def test_a_dead_address_is_named(failure, home, closed_port):
    home.provider(base_url=f"http://me:password@127.0.0.1:{closed_port}/v1")
    error = await failure()
    assert error.kind == "setup"
    assert f"http://127.0.0.1:{closed_port}/v1 (connection refused)" in error.message


@pytest.mark.parametrize("address", ["localhost:1/v1", "ftp://x", "http://[", "http://x:port", ""])
async def test_a_malformed_address_is_refused_before_any_request(failure, home, address):
    home.provider(base_url=address)
    assert "base_url" in (await failure()).message


async def test_a_key_with_stray_characters_is_refused(failure, home, environment):
    environment["MY_KEY"] = "first\nsecond"
    home.provider(api_key_env="MY_KEY")
    assert "copy it again" in (await failure()).message


@pytest.mark.parametrize("key", ["sk-ant-1234", "AIzaSy" + "a1" * 16])
async def test_a_key_in_the_place_of_its_variable_is_never_shown(failure, home, key):
    home.provider(api_key_env=key)
    message = (await failure()).message
    assert "must be the name of a variable" in message
    assert key not in message


async def test_the_wait_that_a_provider_asks_for_is_read_in_each_form(failure, model):
    forms = [
        {"Retry-After": "7"},
        {"retry-after-ms": "1500", "Retry-After": "2"},
        {"Retry-After": "-3"},
        {"Retry-After": "soon"},
        {"Retry-After": "nan"},
        {"Retry-After": formatdate(time.time() + 3_600, usegmt=True)},
    ]
    model.script(*(HttpError(429, headers=headers) for headers in forms))
    waits = [(await failure()).retry_after for _ in forms]
    assert waits == [7, 1.5, 0, None, None, pytest.approx(3_600, abs=120)]


def test_back_off_doubles_and_is_bounded():
    def delay(error, failed, paid=0, remaining=300, **settings):
        policy = RetryPolicy(RetryConfig(**{"first_delay": 1} | settings), default_wait=300)
        return policy.delay(error, failed, paid, remaining)

    busy = ModelError("transient", "Busy", reason="outage")
    for attempt in range(1, 7):
        assert 0.75 <= delay(busy, attempt) / 2 ** (attempt - 1) <= 1
    assert 45 <= delay(busy, 5_000) <= 60
    assert delay(busy, 7, paid=6) is None
    assert delay(busy, 7, paid=7, attempts=8) is not None
    assert delay(busy, 2, attempts=2) is None
    assert (delay(busy, 2, remaining=0.5), delay(busy, 2, remaining=0)) == (0.5, None)
    assert (delay(busy, 6, first_delay=0), delay(busy, 20, first_delay=0)) == (0, 60)
    assert delay(ModelError("transient", "Busy", 7), 1) == 7
    assert delay(ModelError("transient", "Busy", 301), 1) is None
    assert delay(ModelError("refused", "No"), 1) is None
