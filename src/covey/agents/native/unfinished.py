"""Replies that look like the end of a turn but are no answer: cut, empty, or a call as text."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from covey.agents.interface import Turn
from covey.agents.native.context import CONTINUE, awaits_reply, latest_setup
from covey.models.retries import PAID_ATTEMPTS
from covey.protocol import events as ev
from covey.protocol.base import Outcome


class Flaw(NamedTuple):
    problem: str
    """What the person is told."""
    note: str
    """What the model is told."""
    remedy: str
    """What the person is advised once the model has been asked too often."""
    outcome: Outcome = "failed"


CUT = Flaw(
    "The reply was cut at the model's output limit",
    CONTINUE,
    "Ask it to go on, or for less at a time.",
    "limit",
)
CUT_WHILE_REASONING = Flaw(
    "The model reached its output limit before it began to answer",
    "You reached the output limit before you began to answer. Think more briefly, then act.",
    "Choose a lower effort, or raise max_output_tokens for its provider.",
    "limit",
)
EMPTY = Flaw(
    "The model gave no answer",
    "Your last reply had neither an answer nor a tool call, and nobody reads your reasoning. "
    "Make the next tool call now or, if the work is done, say so.",
    "Try again, or choose another model.",
)
CALL_AS_TEXT = Flaw(
    "The model wrote a tool call as text, which is never run",
    "Your last reply holds a tool call as text, so nothing was run. Make it a real tool call. "
    "If you only meant to show it, answer again with it in a code block, followed by a sentence.",
    "Choose a model that can call tools, or turn on tool calling in its server.",
)

_CODE = re.compile(r"^ *```.*?^ *```|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_CALL_MARKUP = "|".join(
    (
        r"<(\w+:)?(tool_calls?|tool_use|function_calls?|tools)>\s*([{\[<]|[\w.-]+\s*[<({]|\Z)",
        r"<function[= ][\w\"]",
        r"<(\w+:)?invoke name=",
        # Special tokens. DeepSeek writes its bars in full width.
        r"<[|\uff5c](tool.calls?(.section)?.(begin|start)|DSML|python_tag)[|\uff5c]>?\s*[\w<{\[]",
        r"<\|?(tool_call|start_function_call)\|?>\s*(call:|\[)",
        r"\[(TOOL_CALLS|TOOL_REQUEST)\]\s*([\[{]|[\w.-]+\s*[\[{])",
        r"to=functions\.\w",
        # After a compaction, a model may imitate the transcript of its last steps.
        r"^\[Call of [\w.-]+\] \{",
    )
)
_CALL_ON_A_LINE = "|".join(
    (
        r'^\{\s*"name"\s*:\s*"NAME"\s*,\s*"(arguments|parameters)"',
        r"^NAME\((\w+=[\"']|\{\")[^\n]*\)$",
        r"^functions\.NAME\b",
        r"^<NAME>\s*<\w+>",
        r"^Action: NAME\s+Action Input:",
    )
)
"""Only the name of a real tool, in place of NAME, tells these from ordinary text."""


def follow_up(turn: Turn, attempts: int | None) -> ev.TurnEnd | None:
    """If the last reply is no answer, ask the model to go on, or say why the turn must end."""
    if awaits_reply(turn.branch):
        return None
    reply = next(each for each in reversed(turn.branch) if isinstance(each, ev.AssistantMessage))
    if reply.stop == "refusal":
        message = f"The model refused to go on. {reply.explanation or ''}".strip()
        return ev.TurnEnd("failed", ev.Failure("provider", message))
    setup = latest_setup(turn.branch)
    flaw = _flaw_of(reply, [tool.name for tool in setup.tools] if setup else [])
    if flaw is None:
        return None
    if (count := _replies_in_a_row(turn.branch)) >= (attempts or PAID_ATTEMPTS):
        tries = f" Gave up after {count} attempts." if count > 1 else ""
        message = f"{flaw.problem}.{tries} {flaw.remedy}"
        return ev.TurnEnd(flaw.outcome, ev.Failure("agent", message))
    turn.add(
        ev.StepWarning(f"{flaw.problem}. Asking it to go on."),
        ev.ContextNote("continue", flaw.note),
    )
    return None


def _replies_in_a_row(branch: Sequence[ev.Entry]) -> int:
    """How many replies this turn has had since the last message or tool result."""
    count = 0
    for entry in reversed(branch):
        if isinstance(entry, ev.TurnStart | ev.UserMessage | ev.ToolResult):
            break
        if isinstance(entry, ev.AssistantMessage) and entry.stop != "interrupted":
            count += 1
    return count


def _flaw_of(reply: ev.AssistantMessage, tool_names: Sequence[str]) -> Flaw | None:
    text = reply.text.strip()
    if reply.stop == "length":
        return CUT if text else CUT_WHILE_REASONING
    if not text:
        return EMPTY
    return CALL_AS_TEXT if is_call_as_text(text, tool_names) else None


def is_call_as_text(text: str, tool_names: Iterable[str]) -> bool:
    """Whether it has a call, or a template's markup for one, outside of code, or ends with one."""
    prose = _CODE.sub("", text)
    if re.search(_CALL_MARKUP, prose, re.MULTILINE):
        return True
    name = "|".join(map(re.escape, tool_names))
    if not name:
        return False
    if re.search(_CALL_ON_A_LINE.replace("NAME", f"({name})"), prose, re.MULTILINE):
        return True
    ending = text.removesuffix("```").rstrip()
    if not ending.endswith(("}", "]", ")", ">")):
        return False
    is_in_code_block = ending != text
    ending = ending.rpartition("```")[2] if is_in_code_block else prose
    as_json = rf'"(name|tool|function)"\s*:\s*"({name})"'
    if re.search(as_json, ending) and re.search(r'"(arguments|parameters|args|input)"', ending):
        return True
    as_python = rf"default_api\.({name})\(|\A\[({name})\(\w+=|\Atool_(code|call)\s"
    as_markup = rf"<function=({name})>|<invoke name=\"({name})\"|\A<({name})>"
    return bool(re.search(f"{as_python}|{as_markup}", ending))
