"""Reasoning that a server leaves at the start of the text, between `<think>` tags."""

from typing import Literal

OPENING, CLOSING = "<think>", "</think>"


class ThinkSplitter:
    """Sorts deltas of text into reasoning and answer. A tag may be split between deltas."""

    def __init__(self) -> None:
        self._place: Literal["start", "inside", "after", "answer"] = "start"
        self._held = ""
        """What may yet turn out to be a tag."""

    def feed(self, delta: str) -> tuple[str, str]:
        """The reasoning and the answer that this delta adds."""
        rest, self._held, thought = self._held + delta, "", ""
        if self._place == "start":
            start = rest.lstrip()
            if start.startswith(OPENING):
                self._place, rest = "inside", start.removeprefix(OPENING)
            elif OPENING.startswith(start):
                self._held = rest
                return "", ""
            else:
                self._place = "answer"
        if self._place == "inside":
            thought, closing, rest = rest.partition(CLOSING)
            if not closing:
                before, bracket, after = thought.rpartition("<")
                if bracket and CLOSING.startswith(bracket + after):
                    thought, self._held = before, bracket + after
                return thought, ""
            self._place = "after"
        if self._place == "after" and (rest := rest.lstrip()):
            self._place = "answer"
        return thought, rest


def split_think(text: str) -> tuple[str, str]:
    """The reasoning and the answer of a whole text. Without a closing tag, all is reasoning."""
    start = text.lstrip()
    if not start.startswith(OPENING):
        return "", text
    thought, _, answer = start.removeprefix(OPENING).partition(CLOSING)
    return thought, answer.lstrip()
