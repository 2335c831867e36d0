"""How the demo's model chooses what to say. It remembers nothing, so any session may ask."""

import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

from covey.testing.request import Message, ModelRequest
from covey.testing.steps import Say

Turn = Generator[Say, list[str], None]
"""Yields the replies of one turn. After each it is sent the results of that reply's calls."""

Play = Callable[[str], Turn]
"""Takes the person's prompt."""

NOTE = "This replaces what you were told"
"""How Covey begins a message about a change of mode, date or instructions."""

NOTHING_TO_ADD = "That is as far as my script goes. Type **help** to see what else I know."


@dataclass(frozen=True)
class Routine:
    cue: str
    """A regular expression to look for in the prompt, in any case."""
    play: Play


class Script:
    def __init__(self, routines: Sequence[Routine], otherwise: Play) -> None:
        """The first routine whose cue is found is the one that plays."""
        self.pace = 0.0
        self._routines = routines
        self._otherwise = otherwise

    def answer(self, request: ModelRequest) -> Say:
        """Replay the routine through the steps that the request holds, and take one more."""
        prompt, steps = _latest_turn(request.messages)
        cued = (each.play for each in self._routines if re.search(each.cue, prompt, re.I))
        turn = next(cued, self._otherwise)(prompt)
        try:
            reply = next(turn)
            for results in steps:
                reply = turn.send(results)
        except StopIteration:
            reply = Say(NOTHING_TO_ADD)
        reply.pace = self.pace
        return reply


def _latest_turn(messages: list[Message]) -> tuple[str, list[list[str]]]:
    """The person's last prompt, and the tool results of each step since."""
    prompt = ""
    steps: list[list[str]] = []
    for message in messages:
        if message.role == "user" and (typed := _typed(message.text)):
            prompt, steps = typed, []
        elif message.role == "assistant" and message.calls:
            steps.append([])
        elif message.role == "tool" and steps:
            steps[-1].append(message.text)
    return prompt, steps


def _typed(text: str) -> str:
    """Without the attached files and the notes that Covey adds."""
    return "" if text.startswith(NOTE) else text.rpartition("</file>")[2].strip()
