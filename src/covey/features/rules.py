"""Listing, adding and removing permission rules, and saving those of an answer "always".

The host saves them in its home's rules.toml. The machine says what they mean.
"""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from covey.common.locations import split_machine, with_machine
from covey.common.worktree_paths import original
from covey.host.feature import Change, Feature
from covey.host.table import Context, handles
from covey.machine.machines import Machines
from covey.protocol.asks import Approval, Ask
from covey.protocol.events import AskResolved
from covey.protocol.methods.settings import Effect, RuleAdd, RuleInfo, RuleList, RuleRemove, Rules
from covey.protocol.state import SessionState
from covey.settings.rule_files import RuleAt
from covey.settings.settings import Settings


class PermissionRules(Feature):
    def __init__(self, settings: Settings, machines: Machines) -> None:
        self._files = settings.rules
        self._machines = machines

    @handles(RuleList)
    async def list_rules(self, ctx: Context[Rules], request: RuleList) -> Rules:
        if request.cwd is None:
            return await self._list()
        folder = await self._machines.existing(request.cwd, "$.cwd")
        return Rules(await self._describe(folder.machine, folder.path))

    @handles(RuleAdd)
    async def add_rule(self, ctx: Context[Rules], request: RuleAdd) -> Rules:
        await self._machines.local.rules.check(request.effect, {"$.rule": request.rule})
        machine, folder = None, None
        if request.folder is not None:
            found = await self._machines.existing(request.folder, "$.folder")
            machine, folder = found.machine, found.path
        new = RuleAt(
            request.effect,
            request.rule.strip(),
            folder,
            await self._names_of(machine, folder),
            machine,
        )
        if request.replaces is None:
            await asyncio.to_thread(
                self._files.on(machine).add, new.effect, [new.text], folder, new.other_names
            )
        else:
            place = request.moved_from or request
            old = await self._locate(place.effect, request.replaces, place.folder)
            await asyncio.to_thread(self._files.replace, old, new)
        return await self._list()

    @handles(RuleRemove)
    async def remove_rule(self, ctx: Context[Rules], request: RuleRemove) -> Rules:
        rule = await self._locate(request.effect, request.rule, request.folder)
        removal = await asyncio.to_thread(self._files.remove, rule)
        ctx.undo = lambda: asyncio.to_thread(self._files.put_back, rule, removal)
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
        await self._machines.local.rules.check("allow", fields)
        # A worktree's rules are saved for its checkout, which outlasts it.
        folder = original(Path(session.cwd))
        names = await self._names_of(session.machine, folder)
        files, stripped = self._files.on(session.machine), [rule.strip() for rule in rules]
        return lambda tx, current: files.add("allow", stripped, folder, other_names=names)

    async def _list(self) -> Rules:
        """All rules in the home. Those for other machines are listed without a request to them."""
        rules = await self._describe(None, None)
        for machine in sorted(self._files.other_machines()):
            rules += [
                RuleInfo(rule.effect, rule.text, with_machine(machine, str(rule.folder)), True)
                for rule in self._files.on(machine).as_written()
                if rule.folder
            ]
        return Rules(rules)

    async def _describe(self, machine: str | None, cwd: Path | None) -> list[RuleInfo]:
        of_home = self._files.on(machine).as_written()
        return [
            replace(rule, folder=rule.folder and with_machine(machine, rule.folder))
            for rule in await self._machines.named(machine).rules.describe(of_home, cwd)
        ]

    async def _locate(self, effect: Effect, rule: str, folder: str | None) -> RuleAt:
        if folder is None:
            return RuleAt(effect, rule, None)
        machine, given = split_machine(folder)
        if machine:  # It may be gone for good, so the folder is taken as it is listed.
            return RuleAt(effect, rule, Path(given), [given], machine)
        path = await self._machines.local.folders.resolve(given, "$.folder")
        return RuleAt(effect, rule, path, await self._names_of(None, path))

    async def _names_of(self, machine: str | None, folder: Path | None) -> list[str]:
        if folder is None:
            return []
        names = self._files.on(machine).folder_names()
        return await self._machines.named(machine).rules.leading_to(folder, names)


def _rules_to_save(ask: Ask, resolution: AskResolved) -> list[str]:
    decision = resolution.decision
    if isinstance(ask.request, Approval) and decision and decision.decision == "always":
        return ask.request.rules if decision.rules is None else decision.rules
    return []
