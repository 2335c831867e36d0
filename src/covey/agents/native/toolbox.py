"""Which tools the model is shown. Where MCP servers have too many, it finds and loads them."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from covey.agents.interface import Turn
from covey.agents.native.ask_user import ASK_USER
from covey.agents.native.context import latest_setup
from covey.agents.native.job import job_tool
from covey.agents.native.todo import TODO
from covey.agents.tools import Call, Output, Tool
from covey.machine.interface.workspace import Survey
from covey.protocol.content import ToolCall
from covey.protocol.events import AssistantMessage
from covey.protocol.steps import latest_step

MOST_TOOLS = 64
"""The limit for MCP tools. With Covey's own, they stay under OpenAI's limit of 128."""
MOST_BYTES = 40_000
BYTES_PER_TOKEN_OF_WINDOW = 0.5
"""That is about an eighth of the window."""
LOADED_BY_A_SEARCH = 8
NAMED_BY_A_SEARCH = 40
SUMMARY_LENGTH = 160

BUILTIN_NAMES = (
    *("read", "write", "edit", "apply_patch", "bash", "job"),
    *("grep", "glob", "fetch", "todo", "ask_user", "skill", "lsp"),
)
"""The tools that a native session may have. Their order is part of the cached prompt."""

_TRAINED_ON_PATCHES = re.compile(r"\b(codex|gpt-(4\.1|[5-9]|oss)|o[34]\b)", re.IGNORECASE)

FIND_TOOLS = "find_tools"
DESCRIPTION = (
    "Find and load more tools. There are too many to list: {overview}. "
    "The best matches can be called from your next step on."
)


def builtin_tools(turn: Turn, survey: Survey) -> list[Tool[Any]]:
    tools: dict[str, Tool[Any]] = {tool.name: tool for tool in (job_tool(turn), TODO, ASK_USER)}
    for each in survey.tools:
        name, description, schema = each.spec.name, each.spec.description, each.spec.parameters
        tools[name] = Tool(name, description, object, None, each.read_only, schema)
    return [tools[name] for name in BUILTIN_NAMES if name in tools]


def _unfamiliar_editor(model: str) -> str:
    """A model is shown one of `edit` and `apply_patch`. A provider's name says nothing of it."""
    return "edit" if _TRAINED_ON_PATCHES.search(model.rpartition("/")[2]) else "apply_patch"


class FindTools(Struct):
    query: Annotated[str, Meta(description="Keywords for the job, or the exact names of tools.")]


