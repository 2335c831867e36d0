"""What a session loads in a folder, what that costs, and what is left out. It all blocks."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from covey.machine.interface.extensions import Template
from covey.machine.local.access import Access
from covey.machine.local.paths import spell
from covey.machine.local.policy.rules import is_passed_over, rule_error
from covey.machine.local.project import layout
from covey.machine.local.project.claude_settings import Permissions
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.setup.commands import find_commands
from covey.machine.local.setup.guidance import Found
from covey.machine.local.setup.hook_files import find_hooks, settings_files
from covey.machine.local.setup.instructions import find_instructions
from covey.machine.local.setup.roles import find_roles
from covey.machine.local.setup.skills import find_skills
from covey.protocol.base import Mode, well_formed
from covey.protocol.errors import CoveyError
from covey.protocol.methods.setup import LeftOut, SetupItem, SetupKind, SetupReport
from covey.settings.rule_files import StoredRule

BYTES_PER_TOKEN = 4
SHOWN_CHARACTERS = 80


def report(settings: LocalSettings, access: Access, mode: Mode) -> SetupReport:
    cwd, readable = access.cwd, partial(access.policy.may_read, mode=mode)
    instructions = find_instructions(settings, cwd, readable)
    skills, commands = find_skills(cwd, readable), find_commands(settings.home, cwd)
    roles, hooks = find_roles(settings, cwd), find_hooks(settings, cwd)
    told = SetupReport([], [])

    def add(kind: SetupKind, name: str, file: Path | str | None, text: str = "") -> None:
        tokens = -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)
        told.loaded.append(SetupItem(kind, name, spell(file or ""), tokens))

    for file in instructions.items:
        add("instructions", file.path.name, file.path, file.text)
    for skill in skills.items:
        listed = f"- {skill.name}: {skill.description}" if skill.for_model else ""
        add("skill", skill.name, skill.path, listed)
    _add_commands(told, commands.items)
    for each in roles.items:
        add("role", each.role.name, each.path, f"- {each.role.name}: {each.role.description}")
    _add_rules(told, settings, cwd)
    for hook in hooks.items:
        if not hook.fault:
            add("hook", f"{hook.event}: {_short(hook.command)}", hook.file)

    kinds: dict[SetupKind, Found[Any]] = {
        "instructions": instructions,
        "skill": skills,
        "command": commands,
        "role": roles,
        "hook": hooks,
    }
    for kind, found in kinds.items():
        for problem in found.problems + found.remarks:
            told.left_out.append(LeftOut(kind, problem.place, problem.cause))
    told.left_out.extend(LeftOut("rules", "", cause) for cause in access.policy.problems())
    told.left_out.extend(_settings_left_out(settings, cwd))
    return well_formed(told)


def _add_commands(told: SetupReport, templates: list[Template]) -> None:
    winners = {each.about.command.name: each.about for each in templates}
    for about in (each.about for each in templates):
        name = about.command.name
        if winners[name] is not about:
            why = f"As /{name}, {winners[name].file} takes its place."
            told.left_out.append(LeftOut("command", about.file, why))
        elif about.error:
            told.left_out.append(LeftOut("command", about.file, about.error.message))
        elif not about.file.endswith("/SKILL.md"):
            told.loaded.append(SetupItem("command", name, about.file))


def _add_rules(told: SetupReport, settings: LocalSettings, cwd: Path) -> None:
    """Add the rules of Claude Code's files. Covey's own rules are listed elsewhere."""
    rules: list[StoredRule] = []
    for folder, name in [(None, ""), *settings.guarded.holding(cwd, layout.CLAUDE_SETTINGS)]:
        try:
            rules += settings.project_rules(folder, name) if folder else settings.claude_rules()
        except CoveyError:
            continue  # It is among the policy's problems.
    counts: dict[Path, Counter[str]] = {}
    untrusted: dict[Path, Path] = {}
    for rule in rules:
        if is_passed_over(rule):
            cause = rule_error(rule.text, rule.effect)
            why = f"The {rule.effect} rule {_short(rule.text)!r} is not used: {cause}."
            told.left_out.append(LeftOut("rules", spell(rule.file), why))
        elif rule.effect == "allow" and rule.folder and not settings.trust.is_trusted(rule.folder):
            untrusted[rule.file] = rule.folder
        elif not rule_error(rule.text, rule.effect):
            counts.setdefault(rule.file, Counter())[rule.effect] += 1
    for file, counted in counts.items():
        name = ", ".join(f"{count} {effect}" for effect, count in counted.items())
        told.loaded.append(SetupItem("rules", name, spell(file)))
    for file, project in untrusted.items():
        why = f"Its allow rules have no effect until you run `covey trust {spell(project)}`."
        told.left_out.append(LeftOut("rules", spell(file), why))


def _settings_left_out(settings: LocalSettings, cwd: Path) -> Iterator[LeftOut]:
    for file in settings_files(settings, cwd):
        content, permissions = file.content, file.content.permissions or Permissions()
        remedies = {
            "`defaultMode` is not used. Set `mode` in config.toml.": permissions.default_mode,
            "`additionalDirectories` is unused. Use /add-dir.": permissions.additional_directories,
            "`env` is not used. Set the variables in your shell.": content.env,
            "Plugins are not loaded.": content.enabled_plugins,
        }
        yield from (
            LeftOut("setting", spell(file.path), why) for why, is_set in remedies.items() if is_set
        )
    for folder in settings.guarded.folders(cwd):
        for name in settings.guarded.waiting_in(folder, [".claude", layout.ROLES]):
            why = "A command changed it. Roles, allow rules and hooks wait for `covey accept`."
            yield LeftOut("setting", spell(folder / name), why)


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= SHOWN_CHARACTERS else f"{line[:SHOWN_CHARACTERS]}…"
