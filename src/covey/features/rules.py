"""Listing, adding and removing permission rules, and saving those of an answer "always".

The host saves them in its home's rules.toml. The machine says what they mean.
"""

import asyncio
from pathlib import Path

from covey.common.worktree_paths import original
from covey.host.feature import Change, Feature
from covey.host.table import Context, handles
from covey.machine.interface import Machine
from covey.protocol.asks import Approval, Ask
from covey.protocol.events import AskResolved
from covey.protocol.methods.settings import RuleAdd, RuleList, RuleRemove, Rules
from covey.protocol.state import SessionState
from covey.settings.settings import Settings


class PermissionRules(Feature):
    def __init__(self, settings: Settings, machine: Machine) -> None:
        self._files = settings.rules
        self._machine = machine

    @handles(RuleList)
    async def list_rules(self, ctx: Context[Rules], request: RuleList) -> Rules:
        if request.cwd is None:
            return await self._list()
        return await self._list(await self._machine.folders.existing(request.cwd, "$.cwd"))

    @handles(RuleAdd)
    async def add_rule(self, ctx: Context[Rules], request: RuleAdd) -> Rules:
        await self._machine.rules.check(request.effect, {"$.rule": request.rule})
        folder = None
        if request.folder is not None:
            folder = await self._machine.folders.existing(request.folder, "$.folder")
        rules, names = [request.rule.strip()], await self._names_of(folder)
        await asyncio.to_thread(
            self._files.add, request.effect, rules, folder, request.replaces, names
        )
        return await self._list()

    @handles(RuleRemove)
    async def remove_rule(self, ctx: Context[Rules], request: RuleRemove) -> Rules:
        folder = None
        if request.folder is not None:
            folder = await self._machine.folders.resolve(request.folder, "$.folder")
        names = await self._names_of(folder)
        await asyncio.to_thread(self._files.remove, request.effect, request.rule, folder, names)
        return await self._list()

    async def prepare_answer(
        self, session: SessionState, ask: Ask, resolution: AskResolved
    ) -> Change | None:
        """All of the answer's rules are saved, or none if one is malformed.

        They are saved inside its transaction, so that only the winning answer saves any, and they
        hold for the very next call.
        """
        if not (rules := _rules_to_save(ask, resolution)):
            return None
        fields = {f"$.rules[{index}]": rule for index, rule in enumerate(rules)}
        await self._machine.rules.check("allow", fields)
        # A worktree's rules are saved for its checkout, which outlasts it.
        folder = original(Path(session.cwd))
        names = await self._names_of(folder)
        stripped = [rule.strip() for rule in rules]
        return lambda tx, current: self._files.add("allow", stripped, folder, other_names=names)

    async def _list(self, cwd: Path | None = None) -> Rules:
        return Rules(await self._machine.rules.describe(self._files.as_written(), cwd))

    async def _names_of(self, folder: Path | None) -> list[str]:
        if folder is None:
            return []
        return await self._machine.rules.leading_to(folder, self._files.folder_names())


def _rules_to_save(ask: Ask, resolution: AskResolved) -> list[str]:
    decision = resolution.decision
    if isinstance(ask.request, Approval) and decision and decision.decision == "always":
        return ask.request.rules if decision.rules is None else decision.rules
    return []
