"""How many tokens a reply may have, so that a prompt which fits is never refused."""

import re

from covey.models.rejections import Rejection

_SMALLEST = 1_024
_FALLBACK = 4_096
_NAMES_THE_CAP = re.compile(r"max_(completion_|output_|new_)?tokens|in the (completion|output)")
_SUM = re.compile(r"(?P<prompt>\d+) \+ \d+ > (?P<window>\d+)")
_WINDOW = re.compile(r"context length is (?:only )?(\d+)")
_PROMPT_PARTS = re.compile(r"(\d+) (?:in the messages|in the functions|of \w+ input|input tokens)")


class OutputCap:
    """Clamps the cap to the room in the window, and learns from a provider's refusals."""

    def __init__(self, wanted: int | None) -> None:
        self._wanted = wanted
        self._window: int | None = None
        self._true_size: dict[int, int] = {}
        """The size that the provider stated for the last refused prompt, by its estimate."""

    @property
    def stated_window(self) -> int | None:
        """The window that the provider named in a refusal."""
        return self._window

    def for_prompt(self, tokens: int, window: int | None) -> int | None:
        window = self._window or window
        if self._wanted is None or window is None:
            return self._wanted
        tokens = self._true_size.get(tokens, tokens)
        margin = 256 + tokens // 20
        room = window - tokens - margin
        return min(self._wanted, max(room, _SMALLEST))

    def learn(self, rejection: Rejection, sent: int | None, tokens: int) -> bool:
        """Whether the cap was at fault, and the next one will be lower."""
        words = rejection.words
        if rejection.status not in (400, 422) or not _NAMES_THE_CAP.search(words):
            return False
        if sizes := _sizes(words):
            prompt, window = sizes
            if window - prompt < _SMALLEST:
                return False
            self._window, self._true_size = window, {tokens: prompt}
            self._wanted = self._wanted or window - prompt
            return self.for_prompt(tokens, window) != sent
        if sent is None:
            return False
        if rejection.is_overflow:
            lower = [_FALLBACK]
        else:
            lower = [int(number) for number in re.findall(r"\b\d{4,6}\b", words)]
        allowed = max((cap for cap in lower if cap < sent), default=None)
        self._wanted = allowed or self._wanted
        return allowed is not None


def _sizes(words: str) -> tuple[int, int] | None:
    """The sizes of the prompt and of the window, where a refusal states them."""
    if stated := _SUM.search(words):
        return int(stated["prompt"]), int(stated["window"])
    window, parts = _WINDOW.search(words), _PROMPT_PARTS.findall(words)
    return (sum(map(int, parts)), int(window[1])) if window and parts else None
