"""Offering `web_search` where the model's provider or a SearXNG can answer it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from msgspec import Struct

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Call, Output, Tool, ToolError
from covey.agents.workspace import Workspace
from covey.features.web_search import searxng
from covey.features.web_search.report import report, sources_of
from covey.host.feature import Feature
from covey.machine.configs import Configs
from covey.machine.needs import UseTool
from covey.models.interface import ModelError
from covey.models.providers import Providers
from covey.models.search import Findings
from covey.protocol.base import NATIVE_AGENT, to_json
from covey.protocol.content import Usage
from covey.protocol.state import SessionState
from covey.protocol.web_search import WEB_SEARCH, SearchCharged
from covey.settings.config import Config

LONGEST_QUERY = 1_000
DESCRIPTION = "Search the web. Read a result with fetch, and cite the sources that you use."

IsOutOfBudget = Callable[[SessionState, Config], Awaitable[bool]]


class Search(Struct):
    query: str


class WebSearch(Feature):
    """The name is not declared, so an extension's own `web_search` takes this one's place."""

    def __init__(
        self, configs: Configs, providers: Providers, is_out_of_budget: IsOutOfBudget
    ) -> None:
        self._configs = configs
        self._providers = providers
        self._is_out_of_budget = is_out_of_budget

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks | None:
        if turn.session.agent != NATIVE_AGENT:
            return None  # Other agents have a search of their own.
        return _Searches(turn, self._configs, self._providers, self._is_out_of_budget)


class _Searches(Hooks):
    def __init__(
        self, turn: Turn, configs: Configs, providers: Providers, is_out_of_budget: IsOutOfBudget
    ) -> None:
        self._turn = turn
        self._configs = configs
        self._providers = providers
        self._is_out_of_budget = is_out_of_budget
        self._config = Config()
        self._tools: list[Tool[Any]] = []
        self._paying = asyncio.Lock()
        """Paid searches run one by one, so that only the last can pass the cost limit."""

    async def before_turn(self) -> None:
        self._config = await self._configs.of(self._turn.session)
        if self._config.web_search.searxng or self._searching_model():
            self._tools = [Tool(WEB_SEARCH, DESCRIPTION, Search, self._search, read_only=True)]

    def tools(self) -> Sequence[Tool[Any]]:
        return self._tools

    def _searching_model(self) -> str | None:
        """The session's model, if its provider is to run the searches."""
        config = self._config
        model = self._turn.session.model or config.model
        is_able = config.web_search.provider and model and self._providers.can_search(model, config)
        return model if is_able else None

    async def _search(self, arguments: Search, call: Call) -> Output:
        if not 0 < len(arguments.query.strip()) <= LONGEST_QUERY:
            raise ToolError(f"The query must have 1 to {LONGEST_QUERY:,} characters.")
        await call.approve(UseTool(to_json(arguments).decode(), "", harmless=True))
        findings, warnings = await self._find(await call.workspace.mask(arguments.query))
        urls = [source.url for source in sources_of(findings)]
        denied = await call.workspace.handle.denied_addresses(urls)
        return Output(report(findings, denied), warnings=warnings)

    async def _find(self, query: str) -> tuple[Findings, list[str]]:
        """Returns the findings, and the warnings for the person."""
        instance, warnings = self._config.web_search.searxng, []
        if model := self._searching_model():
            try:
                return await self._ask_provider(model, query), []
            except ModelError as error:
                if not instance:
                    raise ToolError(f"The search failed. {error.message}") from None
                warnings.append(f"SearXNG stands in for the provider's search. {error.message}")
        if not instance:
            raise ToolError("This model's provider has no web search, and no SearXNG is set up.")
        return await searxng.search(instance, query), warnings

    async def _ask_provider(self, model: str, query: str) -> Findings:
        async with self._paying:
            if await self._is_out_of_budget(self._turn.session, self._config):
                raise ToolError("Not searched: the budget is spent.")
            try:
                findings = await self._providers.search(model, self._config, query)
            except ModelError as error:
                await self._charge(model, error.usage)
                raise
            await self._charge(model, findings.usage)
            return findings

    async def _charge(self, model: str, usage: Usage | None) -> None:
        if usage and usage != Usage():
            charged = SearchCharged(model, usage)
            await self._turn.transact(lambda tx, session: tx.append(session, charged))
