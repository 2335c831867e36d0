"""Keeping what the model knows up to date, only ever by appending to the branch."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.native.prompt import describe_facts, system_prompt
from covey.agents.tools import Tool
from covey.machine.interface.workspace import Survey
from covey.protocol import events as ev
from covey.protocol.compaction import ContextSummary, since_summary

CONTINUE = "Your last reply was cut off. Carry on from where it stopped, without repeating it."
UPDATE = "This replaces what you were told of the {topic}:\n"


def awaits_reply(branch: Sequence[ev.Entry]) -> bool:
    """Whether it is the model's turn to speak."""
    last = _last_said(branch)
    return not isinstance(last, ev.AssistantMessage) or last.stop == "pause"


def start_of_turn(branch: Sequence[ev.Entry]) -> tuple[int, ev.TurnStart]:
    """The open turn's first entry, and where on the branch that is."""
    backwards = reversed(range(len(branch)))
    return next((i, start) for i in backwards if isinstance(start := branch[i], ev.TurnStart))


async def prepare_context(
    turn: Turn, tools: Sequence[Tool[Any]], survey: Survey, hooks: Hooks
) -> None:
    """Freeze the prompt and tools in a first turn. In a later one, note what has changed since."""
    last = _last_said(turn.branch)
    if isinstance(last, ev.AssistantMessage):
        if last.stop == "end":
            return  # The host died just before the turn's end.
        turn.add(ev.ContextNote("continue", CONTINUE))

    facts = describe_facts(turn.session.mode, survey) | await hooks.facts()
    warned = {entry.text for entry in turn.branch if isinstance(entry, ev.StepWarning)}
    turn.add(*(ev.StepWarning(problem) for problem in survey.problems if problem not in warned))

    setup = latest_setup(turn.branch)
    if setup is None:
        digests = {topic: _digest(text) for topic, text in facts.items()}
        prompt = system_prompt(Path(turn.session.cwd), survey.system, facts)
        prompt = "\n\n".join([prompt, *await hooks.opening_facts()])
        turn.add(ev.ContextSetup(prompt, [tool.spec for tool in tools], digests))
        return
    offer_tools(turn, tools)
    turn.add(*_updates(turn.branch, setup, facts))


async def update_facts(turn: Turn, survey: Survey, hooks: Hooks) -> None:
    """Between two steps, note what has changed since the turn began."""
    if setup := latest_setup(turn.branch):
        facts = describe_facts(turn.session.mode, survey) | await hooks.facts()
        turn.add(*_updates(turn.branch, setup, facts))


def offer_tools(turn: Turn, tools: Sequence[Tool[Any]]) -> None:
    """Log the tools, if they are not those that the model already has."""
    setup, specs = latest_setup(turn.branch), [tool.spec for tool in tools]
    if setup and setup.tools != specs:
        turn.add(replace(setup, tools=specs))


def fact_notes(branch: Sequence[ev.Entry]) -> dict[str, str]:
    """The latest note on each topic in which the system prompt is out of date."""
    notes: dict[str, str] = {}
    for entry in since_summary(branch):
        match entry:
            case ContextSummary():
                notes |= entry.notes
            case ev.ContextNote(topic, text) if text.startswith(UPDATE.format(topic=topic)):
                notes[topic] = text
    return notes


def latest_setup(branch: Sequence[ev.Entry]) -> ev.ContextSetup | None:
    return next((entry for entry in reversed(branch) if isinstance(entry, ev.ContextSetup)), None)


def _last_said(branch: Sequence[ev.Entry]) -> ev.Entry | None:
    spoken = ev.UserMessage | ev.AssistantMessage | ev.ToolResult | ev.ContextNote
    return next((entry for entry in reversed(branch) if isinstance(entry, spoken)), None)


def _updates(
    branch: Sequence[ev.Entry], setup: ev.ContextSetup, facts: dict[str, str]
) -> list[ev.ContextNote]:
    noted = fact_notes(branch)
    notes = []
    withdrawn = dict.fromkeys(setup.facts, "")
    for topic, text in (withdrawn | facts).items():
        update = UPDATE.format(topic=topic) + (text or "(none)")
        if topic in noted:
            is_known = noted[topic] == update
        else:
            is_known = setup.facts.get(topic, _digest("")) == _digest(text)
        if not is_known:
            notes.append(ev.ContextNote(topic, update))
    return notes


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
