"""What providers say about their models."""

from covey.protocol.base import JsonObject
from covey.testing.rules import Rules

TRAINED_WINDOW = 131_072
"""What local servers say a model could take, whatever it was loaded with."""


def _names(rules: Rules) -> list[str]:
    return ["scripted"] if rules.models is None else rules.models


def openai_models(rules: Rules) -> JsonObject:
    extra: JsonObject = {}
    if rules.dialect == "openrouter":
        extra = {
            "context_length": rules.context_window,
            "top_provider": {"max_completion_tokens": rules.max_output},
        }
    elif rules.dialect == "llamacpp":
        extra = {"meta": {"n_ctx": rules.context_window, "n_ctx_train": TRAINED_WINDOW}}
    if rules.price:
        prompt, completion = (f"{rate / 1_000_000:.12f}" for rate in rules.price)
        extra["pricing"] = {"prompt": prompt, "completion": completion}
    models = [
        {"id": name, "object": "model", "created": 0, "owned_by": "covey", **extra}
        for name in _names(rules)
    ]
    return {"object": "list", "data": models}


def anthropic_models(rules: Rules) -> JsonObject:
    models = [
        {
            "id": name,
            "type": "model",
            "display_name": name,
            "created_at": "1970-01-01T00:00:00Z",
            "max_input_tokens": rules.context_window,
            "max_tokens": rules.max_output,
            "capabilities": _claudes_capabilities(rules),
        }
        for name in _names(rules)
    ]
    return {"data": models, "has_more": False}


def _claudes_capabilities(rules: Rules) -> JsonObject:
    def support(level: str) -> JsonObject:
        return {"supported": rules.efforts is None or level in rules.efforts}

    types = {"adaptive": {"supported": True}, "disabled": support("none")}
    levels = {level: support(level) for level in ("low", "medium", "high", "xhigh", "max")}
    return {
        "thinking": {"supported": True, "types": types},
        "effort": {"supported": True, **levels},
    }


def ollama_loaded_models(rules: Rules) -> JsonObject:
    window = rules.context_window
    return {"models": [{"name": n, "model": n, "context_length": window} for n in _names(rules)]}


def llamacpp_properties(rules: Rules) -> JsonObject:
    return {"default_generation_settings": {"n_ctx": rules.context_window}}