class Toolbox:
    """The log says what is loaded, so a restart, a branch or a compaction changes nothing.

    Every tool can be called, shown or not, and a call loads it.
    """

    def __init__(
        self, turn: Turn, window: Callable[[], int | None], default_model: str | None
    ) -> None:
        self._unlisted = _unfamiliar_editor(turn.session.model or default_model or "")
        self._turn = turn
        self._window = window
        self._room: float = MOST_BYTES
        self._available: Sequence[Tool[Any]] = ()
        self._on_demand: dict[str, Tool[Any]] = {}
        """Empty for as long as all tools fit."""
        self.callable: list[Tool[Any]] = []
        self.shown: list[Tool[Any]] = []

    def update(self, available: Sequence[Tool[Any]]) -> bool:
        """Follow what exists now and what the latest step wanted. Tells if `shown` changed."""
        if available != self._available:
            self._take_stock(available)
        shown = [tool for tool in self.callable if tool.name not in self._on_demand]
        if {"edit", "apply_patch"} <= {tool.name for tool in shown}:  # A role may have only one.
            shown = [tool for tool in shown if tool.name != self._unlisted]
        shown += self._loaded()
        has_changed, self.shown = shown != self.shown, shown
        return has_changed

    def _take_stock(self, available: Sequence[Tool[Any]]) -> None:
        self._available, self.callable, self._on_demand = available, list(available), {}
        on_demand = [tool for tool in available if tool.server]
        if on_demand and (window := self._window()):
            self._room = min(MOST_BYTES, window * BYTES_PER_TOKEN_OF_WINDOW)
        if len(self._as_many_as_fit(on_demand)) < len(on_demand):
            self._on_demand = {tool.name: tool for tool in on_demand}
            counts = Counter(tool.server for tool in on_demand)
            overview = ", ".join(
                f"{count} of the MCP server {name}" for name, count in counts.items()
            )
            description = DESCRIPTION.format(overview=overview)
            self.callable.append(Tool(FIND_TOOLS, description, FindTools, self._find, True))

    def _loaded(self) -> list[Tool[Any]]:
        """In the order of their loading. The oldest make room for those that are wanted now."""
        if not self._on_demand:
            return []
        setup = latest_setup(self._turn.branch)
        earlier = (
            [tool.name for tool in setup.tools if tool.name in self._on_demand] if setup else []
        )
        step = latest_step(self._turn.branch)
        calls = [call for said in step if isinstance(said, AssistantMessage) for call in said.calls]
        wanted = [name for call in calls for name in self._wanted_by(call)]
        by_priority = dict.fromkeys([*wanted, *reversed(earlier)])
        kept = self._as_many_as_fit([self._on_demand[name] for name in by_priority])
        in_order = (self._on_demand[name] for name in dict.fromkeys([*earlier, *wanted]))
        return [tool for tool in in_order if tool in kept]

    def _wanted_by(self, call: ToolCall) -> list[str]:
        if call.name == FIND_TOOLS:
            with suppress(msgspec.DecodeError):
                query = msgspec.json.decode(call.arguments, type=FindTools).query
                return [tool.name for tool in self._search(query)[0]]
        return [call.name] if call.name in self._on_demand else []

    def _as_many_as_fit(self, tools: list[Tool[Any]]) -> list[Tool[Any]]:
        """The first tool is always among them, however large it is."""
        size = 0
        for count, tool in enumerate(tools):
            size += len(msgspec.json.encode(tool.spec))
            if count and (count == MOST_TOOLS or size > self._room):
                return tools[:count]
        return tools

    def _search(self, query: str) -> tuple[list[Tool[Any]], list[Tool[Any]]]:
        """The matches that get loaded, and the other matches."""
        matches = _ranked(list(self._on_demand.values()), query)
        best = self._as_many_as_fit(matches[:LOADED_BY_A_SEARCH])
        return best, matches[len(best) :]

    async def _find(self, arguments: FindTools, call: Call) -> Output:
        best, others = self._search(arguments.query)
        if not best:
            return Output(f"No tool matches. Try other words. {_names(list(self._on_demand))}")
        lines = ["Loaded:"]
        for tool in best:
            lines.append(f"- {tool.name}: {' '.join(tool.description.split())[:SUMMARY_LENGTH]}")
        if others:
            lines.append(_names([tool.name for tool in others]))
        return Output("\n".join(lines))


def _ranked(tools: list[Tool[Any]], query: str) -> list[Tool[Any]]:
    """The tools that the query names, or else all that match, best first.

    A word counts for more the fewer tools have it, and double in a name.
    """
    given = set(re.findall(r"[\w-]+", query))
    if named := [tool for tool in tools if tool.name in given]:
        return named
    texts = {tool.name: f"{tool.name} {tool.description}".lower() for tool in tools}
    scores = dict.fromkeys(texts, 0.0)
    for word in {word.removesuffix("s") or word for word in re.findall(r"[^\W_]+", query.lower())}:
        having = [name for name, text in texts.items() if word in text]
        for name in having:
            rarity = math.log(1 + len(tools) / len(having))
            scores[name] += 2 * rarity if word in name.lower() else rarity
    return sorted(
        (tool for tool in tools if scores[tool.name]), key=lambda tool: -scores[tool.name]
    )


def _names(names: list[str]) -> str:
    more = len(names) - NAMED_BY_A_SEARCH
    listed = ", ".join(names[:NAMED_BY_A_SEARCH]) + (f", and {more} more" if more > 0 else "")
    return f"Not loaded, but you can ask for them by name: {listed}."
