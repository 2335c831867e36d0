"""What a provider's refusal means, and what the person can do about it."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Self

from covey.models.catalog import Provider
from covey.models.interface import ErrorKind, ModelError
from covey.protocol.base import well_formed

_LONGEST_QUOTE = 400


def _any_of(*patterns: str) -> str:
    """Not compiled, as most runs meet no refusal."""
    return "(?i)" + "|".join(patterns)


_NO_CREDIT = _any_of("insufficient_quota", "credit balance is too low")
_THROTTLED = _any_of("rate.?limit", "throttl", "too many requests", "per min")
_OVERFLOW = _any_of(
    "context.(length|window|size|limit)",
    "(prompt|input) (is )?too long",
    "input token count.*exceeds",
    "maximum prompt length",
    "reduce the length of the messages",
    "exceeded model token limit",
    "request_too_large",
)
_BAD_KEY = _any_of("api.?key.{0,20}(invalid|not valid|expired)", "(invalid|valid).(x-)?api.?key")
_BAD_MODEL = _any_of(
    "model_not_found",
    r"model\b.{0,120}(not found|not exist|not available)",
    "(invalid|unknown|no such|not a valid) model",
    "supported (api )?model names",
)
_BAD_IMAGE = _any_of(r"(?<![a-z])images?(?![a-z])", "multimodal", r"\bvision\b")
_BAD_REASONING = _any_of(
    "encrypted.content",
    "signature",
    "different conversation",
    "thinking.{0,40}block",
    "reasoning.{0,10} item",
    "of type .reasoning",
    r"item with id .rs_",
)
_BAD_EFFORT = _any_of("effort", "thinking", r"reasoning\b")
_STATUS_OF_CODE = (
    (_any_of("authentication", "invalid_api_key"), 401),
    (_any_of("permission"), 403),
    (_any_of("not_found"), 404),
    (_any_of("rate_limit"), 429),
    (_any_of("invalid", "policy", "content_filter"), 400),
)


class Rejection(Exception):  # noqa: N818
    """A provider's own report of a failure. Its words may echo the key: show only `explain`'s."""

    def __init__(
        self, status: int, words: str, codes: str = "", headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status)
        self.status = status
        self.words = words
        self.codes = codes
        self.headers = headers or {}

    @classmethod
    def from_body(cls, status: int, body: str, headers: Mapping[str, str] | None = None) -> Self:
        return cls(status, *_read_error(body), headers)

    @classmethod
    def in_stream(cls, data: str) -> Self:
        """An error inside a 200, with the status that it would have had outside."""
        words, codes = _read_error(data)
        if number := re.search(r"\b[45]\d\d\b", codes):
            return cls(int(number[0]), words, codes)
        statuses = (status for pattern, status in _STATUS_OF_CODE if re.search(pattern, codes))
        return cls(next(statuses, 500), words, codes)

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, f"{self.codes} {self.words[:2_000]}"))

    @property
    def is_overflow(self) -> bool:
        if self.status == 429 or self.says(_THROTTLED):
            return False
        return self.status == 413 or self.says(_OVERFLOW)


def explain(
    rejection: Rejection, provider: Provider, model: str | None = None, *, with_images: bool = False
) -> ModelError:
    kind, problem, fix = _diagnose(rejection, provider, model, with_images)
    words = quote(rejection.words, provider)
    detail = f"{rejection.status}: {words}" if words else f"HTTP {rejection.status}"
    retry_after = _retry_after(rejection.headers) if kind == "transient" else None
    if retry_after and retry_after >= 120:
        fix = f"it asks for a wait of {retry_after / 60:,.0f} minutes"
    message = f"{problem} ({detail}): {fix}." if fix else f"{problem} ({detail})."
    return ModelError(kind, message, retry_after)


def wrong_address(provider: Provider, answer: str) -> ModelError:
    return ModelError(
        "setup",
        f"{provider.address} answered with {answer}: check base_url under {provider.table}.",
    )


def quote(words: str, provider: Provider) -> str:
    """Somebody else's words, made fit to show: one short line, without the key."""
    if provider.key:
        words = words.replace(provider.key, "[key]")
    line = " ".join(well_formed(words).split()).rstrip(".")
    line = "".join(filter(str.isprintable, line[: _LONGEST_QUOTE + 1]))
    return line if len(line) <= _LONGEST_QUOTE else f"{line[:_LONGEST_QUOTE]}…"


