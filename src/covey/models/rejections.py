"""What a provider's refusal means, and what the person can do about it."""

import json
import re
from collections.abc import Mapping
from typing import Self

from covey.models import resets
from covey.models.catalog import Provider
from covey.models.interface import ErrorKind, ModelError
from covey.protocol.base import well_formed
from covey.protocol.waits import WaitReason

_LONGEST_QUOTE = 400
_LONGEST_RATE_LIMIT = 120
"""In seconds. A limit that lasts longer is a usage window."""


def _any_of(*patterns: str) -> str:
    """The pattern is left uncompiled, since most runs meet no refusal."""
    return "(?i)" + "|".join(patterns)


_NO_CREDIT = _any_of(
    # Qwen gives OpenAI's code to its limit of tokens a minute.
    "insufficient_quota(?!.*allocated quota exceeded)",
    "credit balance is too low",
    "insufficient.(balance|credits|funds)",
    "exceeded_current_quota",
    "billing_(not_active|hard_limit)",
    "used all available credits",
    "credits are depleted",
)
_USAGE_WINDOW = _any_of(
    "(?<!not your )usage.?limit",
    "(hour|hourly|daily|weekly|monthly).(token.|request.)?(limit|quota)",
    "per.?day",
)
_BEYOND_PLAN = _any_of(r"\blimit: 0\b", r"request too large for .{0,200}\blimit \d+, requested")
"""The limit is lower than one request, so no wait helps."""
_THROTTLED = _any_of("rate.?limit", "throttl", "too many requests", "per min")
_OVERFLOW = _any_of(
    "context.(length|window|size|limit)",
    "(prompt|input|conversation) (is )?too long",
    "(input|prompt) token count.*exceeds",
    "(prompt|input)( length| tokens)? exceeds? (the )?(max|limit|configured)",
    "maximum (allowed )?(prompt|input) length",
    "max_prompt_tokens_exceeded",
    "range of input length",
    "maximum model length",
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
_BAD_IMAGE = _any_of(
    r"(?<![a-z])images?(?![a-z])", "multimodal", r"\bvision\b", "content must be a string"
)
_BAD_REASONING = _any_of(
    "encrypted.content",
    "signature",
    "different conversation",
    "thinking.{0,40}block",
    "reasoning.{0,10} item",
    "of type .reasoning",
    r"item with id .rs_",
)
_BAD_CALL = _any_of(
    "tool_use_failed", "output_parse_failed", "error parsing tool call", "failed to parse input"
)
UNKNOWN_FIELD = _any_of(
    "unsupported",
    "not support",
    "unknown (parameter|field|name|argument)",
    "unrecogni[sz]ed",
    "unexpected",
    "extra.(inputs|forbidden|fields)",
    "not (permitted|allowed)",
)
TEMPLATE_FAULT = _any_of(
    "jinja", "chat.template", "roles must alternate", "role not supported", "schema conversion"
)
"""Local servers answer 500 to a request that their chat template refuses."""
_STATUS_OF_CODE = (
    (_any_of("authentication", "invalid_api_key"), 401),
    (_any_of("permission"), 403),
    (_any_of("not_found"), 404),
    (_any_of("rate_limit"), 429),
    (_any_of("invalid", "policy", "content_filter"), 400),
)


class Rejection(Exception):  # noqa: N818
    """A provider's own report of a failure.

    It may echo the key, so show only what `explain` gives.
    """

    def __init__(
        self,
        status: int,
        words: str,
        codes: str = "",
        headers: Mapping[str, str] | None = None,
        body: str = "",
    ) -> None:
        super().__init__(status)
        self.status = status
        self.words = words
        self.codes = codes
        self.headers = headers or {}
        self.body = body

    @classmethod
    def from_body(cls, status: int, body: str, headers: Mapping[str, str] | None = None) -> Self:
        return cls(status, *_read_error(body), headers, body)

    @classmethod
    def in_stream(cls, data: str) -> Self:
        """An error inside a 200, with the status that it would have had outside."""
        words, codes = _read_error(data)
        if number := re.search(r"\b[45]\d\d\b", codes):
            return cls(int(number[0]), words, codes, body=data)
        statuses = (status for pattern, status in _STATUS_OF_CODE if re.search(pattern, codes))
        return cls(next(statuses, 500), words, codes, body=data)

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, f"{self.codes} {self.words[:2_000]}"))

    @property
    def retry_after(self) -> float | None:
        """The seconds until it is worth asking again, if the provider tells."""
        told = [resets.retry_after(self.headers), self._reset_in_body]
        if self.status == 429:  # any answer may have these headers
            told.append(resets.reset_in_headers(self.headers))
        return next((seconds for seconds in told if seconds is not None), None)

    @property
    def is_usage_window(self) -> bool:
        """Whether an allowance is spent that comes back by itself, as credit does not."""
        if self.status not in (400, 402, 403, 429) or self.says(_BEYOND_PLAN):
            return False
        names_window = bool(re.search(_USAGE_WINDOW, f"{self.words[:2_000]} {self.body[:8_000]}"))
        if self.status in (400, 402) or self.says(_NO_CREDIT):
            return names_window and self.retry_after is not None
        return names_window or (
            self.status == 429 and (self.retry_after or 0) > _LONGEST_RATE_LIMIT
        )

    @property
    def reason(self) -> WaitReason:
        """Why a request waits, if this rejection is transient."""
        if self.is_usage_window:
            return "usage-limit"
        if self.says(_BAD_CALL):
            return "bad-reply"
        return "rate-limit" if self.status == 429 else "outage"

    @property
    def _reset_in_body(self) -> float | None:
        return resets.reset_in_body(self.body[:8_000], self.words[:2_000])

    @property
    def is_bad_request(self) -> bool:
        return self.status in (400, 422)

    @property
    def is_about_earlier_reasoning(self) -> bool:
        return self.status in (400, 404, 422) and self.says(_BAD_REASONING)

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
    retry_after = rejection.retry_after if kind == "transient" else None
    if retry_after and retry_after >= 2 * 86_400:
        fix = f"it asks for a wait of {retry_after / 86_400:,.0f} days"
    elif retry_after and retry_after >= 120:
        fix = f"it asks for a wait of {retry_after / 60:,.0f} minutes"
    message = f"{problem} ({detail}): {fix}." if fix else f"{problem} ({detail})."
    return ModelError(kind, message, retry_after, rejection.reason)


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
    if account_fault := _account_fault(rejection, provider):
        return account_fault
    if rejection.is_overflow:
        return "overflow", "The conversation is too long for the model's context window", ""
    # llama.cpp answers 500 to an image that its model cannot see.
    if with_images and status in (400, 404, 415, 422, 500) and rejection.says(_BAD_IMAGE):
        return "images", f"The provider {name} refused an image", ""
    if rejection.says(_BAD_CALL):
        return "transient", f"The provider {name} could not read the model's tool call", ""
    if rejection.says(TEMPLATE_FAULT):
        fix = "choose another model, or give its server a chat template that takes tools"
        return "refused", f"The chat template at {name} refused the conversation", fix
    passing = status in (408, 409, 429) or status >= 500
    if should_retry == "true" or (passing and should_retry != "false"):
        state = "is limiting requests" if status == 429 else "failed"
        return "transient", f"The provider {name} {state}", ""
    if rejection.is_about_earlier_reasoning:
        return "reasoning", f"The provider {name} refused the model's earlier reasoning", ""
    if fault := _setup_fault(rejection, provider, model):
        return "setup", *fault
    return "refused", f"The provider {name} refused the request", ""


def _account_fault(rejection: Rejection, provider: Provider) -> tuple[ErrorKind, str, str] | None:
    name, status = provider.name, rejection.status
    if rejection.is_usage_window:
        return "transient", f"The account at {name} has reached a usage limit", ""
    if status == 429 and rejection.says(_BEYOND_PLAN):
        fix = f"choose another model or plan, or lower context_window under {provider.table}"
        return "setup", f"The account's limit at {name} is too low for this request", fix
    if status == 402 or rejection.says(_NO_CREDIT):
        return "setup", f"The account at {name} is out of credit", "add some, or change provider"
    return None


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
        return f"The provider {name} {problem}", key_fix(provider)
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


def key_fix(provider: Provider) -> str:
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
