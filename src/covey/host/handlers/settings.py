"""Defaults for new sessions, and permission rules."""

import asyncio
from pathlib import Path

from covey.host.paths import existing_folder, real_folder
from covey.host.table import Context, handles
from covey.machine.local.policy.rules import check_rule, rule_error
from covey.machine.local.project import layout
from covey.machine.local.project.settings import LocalSettings
from covey.protocol.errors import CoveyError
from covey.protocol.methods.settings import (
    Defaults,
    RuleAdd,
    RuleInfo,
    RuleList,
    RuleRemove,
    Rules,
    SettingsGet,
    SettingsUpdate,
)
from covey.settings.rule_files import StoredRule


@handles(SettingsGet)
async def get_settings(ctx: Context[Defaults], request: SettingsGet) -> Defaults:
    cwd = None if request.cwd is None else existing_folder(ctx.host.cwd, request.cwd, "$.cwd")
    return _defaults(ctx.host.settings, cwd)


@handles(SettingsUpdate)
async def update_settings(ctx: Context[Defaults], request: SettingsUpdate) -> Defaults:
    settings = ctx.host.settings
    if request.model is not None:
        ctx.host.providers.check(request.model, settings.config())
    given = {"model": request.model, "effort": request.effort, "mode": request.mode}
    changes: dict[tuple[str, ...], object] = {
        (key,): value for key, value in given.items() if value is not None
    }
    await asyncio.to_thread(settings.edit_config, changes)
    return _defaults(settings, None)


@handles(RuleList)
async def list_rules(ctx: Context[Rules], request: RuleList) -> Rules:
    settings = ctx.host.settings
    rules = _home_rules(settings)
    if request.cwd is not None:
        cwd = existing_folder(ctx.host.cwd, request.cwd, "$.cwd")
        for folder in settings.guarded.folders(cwd):
            rules += _project_rules(settings, folder)
    return Rules(rules)


@handles(RuleAdd)
async def add_rule(ctx: Context[Rules], request: RuleAdd) -> Rules:
    settings = ctx.host.settings
    check_rule(request.rule, "$.rule", request.effect)
    folder = None
    if request.folder is not None:
        folder = existing_folder(ctx.host.cwd, request.folder, "$.folder")
    await asyncio.to_thread(
        settings.rules.add, request.effect, [request.rule.strip()], folder, request.replaces
    )
    return Rules(_home_rules(settings))


@handles(RuleRemove)
async def remove_rule(ctx: Context[Rules], request: RuleRemove) -> Rules:
    settings = ctx.host.settings
    folder = None
    if request.folder is not None:
        folder = real_folder(ctx.host.cwd, request.folder, "$.folder")
    await asyncio.to_thread(settings.rules.remove, request.effect, request.rule, folder)
    return Rules(_home_rules(settings))


def _defaults(settings: LocalSettings, cwd: Path | None) -> Defaults:
    config = settings.config(cwd)
    return Defaults(config.model, config.effort, config.mode, str(settings.home.config_file))


def _home_rules(settings: LocalSettings) -> list[RuleInfo]:
    return [_describe(rule, editable=True) for rule in settings.rules.of_home()]


def _project_rules(settings: LocalSettings, folder: Path) -> list[RuleInfo]:
    try:
        rules = [_describe(rule, editable=False) for rule in settings.project_rules(folder)]
    except CoveyError as error:
        return [RuleInfo("deny", layout.RULES, str(folder), editable=False, error=error.message)]
    if not settings.trust.is_trusted(folder):
        for rule in rules:
            if rule.effect == "allow" and rule.error is None:
                rule.error = "the folder is not trusted"
    return rules


def _describe(rule: StoredRule, *, editable: bool) -> RuleInfo:
    folder = None if rule.folder is None else str(rule.folder)
    return RuleInfo(rule.effect, rule.text, folder, editable, rule_error(rule.text, rule.effect))
