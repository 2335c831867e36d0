"""Which provider the server plays."""

from dataclasses import dataclass
from typing import Literal

Dialect = Literal[
    "generic",
    "openai",
    "deepseek",
    "gemini",
    "openrouter",
    "ollama",
    "llamacpp",
    "mistral",
    "moonshot",
    "qwen",
    "zai",
    "copilot",
]


@dataclass(slots=True)
class Rules:
    """May be changed at any time; the next request sees it."""

    dialect: Dialect = "generic"
    """Of Chat Completions. `generic` has the rules that the others share."""
    key: str | None = None
    """The only key accepted. With None, any or none will do."""
    workspace: str | None = None
    """The `anthropic-workspace-id` that a request must carry, as for a key that spans several."""
    models: list[str] | None = None
    """The only names accepted. With None, any will do, and `scripted` is listed."""
    context_window: int = 1_000_000
    """In tokens, which are counted as four bytes of the request each."""
    max_output: int = 128_000
    binds_thinking: bool = True
    """Whether an Anthropic thinking block is valid only after the prefix that it was made for."""
    prefill: bool = False
    """Whether Anthropic messages may end with the assistant's. Playing a `pause` turns it on."""
    alternates_roles: bool = False
    """Whether the chat template refuses two messages of the user's in a row, as Gemma's does."""
    efforts: list[str] | None = None
    """The model's levels of reasoning, of which `none` is off. With None, it has them all."""
    unknown_fields: tuple[str, ...] = ()
    """Fields that the server refuses, in a request or in one of its messages."""
    unknown_keywords: tuple[str, ...] = ()
    """Keywords that the server refuses in a tool's schema."""
    affordable_tokens: int | None = None
    """The largest reply that the balance covers, which OpenRouter checks against the cap."""
    price: tuple[float, float] | None = None
    """Dollars for a million tokens in and out, for the list of models."""
