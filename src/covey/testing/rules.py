"""Which provider the server plays."""

from dataclasses import dataclass
from typing import Literal

Dialect = Literal["generic", "openai", "deepseek", "gemini", "openrouter", "ollama", "llamacpp"]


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