def _diagnose(
    rejection: Rejection, provider: Provider, model: str | None, with_images: bool
) -> tuple[ErrorKind, str, str]:
    name, status = provider.name, rejection.status
    should_retry = rejection.headers.get("x-should-retry")
    if status == 402 or rejection.says(_NO_CREDIT):
        return "setup", f"The account at {name} is out of credit", "add some, or change provider"
    if rejection.is_overflow:
        return "overflow", "The conversation is too long for the model's context window", ""
    # llama.cpp answers 500 to an image that its model cannot see.
    if with_images and status in (400, 404, 415, 422, 500) and rejection.says(_BAD_IMAGE):
        return "images", f"The provider {name} refused an image", ""
    passing = status in (408, 409, 429) or status >= 500
    if should_retry == "true" or (passing and should_retry != "false"):
        state = "is limiting requests" if status == 429 else "failed"
        return "transient", f"The provider {name} {state}", ""
    if status in (400, 404, 422) and rejection.says(_BAD_REASONING):
        return "reasoning", f"The provider {name} refused the model's earlier reasoning", ""
    if fault := _setup_fault(rejection, provider, model):
        return "setup", *fault
    fix = ""
    if "reasoning_content" in rejection.words:
        fix = f'if it serves DeepSeek, set dialect = "deepseek" under {provider.table}'
    elif rejection.says(_BAD_EFFORT):
        fix = "try another reasoning effort"
    return "refused", f"The provider {name} refused the request", fix


def _setup_fault(
    rejection: Rejection, provider: Provider, model: str | None
) -> tuple[str, str] | None:
    name, status = provider.name, rejection.status
    if rejection.says("anthropic-workspace-id"):
        fix = (
            "set ANTHROPIC_WORKSPACE_ID, or put "
            f'headers = {{ anthropic-workspace-id = "..." }} under {provider.table}'
        )
        return f"The key for {name} needs the id of one of its workspaces", fix
    if status == 401 or rejection.says(_BAD_KEY):
        problem = "refused the key" if provider.key or provider.key_command else "wants a key"
        return f"The provider {name} {problem}", _key_fix(provider)
    if status == 403:
        return f"The provider {name} denied access", "check what its key is allowed to use"
    names_model = status == 404 and re.search(r"\bmodel\b", rejection.words, re.IGNORECASE)
    if model and (names_model or rejection.says(_BAD_MODEL)):
        fix = f"choose one that it has, with -m {name}/MODEL or `model` in config.toml"
        return f"The provider {name} has no model {model!r}", fix
    if status in (404, 405) or 300 <= status < 400:
        problem = f"There is no {provider.protocol} API at {provider.address}"
        return problem, f"check base_url and protocol under {provider.table}"
    return None


def _key_fix(provider: Provider) -> str:
    if provider.key_is_stored:
        return "replace the saved key in the web app's settings"
    if provider.key_command:
        return f"check what the api_key_command under {provider.table} prints"
    if provider.key_variable:
        return f"set {provider.key_variable} to a valid key"
    return f"name the variable that holds it as api_key_env under {provider.table}"


def _read_error(body: str) -> tuple[str, str]:
    """The message and the codes of an error body, whatever its content type claims."""
    try:
        error = json.loads(body)
    except (ValueError, RecursionError):
        return ("" if body.lstrip().startswith("<") else body), ""
    if isinstance(error, list) and error:
        error = error[0]
    if isinstance(error, dict):
        error = error.get("error") or error
    if not isinstance(error, dict):
        return str(error), ""
    words = str(error.get("message") or error.get("detail") or error)
    # OpenRouter's own message says only that the provider behind it failed.
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):
        words = f"{words}: {metadata['raw']}"
    return words, " ".join(str(error[key]) for key in ("code", "type", "status") if error.get(key))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = headers.get(name, "")
        try:
            seconds = float(value) * unit
        except ValueError:
            try:
                seconds = parsedate_to_datetime(value).timestamp() - time.time()
            except (ValueError, OverflowError):
                continue
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    return None
