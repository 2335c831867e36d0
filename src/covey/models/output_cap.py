"""How many tokens a reply may have: all that the model allows, but never so many that it fails."""

import re

from covey.models.facts import ModelFacts
from covey.models.history import History
from covey.models.rejections import UNKNOWN_FIELD, Rejection

_SMALLEST = 1_024
_SMALLEST_AFFORDABLE = 256
_FALLBACKS = (8_192, 4_096)
_MODEST = 32_000
_NAMES_THE_CAP = re.compile(
    r"(?i)max_?(completion|output|new)?_?tokens|in the (completion|output)|maximum tokens you"
)
_AFFORDABLE = re.compile(r"can only afford (\d+)")
_SUM = re.compile(r"(?P<prompt>\d+) \+ \d+ > (?P<window>\d+)")
_WINDOW = re.compile(r"context length is (?:only )?(\d+)")
_PROMPT_PARTS = re.compile(r"(\d+) (?:in the messages|in the functions|of \w+ input|input tokens)")


class OutputCap:
    """Clamps the cap to the room in the window, and learns from a provider's refusals."""

    def __init__(self, facts: ModelFacts, history: History, default: int | None) -> None:
        self._facts = facts
        self._history = history
        self._default = default
        self._is_cautious = False
        self._lowered: dict[int, int] = {}
        """A lower cap that holds for one revision of the history only, since its cause may pass."""
        self._true_size: dict[int, int] = {}
        """The provider's count of the last refused prompt, keyed by Covey's estimate of it."""
        self.stated_window: int | None = None
        """The window that the provider named in a refusal."""

    @property
    def current(self) -> int | None:
        """None leaves it to the server."""
        caps = [self._wanted, self._lowered.get(self._history.revision)]
        if not any(caps):
            return None
        if window := self.stated_window or self._facts.window:
            tokens = self._true_size.get(self._history.tokens, self._history.tokens)
            margin = 256 + tokens // 20
            caps.append(max(window - tokens - margin, _SMALLEST))
        return min(filter(None, [*caps, self._facts.stated_cap]))

    @property
    def _wanted(self) -> int | None:
        listed = self._facts.listed.output_cap
        if configured := self._facts.config.max_output_tokens:
            return configured
        if self._is_cautious:
            return _MODEST if self._facts.provider.protocol == "anthropic" else None
        # Some servers' default is far below what their model allows. Local ones have none.
        cut = self._history.longest_cut
        if cut and self._facts.provider.dialect not in ("ollama", "llamacpp"):
            return listed or max(self._default or _MODEST, 2 * cut)
        if not (self._default and listed):
            return self._default
        # OpenRouter holds credit back for all of the cap, and skips providers with a lower one.
        is_routed = self._facts.provider.dialect == "openrouter"
        return min(listed, self._default) if is_routed else listed

    def learn(self, rejection: Rejection, sent: int | None) -> bool:
        """Whether the refusal blames the cap, and the next one will be lower."""
        words = rejection.words
        if rejection.status == 402 and (affordable := _AFFORDABLE.search(words)):
            if int(affordable[1]) < _SMALLEST_AFFORDABLE:
                return False
            self._lower_to(int(affordable[1]) * 9 // 10)  # Each step leaves a little less credit.
        elif not (rejection.is_bad_request and _NAMES_THE_CAP.search(words)):
            return False
        elif sizes := _sizes(words):
            prompt, window = sizes
            if window - prompt < _SMALLEST:
                return False
            self.stated_window, self._true_size = window, {self._history.tokens: prompt}
            if sent is None:
                self._lower_to(window - prompt)
        elif sent:
            self._lower(rejection, sent)
        return self.current != sent

    def be_cautious(self) -> bool:
        """After a refusal that explains nothing, give up a cap that was only a guess, if any."""
        if self._facts.listed.output_cap:
            return False
        before, self._is_cautious = self.current, True
        return self.current != before

    def _lower_to(self, cap: int) -> None:
        self._lowered = {self._history.revision: cap}

    def _lower(self, rejection: Rejection, sent: int) -> None:
        numbers = re.findall(r"(?<![\w-])\d{4,6}(?![\w-])", rejection.words)
        allowed = max((int(each) for each in numbers if int(each) < sent), default=None)
        if allowed and not rejection.is_overflow:
            self._facts.stated_cap = allowed
        elif not rejection.says(UNKNOWN_FIELD) and not rejection.says("budget_tokens"):
            self._lower_to(next((cap for cap in _FALLBACKS if cap < sent), sent))


def _sizes(words: str) -> tuple[int, int] | None:
    """The sizes of the prompt and of the window, where a refusal states them."""
    if stated := _SUM.search(words):
        return int(stated["prompt"]), int(stated["window"])
    window, parts = _WINDOW.search(words), _PROMPT_PARTS.findall(words)
    return (sum(map(int, parts)), int(window[1])) if window and parts else None
